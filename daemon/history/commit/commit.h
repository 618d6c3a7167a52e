// The one way in which Cordon changes a user's files: entirely or not at all, even across a crash.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.h"
#include "history/commit/disk.h"
#include "history/commit/journal.h"
#include "history/commit/record.h"

namespace cordon::history {

/// Commits change sets to the files below one folder. The caller holds a lock that keeps every other user of
/// the journal out for as long as this lives.
class Committer {
 public:
  /// Keeps the record of a commit that has succeeded. After a crash it may get the same one again.
  using Archive = std::function<Result<>(const Record& record)>;

  /// Opens the journal in `state_folder`. If a commit was interrupted after its commit mark, this finishes
  /// it, and otherwise rolls it back. That recovery can itself be interrupted and run again.
  static Result<Committer> open(Disk disk, const std::string& state_folder, Archive archive = {});

  /// Gives the record its time, writes it to the journal, stages the new files, swaps them in and sets
  /// the commit mark. On success every file is new and durable, and the result is any warnings. On failure
  /// every file is as it was, unless the code is `patch_rollback_failed`.
  Result<std::vector<std::string>> commit(Record& record) const;

  const Journal& journal() const { return journal_; }
  /// What open() had to recover, as sentences.
  const std::vector<std::string>& recovery_notes() const { return recovery_notes_; }

 private:
  Committer(Disk disk, Journal journal, Archive archive)
      : disk_(std::move(disk)), journal_(std::move(journal)), archive_(std::move(archive)) {}

  Disk disk_;
  Journal journal_;
  Archive archive_;
  std::vector<std::string> recovery_notes_;
};

}  // namespace cordon::history
