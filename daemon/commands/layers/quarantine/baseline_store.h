// Keeps a scope's baseline on disk, so that daemons share it and a crash does not lose it.

#pragma once

#include <memory>
#include <string>

#include "base/error.h"
#include "base/fd.h"
#include "base/file_lock.h"
#include "commands/layers/quarantine/snapshot.h"

namespace cordon::quarantine {

/// A baseline is *open* from before the first
/// command starts until the check after the last one has succeeded, and no new one is taken meanwhile.
/// Everything but exists() and release() needs the lock. Not thread-safe.
class BaselineStore {
 public:
  explicit BaselineStore(std::string folder) : folder_(std::move(folder)) {}

  bool exists() const;
  /// Waits for other daemons, and reads the state. Creates the folder.
  Result<FileLock> lock();

  bool is_open() const { return is_open_; }
  /// Makes `items` the open baseline.
  Result<> open(const std::shared_ptr<const Items>& items);
  Result<> close();
  /// The open baseline. It is the same pointer that open() was given, unless another daemon has replaced it.
  Result<std::shared_ptr<const Items>> baseline();

  /// Says that this daemon has commands alive. The kernel takes that back if the daemon dies.
  Result<> hold();
  void release();
  bool is_held_by_others() const;

 private:
  Result<> read_state();
  Result<> write_state(bool open, const std::string& digest);
  std::unexpected<Error> damaged() const;

  std::string folder_;
  Fd state_;
  FileLock held_;
  bool is_open_ = false;
  /// Names the stored baseline.
  std::string digest_;
  std::shared_ptr<const Items> cached_;
  std::string cached_digest_;
};

}  // namespace cordon::quarantine
