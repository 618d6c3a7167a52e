// Checking that a spare's mounts still hold after it has waited.

#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>

#include "base/error.h"

namespace cordon::sandbox {

/// What init mounted where. A process outside can undo a mount by replacing the file under it, and can create
/// a file that was not there to guard. A spare therefore runs its command only if every landmark still holds,
/// which leaves it in the state of a fresh init.
class Landmarks {
 public:
  /// `path` must be the top of a mount that shows the open file `shown`.
  Result<> expect_mount(const std::string& path, int shown);
  void expect_nothing(const std::string& path);
  /// For a path that is covered, so that no command can reach what lies below it.
  void forget_below(const std::string& path);

  /// Call it inside the new root. Fails with ESTALE.
  Result<> check() const;

 private:
  struct File {
    dev_t device = 0;
    ino_t inode = 0;
  };
  std::map<std::string, std::optional<File>> expected_;
};

}  // namespace cordon::sandbox
