// The folder of records: one for each finished commit, and at most one for a commit that is under way.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "base/io.h"
#include "history/record.h"

namespace cordon::history {

/// Records are dropped from the journal, oldest first, past either limit.
struct Retention {
  int64_t seconds = int64_t{30} * 24 * 60 * 60;
  uint64_t bytes = 1024 * mib;
};

/// How far the running commit has come. Its record is a file named for the phase, so one rename changes it.
enum class Phase {
  /// Temporary files may exist, and none of them matters.
  staging,
  /// Every new file is staged and durable. A temporary file may now hold a displaced one.
  swapping,
  /// Every new file is in place and durable.
  committed,
};

/// What a finished record's file name says, so that pruning and searching need not open it.
struct Archived {
  uint64_t id = 0;
  int64_t time = 0;
  uint64_t bytes = 0;
  std::string key_digest;
};

/// The caller holds a lock that keeps every other writer out.
class Journal {
 public:
  /// Creates the folder if need be.
  static Result<Journal> open(const std::string& state_folder);
  /// These need no lock, and create nothing.
  static bool exists(const std::string& state_folder);
  static bool may_have_unfinished(const std::string& state_folder);

  /// Makes the record durable, in the `staging` phase.
  Result<> begin(const Record& record) const;
  /// Takes effect at once, and is durable after sync().
  Result<> advance(Phase from, Phase to) const;
  Result<> sync() const;
  /// Ends a commit that was rolled back to `staging`.
  Result<> discard() const;
  /// Ends a successful commit, and gives its record the name under which it stays.
  Result<> archive(const Summary& summary) const;

  Result<std::optional<Phase>> unfinished() const;
  Result<Record> read(Phase phase) const;

  /// Oldest first.
  Result<std::vector<Archived>> archived() const;
  Result<Record> read(const Archived& entry) const;
  Result<Summary> summary(const Archived& entry) const;
  /// The newest always stays, so that ids never start over.
  Result<> prune(const Retention& retention, int64_t now) const;
  /// Deletes the finished records, and the folder too unless a commit is unfinished.
  Result<> erase() const;

 private:
  Journal(Fd folder, std::string path) : folder_(std::move(folder)), path_(std::move(path)) {}

  template <class T>
  Result<T> read_with(const std::string& name, Result<T> (*reader)(int)) const;
  std::unexpected<Error> unwritable(int number) const;

  Fd folder_;
  std::string path_;
};

}  // namespace cordon::history
