#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "history/limits.h"
#include "history/record.h"

namespace cordon::history {

/// How far the one running patch has come. Its record is a file of that name, so a change of phase is atomic.
enum class Phase {
  /// Temporary files may exist, and none of them matters.
  staging,
  /// Every new file is staged and durable. A temporary file may now hold a displaced one.
  swapping,
  /// Every new file is in place and durable.
  committed,
};

/// A finished patch, as its file name tells it: the history is pruned and searched without opening a record.
struct Archived {
  uint64_t id = 0;
  int64_t time = 0;
  uint64_t bytes = 0;
  std::string key_digest;
};

/// The folder of records. The caller holds the patch lock.
class Journal {
 public:
  /// Creates the folder if need be.
  static Result<Journal> open(const std::string& state_folder);
  /// Needs no lock, and creates nothing.
  static bool may_have_unfinished(const std::string& state_folder);

  /// Makes the record durable, in the `staging` phase.
  Result<> begin(const Record& record) const;
  /// Takes effect at once, and is durable after sync().
  Result<> advance(Phase from, Phase to) const;
  Result<> sync() const;
  /// Ends a patch that was rolled back to `staging`.
  Result<> discard() const;
  /// Ends a committed patch.
  Result<> archive(const Summary& summary) const;

  Result<std::optional<Phase>> unfinished() const;
  Result<Record> read(Phase phase) const;

  /// Oldest first.
  Result<std::vector<Archived>> history() const;
  Result<Record> read(const Archived& entry) const;
  Result<Summary> summary(const Archived& entry) const;
  /// The newest always stays, so that ids never start over.
  Result<> prune(const HistoryLimits& limits, int64_t now) const;

 private:
  Journal(Fd folder, std::string path) : folder_(std::move(folder)), path_(std::move(path)) {}

  template <class T>
  Result<T> read_with(const std::string& name, Result<T> (*reader)(int)) const;
  std::unexpected<Error> unwritable(int number) const;

  Fd folder_;
  std::string path_;
};

}  // namespace cordon::history
