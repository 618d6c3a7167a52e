#include "patch/refusal.h"

#include "base/text.h"

namespace cordon::patch {
namespace {

std::string numbered_lines(const Excerpt& excerpt) {
  std::string text;
  size_t number = excerpt.start_line;
  for (const std::string& line : excerpt.lines) {
    text += fmt::format("\n{:>6}|{}", number++, history::printable_line(line));
  }
  return text;
}

std::string problem_text(const Problem& problem) {
  std::string text;
  if (problem.hunk_index && problem.patch_line == 0) {
    text = fmt::format("{}, edit {}: ", visible(problem.path), *problem.hunk_index + 1);
  } else if (problem.hunk_index) {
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

Refusal::Refusal(history::Refusal cause) : error(std::move(cause.error)), holder(std::move(cause.holder)) {
  for (history::Conflict& conflict : cause.conflicts)
    problems.push_back({.error = std::move(conflict.error), .path = std::move(conflict.path)});
}

Refusal::Refusal(std::vector<Problem> found) : error(found.at(0).error), problems(std::move(found)) {
  error.message = "Nothing was changed.";
  if (problems.size() > 1)
    error.message += fmt::format(" Fix these {} and send all of it again.", problems.size());
  for (const Problem& problem : problems) {
    error.message += (problems.size() > 1 ? "\n\n" : " ") + problem_text(problem);
  }
  if (problems.size() >= max_problems) error.message += "\n\nThe rest of the patch was not tried.";
}

std::string render(const Applied& applied) {
  if (!applied)
    return fmt::format("{}: {}", describe(applied.error().error.code).name, applied.error().error.message);
  std::string text = history::report_text(*applied);
  for (const std::string& warning : applied->warnings) text += "\nWarning: " + warning;
  return text;
}

}  // namespace cordon::patch
