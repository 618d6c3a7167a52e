#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/json/value.hpp>

// A task, and the form in which it is stored.
namespace cordon::delegate {

enum class Status { queued, running, completed, failed, cancelled, interrupted };

std::string_view name_of(Status status);
inline bool is_live(Status status) {
  return status == Status::queued || status == Status::running;
}

/// What the caller asked for, besides the instruction. The limits apply to each run afresh.
struct TaskOptions {
  /// Nothing means every path.
  std::optional<std::vector<std::string>> paths;
  std::string verify_command;
  std::string claim_id;
  bool isolate = false;
  int64_t max_steps = 40;
  int64_t max_seconds = 900;
  std::optional<int64_t> max_tokens;
};

/// Why a run ended as it did.
struct Ending {
  Status status = Status::completed;
  /// A word for programs and a sentence for people. Both are empty for a completed task.
  std::string reason;
  std::string detail;
};

inline Ending cancellation() {
  return {Status::cancelled, "cancelled", "It was cancelled."};
}
inline Ending interruption() {
  return {Status::interrupted, "daemon_ended", "Its daemon ended. continue_task goes on with it."};
}

struct Task {
  std::string id;
  /// Empty where no token is needed.
  std::string caller;
  int64_t created = 0;
  /// The start of the first instruction.
  std::string title;
  TaskOptions options;

  /// It grows with each `continue_task`.
  int64_t run = 1;
  Ending state{Status::queued};
  /// The model's last words.
  std::string summary;
  /// "none", "not_run", "passed" or "failed".
  std::string verification = "none";
  std::optional<int64_t> verify_exit_code;

  // Of all runs.
  int64_t steps = 0;
  int64_t prompt_tokens = 0;
  int64_t completion_tokens = 0;
  bool tokens_are_estimated = false;

  /// Where it works, from the workspace.
  std::string checkout = ".";
  /// Whether that is a worktree that still exists.
  bool has_worktree = false;
  /// The files that changed while its commands ran, from the checkout.
  std::set<std::string> other_changes;
  /// One of its commands may be changing files that are not in `other_changes` yet.
  bool is_watched = false;
  /// Its patches were taken back since its last run.
  bool is_reverted = false;
};

/// Stands in `other_changes` where it is not known which files a command changed.
inline constexpr std::string_view any_file = ".";

inline void forget_verification(Task& task) {
  task.verification = task.options.verify_command.empty() ? "none" : "not_run";
  task.verify_exit_code.reset();
}

/// For a task whose run is over. If that died while a command ran, any file may have changed.
inline void note_unwatched_end(Task& task) {
  if (std::exchange(task.is_watched, false)) task.other_changes.emplace(any_file);
}

/// A hash is empty where there is no file.
struct ChangedFile {
  /// From the checkout.
  std::string path;
  std::string sha256_before;
  std::string sha256_after;
};

/// The stored forms. Reading throws on what is damaged.
boost::json::object stored_form(const Task& task);
Task read_task(const boost::json::value& stored);
boost::json::array stored_form(const std::vector<ChangedFile>& files);
std::vector<ChangedFile> read_changed_files(const boost::json::value& stored);

}  // namespace cordon::delegate
