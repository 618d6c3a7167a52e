#include "commands/terminal/pattern.h"

#include <string>

#include <re2/re2.h>

#include "base/text.h"

namespace cordon::commands {
namespace {

/// Matching takes time in proportion to this, on the thread that reads every command's output.
constexpr int max_program_size = 5000;

}  // namespace

Result<Pattern> Pattern::compile(std::string_view source, std::string_view argument) {
  re2::RE2::Options options;
  options.set_log_errors(false);
  Pattern pattern;
  pattern.regex_ = std::make_shared<const re2::RE2>("(?m)" + std::string(source), options);
  if (!pattern.regex_->ok()) {
    return fail(Code::invalid_argument,
                "`{}` is not a valid RE2 regular expression: {}. Put \\ before a character such as ( or [ to "
                "match it as it is.",
                argument, excerpt(re2::RE2(std::string(source), options).error()));
  }
  if (pattern.regex_->ProgramSize() > max_program_size) {
    return fail(Code::invalid_argument, "`{}` is too complex: it compiles to {} steps, and the limit is {}.",
                argument, pattern.regex_->ProgramSize(), max_program_size);
  }
  return pattern;
}

std::optional<std::string_view> Pattern::find(std::string_view text, size_t from) const {
  re2::StringPiece match;
  if (!regex_->Match({text.data(), text.size()}, from, text.size(), re2::RE2::UNANCHORED, &match, 1)) {
    return std::nullopt;
  }
  return std::string_view(match.data(), match.size());
}

}  // namespace cordon::commands
