// Spares: inits that are confined ahead of time, so that a command starts sooner.

#pragma once

#include <sys/types.h>

#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "base/fd.h"
#include "sandbox/view.h"

namespace cordon::sandbox {

/// Inits that are already confined and wait for a command. Most commands are confined exactly like an
/// earlier one, so each launch starts spares with the same Enclosure for the next. Thread-safe.
class Spares {
 public:
  explicit Spares(const View& view);

  /// The channel of a spare with exactly this encoded Enclosure. Empty if there is none.
  Fd take(const std::string& enclosure);
  size_t count(const std::string& enclosure);
  /// Past a few, the oldest spare is ended.
  void keep(std::string enclosure, Fd channel);

 private:
  /// A writable host folder of the view. If it is moved or replaced, the spares are stale. They cannot see
  /// the host any more, so the daemon checks that for them.
  struct Anchor {
    std::string path;
    dev_t device = 0;
    ino_t inode = 0;
    bool operator==(const Anchor&) const = default;
  };
  static Anchor look_at(const std::string& path);

  std::vector<Anchor> anchors_;
  std::mutex mutex_;
  std::deque<std::pair<std::string, Fd>> waiting_;
};

}  // namespace cordon::sandbox
