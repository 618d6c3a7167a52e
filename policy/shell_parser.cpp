#include "policy/shell_parser.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"

namespace cordon::policy::shell {
namespace {

constexpr int max_nesting = 40;
constexpr size_t max_parts = 100'000;

}  // namespace

Parsed parse(std::string_view text) {
  if (text.contains(unknown)) return {.problem = "it has a NUL byte"};
  Progress progress{.lookahead = max_nesting * text.size()};
  Script script = Parser(text, progress).whole_script();
  return {std::move(script), std::move(progress.problem)};
}

Parser::Nesting::Nesting(Parser& parser) : depth_(parser.progress_.depth) {
  if (++depth_ > max_nesting) parser.give_up("it is nested too deeply");
}

char Parser::next() {
  const char c = peek();
  if (!at_end()) rest_.remove_prefix(1);
  return c;
}

bool Parser::take(std::string_view text) {
  if (at_end() || !rest_.starts_with(text)) return false;
  rest_.remove_prefix(text.size());
  return true;
}

void Parser::give_up(std::string_view problem) {
  if (progress_.problem.empty()) progress_.problem = problem;
}

void Parser::unexpected() {
  give_up(at_end() ? "it ends too early" : fmt::format("`{}` is unexpected", excerpt(rest_, 20)));
}

void Parser::count_part() {
  if (++progress_.parts > max_parts) give_up("it has too many words");
}

void Parser::skip_blanks() {
  while (take(" ") || take("\t") || take("\\\n")) {
  }
  if (peek() == '#') rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
}

void Parser::skip_lines() {
  for (skip_blanks(); take("\n"); skip_blanks()) read_heredocs();
}

}  // namespace cordon::policy::shell
