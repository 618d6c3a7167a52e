#include "delegate/receipt.h"

#include <algorithm>
#include <iterator>
#include <ranges>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"
#include "tools/declare/bound.h"

namespace cordon::delegate {
namespace {

constexpr size_t max_receipt_bytes = 1990;

/// How much a receipt shows of each part that can grow.
struct ReceiptLimits {
  size_t summary_bytes = 600;
  size_t note_bytes = 320;
  size_t files = 8;
  size_t other_changes = 5;
};

/// On one line, and without fenced code.
std::string prose_of(std::string_view summary) {
  std::vector<std::string> lines;
  bool in_code = false;
  for (const std::string_view line : split(summary, '\n')) {
    const bool is_fence = trim(line).starts_with("```") || trim(line).starts_with("~~~");
    in_code = in_code != is_fence;
    if (!in_code && !is_fence && !trim(line).empty()) lines.emplace_back(trim(line));
  }
  return join(lines, " ");
}

Receipt receipt_within(const ReceiptLimits& limits, const TaskReport& report,
                       const std::vector<std::string>& warnings) {
  const Task& task = report.task;
  Receipt receipt{
      .id = task.id,
      .state = {task.state.status, task.state.reason, excerpt(task.state.detail, limits.note_bytes)},
      .summary = excerpt(prose_of(task.summary), limits.summary_bytes),
      .steps = task.steps,
      .prompt_tokens = task.prompt_tokens,
      .completion_tokens = task.completion_tokens,
      .tokens_are_estimated = task.tokens_are_estimated,
      .verification = task.verification,
      .verify_exit_code = task.verify_exit_code,
      .worktree = task.has_worktree ? task.checkout : "",
      .changed_file_count = report.files.size(),
      .other_change_count = task.other_changes.size()};
  std::ranges::copy(report.files | std::views::take(limits.files), std::back_inserter(receipt.changed_files));
  std::ranges::copy(task.other_changes | std::views::take(limits.other_changes),
                    std::back_inserter(receipt.other_changes));
  for (const std::string& warning : warnings) receipt.warnings.push_back(excerpt(warning, limits.note_bytes));
  if (is_live(task.state.status))
    receipt.next_action = tools::NextAction{"get_task", {{"task_id", task.id}, {"wait_ms", 45'000}}};
  return receipt;
}

void token_fields(tools::Fields<Receipt>& fields) {
  fields.add("total", &Receipt::tokens)
      .add("prompt", &Receipt::prompt_tokens)
      .add("completion", &Receipt::completion_tokens)
      .add("estimated", &Receipt::tokens_are_estimated);
}

void verification_fields(tools::Fields<Receipt>& fields) {
  fields.add("status", &Receipt::verification).add("exit_code", &Receipt::verify_exit_code);
}

void stop_fields(tools::Fields<Ending>& fields) {
  fields.add("stop_reason", &Ending::reason).add("stop_detail", &Ending::detail);
}

void listed_task_fields(tools::Fields<Task>& fields) {
  fields.add("task_id", &Task::id)
      .add("status", [](const Task& task) { return name_of(task.state.status); })
      .add("created_at", [](const Task& task) { return tools::Time{task.created}; })
      .add("steps", &Task::steps)
      .add("title", &Task::title);
}

}  // namespace

void changed_file_fields(tools::Fields<ChangedFile>& fields) {
  fields.add("path", &ChangedFile::path)
      .add_or_null("sha256_before", &ChangedFile::sha256_before)
      .add_or_null("sha256_after", &ChangedFile::sha256_after);
}

void Receipt::declare(tools::Fields<Receipt>& fields) {
  fields.add("task_id", &Receipt::id)
      .add("status", [](const Receipt& receipt) { return name_of(receipt.state.status); })
      .add("summary", &Receipt::summary)
      .add("steps", &Receipt::steps)
      .add_object("tokens", token_fields)
      .add_object("verification", verification_fields)
      .include([](const Receipt& receipt) { return receipt.state.reason.empty() ? nullptr : &receipt.state; },
               stop_fields)
      .add_if_set("worktree", &Receipt::worktree)
      .add("changed_file_count", &Receipt::changed_file_count)
      .add("changed_files", &Receipt::changed_files, changed_file_fields)
      .add("other_change_count", &Receipt::other_change_count)
      .add("other_changes", &Receipt::other_changes);
}

tools::TextBlocks Receipt::to_text() const {
  std::string text =
      fmt::format("{}: {}. Steps: {}. Tokens: {}{}. Verification: {}{}.", id, name_of(state.status), steps,
                  tokens_are_estimated ? "about " : "", tokens(), verification,
                  verify_exit_code ? fmt::format(", exit code {}", *verify_exit_code) : "");
  if (!state.reason.empty()) text += fmt::format("\n{}: {}", state.reason, state.detail);
  if (!worktree.empty()) text += "\nWorktree: " + worktree;
  if (!summary.empty()) text += "\nThe model says: " + summary;
  text += fmt::format("\nChanged files: {}{}", changed_file_count,
                      changed_files.size() < changed_file_count ? " (get_diff has them all)" : "");
  for (const auto& [path, before, after] : changed_files)
    text += fmt::format("\n{} {} -> {}", visible(path), before.empty() ? "new" : before,
                        after.empty() ? "deleted" : after);
  if (other_change_count > 0) {
    text += fmt::format("\nOther files that changed while its commands ran: {} ({}{})", other_change_count,
                        visible(join(other_changes, ", ")),
                        other_changes.size() < other_change_count ? "..." : "");
  }
  return {text};
}

Receipt receipt_of(const TaskReport& report, const std::vector<std::string>& warnings) {
  for (ReceiptLimits limits;;) {
    Receipt receipt = receipt_within(limits, report, warnings);
    if (tools::serialized_size(receipt) <= max_receipt_bytes || limits.note_bytes == 0) return receipt;
    if (limits.files + limits.other_changes > 0) {
      --(limits.files > limits.other_changes ? limits.files : limits.other_changes);
    } else {
      limits.summary_bytes /= 2;
      limits.note_bytes /= 2;
    }
  }
}

Receipt receipt_of(const Registry::Cancelled& cancelled) {
  return receipt_of(cancelled.report, cancelled.warnings);
}

Result<TaskDiff> diff_of(Registry& registry, const TaskReport& report, const model::Redactor& redactor) {
  const Task& task = report.task;
  const Registry::Diff found = TRY(registry.diff(task));
  const std::string& whole = found.text;
  TaskDiff diff{redactor.text(whole)};
  const auto warn_of = [&](const std::set<std::string>& paths, std::string_view text) {
    if (paths.empty()) return;
    const std::vector<std::string> names(paths.begin(), paths.end());
    diff.warnings.push_back(fmt::format("{}: {}", text, excerpt(join(names, ", "), 2 * kib)));
  };
  if (is_live(task.state.status))
    diff.warnings.emplace_back("The task has not ended, so the diff may change.");
  if (diff.text != whole)
    diff.warnings.emplace_back(
        "The model's API key was taken out of the diff, so it will not apply as it is.");
  std::set<std::string> unshown;
  std::ranges::copy_if(task.other_changes, std::inserter(unshown, unshown.end()),
                       [&](const std::string& path) { return !found.paths.contains(path); });
  warn_of(unshown, fmt::format("The diff is not all that the task tested. Look in {} at these, which changed "
                               "while its commands ran",
                               task.options.isolate ? task.checkout : "the workspace"));
  warn_of(found.mixed, "The diff also has what something else changed in the same lines, in");
  return diff;
}

void TaskList::declare(tools::Fields<TaskList>& fields) {
  fields.add("tasks", &TaskList::tasks, listed_task_fields);
}

tools::TextBlocks TaskList::to_text() const {
  std::vector<std::string> lines;
  lines.reserve(tasks.size());
  for (const Task& task : tasks) {
    lines.push_back(fmt::format("{}  {:<11}  {}  {}", task.id, name_of(task.state.status),
                                format_time(task.created), visible(task.title)));
  }
  return {lines.empty() ? "No tasks." : join(lines, "\n")};
}

}  // namespace cordon::delegate
