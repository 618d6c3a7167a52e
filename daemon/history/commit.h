// The one way in which Cordon changes a user's files: entirely or not at all, even across a crash.

#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "history/disk.h"
#include "history/journal.h"
#include "history/record.h"

namespace cordon::history {

/// Commits change sets to the files below one folder. The caller holds a lock that keeps every other user of
/// the journal out for as long as this lives.
class Committer {
 public:
  /// Opens the journal in `state_folder`. If a commit was interrupted after its commit mark, this finishes
  /// it, and otherwise rolls it back. That recovery can itself be interrupted and run again.
  static Result<Committer> open(int root, const std::string& state_folder);

  /// Gives the record its id and time, writes it to the journal, stages the new files, swaps them in and sets
  /// the commit mark. On success every file is new and durable, and the result is any warnings. On failure
  /// every file is as it was, unless the code is `patch_rollback_failed`.
  Result<std::vector<std::string>> commit(Record& record, const Retention& retention) const;

  const Journal& journal() const { return journal_; }
  /// What open() had to recover, as sentences.
  const std::vector<std::string>& recovery_notes() const { return recovery_notes_; }

 private:
  Committer(int root, Journal journal) : disk_(root), journal_(std::move(journal)) {}

  Disk disk_;
  Journal journal_;
  std::vector<std::string> recovery_notes_;
};

}  // namespace cordon::history
