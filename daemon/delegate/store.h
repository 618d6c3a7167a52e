#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/state/database.h"
#include "delegate/task.h"

// Where tasks, their conversations and their patches are kept.
namespace cordon::delegate {

using Message = boost::json::object;

/// A patch that a task applied, or was about to.
struct PatchNote {
  /// Its idempotency key.
  std::string key;
  /// In the patch history. Empty until it is known to have been applied.
  std::string patch_id;
  std::vector<ChangedFile> files;
};

/// The tasks of one workspace, in SQLite. Only the holder of a task's Lease writes the task, but anyone may
/// ask to cancel it. Thread-safe.
class Store {
 public:
  /// Touches no file.
  explicit Store(const std::string& state_folder);

  /// Whose tasks count. Nothing means everyone's.
  using Owner = std::optional<std::string>;

  /// `not_found` where `owner` has no such task.
  Result<Task> find(const std::string& id, const Owner& owner);
  /// Newest first.
  Result<std::vector<Task>> latest(const Owner& owner, int64_t count);
  /// Stores the task and adds to its conversation, all or nothing. A new run clears the request to cancel.
  Result<> save(const Task& task, std::span<const Message> more = {});
  /// From the message with that index on.
  Result<std::vector<Message>> conversation(const std::string& id, size_t first = 0);

  Result<> ask_to_cancel(const std::string& id);
  Result<bool> is_asked_to_cancel(const std::string& id);

  /// In the order in which they were first noted.
  Result<std::vector<PatchNote>> patches(const std::string& id);
  Result<> note_patch(const std::string& id, const PatchNote& note);
  Result<> forget_patch(const std::string& key);

  /// Drops the tasks that nothing has changed since `time`, unless they have a worktree.
  Result<> drop_older(int64_t time);

 private:
  template <class Read>
  auto decode(const std::vector<state::Row>& rows, Read read) const;

  std::string path_;
  state::Database database_;
};

}  // namespace cordon::delegate
