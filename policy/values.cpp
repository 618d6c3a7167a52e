#include "policy/values.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "policy/options.h"
#include "policy/shell_parser.h"

namespace cordon::policy {
namespace {

using shell::Word;

constexpr size_t max_value_bytes = 512;
/// Resolving must not make a line much larger.
constexpr size_t max_references = 8;

/// Whether `mktemp` makes its file in the folder for temporary files.
bool stays_in_tmp(const Arguments& arguments) {
  return !arguments.has("-p --tmpdir -u --dry-run") &&
         (arguments.operands.empty() || arguments.has("-t") ||
          (arguments.operand(0).starts_with("/tmp/") && !arguments.operand(0).contains("..")));
}

}  // namespace

Values::Values(const CommandLine& line) {
  const std::string_view text = line.text;
  for (size_t start = 0; start < text.size(); ++start) {
    const std::string_view before = text.substr(0, start);
    const std::string_view rest = text.substr(start);
    const std::string_view name(rest.begin(), std::ranges::find_if_not(rest, shell::is_name_character));
    const std::string_view after = rest.substr(name.size());
    start += name.size();
    const bool is_read = before.ends_with('$') ||
                         (before.ends_with("${") && !after.starts_with(":=") && !after.starts_with('='));
    const bool is_in_option_or_path = !before.empty() && std::string_view("-./").contains(before.back());
    if (!name.empty() && !is_read && !is_in_option_or_path) ++mentions_[name];
  }
  for (const std::string_view variable : line.variables) ++mentions_[variable.substr(0, variable.find('='))];
}

size_t Values::count_of(std::string_view name) const {
  const auto found = mentions_.find(name);
  return found == mentions_.end() ? 0 : found->second;
}

void Values::assign(std::string_view assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string_view::npos || count_of(assignment.substr(0, equals)) != 1) return;
  const std::string_view value = assignment.substr(equals + 1);
  if (!value.empty() && value.size() <= max_value_bytes && !value.contains(shell::unknown) &&
      value.find_first_of("*?[~(") == std::string_view::npos)
    known_.emplace(assignment.substr(0, equals), value);
}

std::optional<std::string> Values::output_of(const shell::Script& script, const Folder& folder) const {
  if (script.size() != 1 || script[0].kind != shell::Statement::Kind::simple ||
      !script[0].assignments.empty() || !script[0].redirections.empty())
    return std::nullopt;
  const std::vector<Field> fields = expand(script[0].words);
  if (fields.empty() || !std::ranges::all_of(fields, &Field::is_literal)) return std::nullopt;
  const std::string& program = fields[0].text;
  if (program == "pwd") return folder;
  if (program == "nproc") return "1";
  if (program == "mktemp" && !mentions("TMPDIR") &&
      stays_in_tmp(read_arguments(Fields(fields).subspan(1), "-p --suffix")))
    return std::string(new_temporary_path);
  return std::nullopt;
}

std::optional<std::string> Values::value_of(const Word& word, const Word::Reference& reference,
                                            const Folder& folder) const {
  if (reference.name.empty()) return output_of(word.substitutions.at(reference.substitution), folder);
  if (const auto found = known_.find(reference.name); found != known_.end()) return found->second;
  if (mentions(reference.name)) return std::nullopt;
  if (reference.name == "TMPDIR") return std::string(new_temporary_path);
  return reference.name == "PWD" ? folder : std::nullopt;
}

std::vector<Word> Values::resolve(std::span<const Word> words, const Folder& folder) const {
  std::vector<Word> resolved;
  for (const Word& given : words) {
    Word word{given.text, given.quoted, given.has_quotes, given.starts_with_home, given.empty_quotes};
    bool is_split = false;
    for (size_t i = given.references.size() <= max_references ? given.references.size() : 0; i-- > 0;) {
      const Word::Reference& reference = given.references[i];
      const auto value = value_of(given, reference, folder);
      is_split = value && !reference.is_quoted && !shell::is_assignment(given) &&
                 value->find_first_of(" \t\n") != std::string::npos;
      if (is_split && given.text.size() == 1) {
        for (const std::string_view part : split(*value, ' ')) {
          if (!part.empty()) resolved.push_back({std::string(part), std::vector(part.size(), true)});
        }
      } else if (value && !std::exchange(is_split, false)) {
        word.text.replace(reference.position, 1, *value);
        word.quoted.insert(word.quoted.begin() + static_cast<ptrdiff_t>(reference.position),
                           value->size() - 1, true);
        for (size_t& position : word.empty_quotes)
          position += position > reference.position ? value->size() - 1 : 0;
      }
    }
    if (!is_split) resolved.push_back(std::move(word));
  }
  return resolved;
}

}  // namespace cordon::policy
