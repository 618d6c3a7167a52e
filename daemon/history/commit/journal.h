// The folder that holds the record of a commit while that is under way.

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "base/io.h"
#include "history/commit/record.h"

namespace cordon::history {

/// How far the running commit has come. Its record is a file named for the phase, so one rename changes it.
enum class Phase {
  /// Temporary files may exist, and none of them matters.
  staging,
  /// Every new file is staged and durable. A temporary file may now hold a displaced one.
  swapping,
  /// Every new file is in place and durable.
  committed,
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
  /// Ends a commit: one that was rolled back to `staging`, or one that is `committed` and cleared up.
  Result<> discard(Phase phase) const;

  Result<std::optional<Phase>> unfinished() const;
  Result<Record> read(Phase phase) const;

  /// Release 1.0.0 kept its whole history here, as records named for their ids. This hands each to `take`,
  /// oldest first, and then deletes it. One that is damaged is given without changes, and renamed.
  Result<> hand_over_finished(const std::function<Result<>(const Record&)>& take) const;
  /// Deletes the folder, unless a commit is unfinished.
  Result<> erase() const;

 private:
  Journal(Fd folder, std::string path) : folder_(std::move(folder)), path_(std::move(path)) {}

  Result<Record> read_named(const std::string& name) const;
  std::unexpected<Error> unwritable(int number) const;

  Fd folder_;
  std::string path_;
};

}  // namespace cordon::history
