#include "history/refusal.h"

#include "base/text.h"
#include "history/limits.h"

namespace cordon::history {
namespace {

std::string numbered_lines(const Excerpt& excerpt) {
  std::string text;
  size_t number = excerpt.start_line;
  for (const std::string& line : excerpt.lines) {
    text += fmt::format("\n{:>6}|{}", number++, printable_line(line));
  }
  return text;
}

std::string problem_text(const Problem& problem) {
  std::string text;
  if (problem.hunk_index) {
    text = fmt::format("{}, hunk {} (line {} of the patch): ", visible(problem.path), *problem.hunk_index + 1,
                       problem.patch_line);
  }
  text += problem.error.message;
  for (size_t i = 0; i < problem.candidates.size(); ++i) {
    text +=
        fmt::format("\nAround line {}:{}", problem.candidate_lines[i], numbered_lines(problem.candidates[i]));
  }
  if (problem.nearest) text += "\nThe nearest text:" + numbered_lines(*problem.nearest);
  if (!problem.retry_hint.empty()) text += (text.contains('\n') ? "\n" : " ") + problem.retry_hint;
  return text;
}

}  // namespace

std::string printable_line(std::string_view line) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(line, '\t')) parts.push_back(visible(part));
  return join(parts, "\t");
}

Refusal::Refusal(std::vector<Problem> found) : error(found.at(0).error), problems(std::move(found)) {
  error.message = "Nothing was changed.";
  if (problems.size() > 1)
    error.message += fmt::format(" Fix these {} and send the whole patch again.", problems.size());
  for (const Problem& problem : problems) {
    error.message += (problems.size() > 1 ? "\n\n" : " ") + problem_text(problem);
  }
  if (problems.size() >= max_problems) error.message += "\n\nThe rest of the patch was not tried.";
}

}  // namespace cordon::history
