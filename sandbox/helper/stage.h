// The place where a cell's root is put together, before any command enters it.

#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/fd.h"

namespace cordon::sandbox {

/// A tmpfs in the helper's mount namespace that holds the cell's root, and beside it the files that are
/// mounted into it. Commands never see the stage itself.
class Stage {
 public:
  /// Mounts a stage with an empty root on the host's folder `path`.
  static Result<Stage> create(const std::string& path);
  /// Finds it again. A descriptor refers to a mount of one namespace, so each init needs its own.
  static Result<Stage> open(const std::string& path);

  int root() const { return root_.get(); }

  /// Opens an absolute path of the view with O_PATH. A symlink at the end is opened itself, and one before
  /// that is ELOOP.
  Fd open_in_root(const std::string& path) const;

  /// A tree of one read-only file that holds `text`.
  Result<Fd> make_text(std::string_view text, mode_t mode = 0555);
  Result<Fd> make_symlink(const std::string& target);
  /// Gives a listening Unix socket, and a tree of its name.
  Result<std::pair<Fd, Fd>> make_socket();
  /// Takes what those three made off the stage, once it has been mounted.
  void tidy();

  /// A tree of a file or folder that has mode 0 and is read-only, so that not even its owner can open it.
  Result<Fd> make_cover(bool as_folder) const;
  /// Whether an open file is one that was made here.
  bool has_made(int file) const;

  /// Mounts a cover on `target`, and gives it.
  Result<Fd> hide(int target) const;

 private:
  const char* new_name();
  Result<Fd> clone_newest(uint64_t attributes) const;

  Fd parts_;
  Fd root_;
  std::vector<std::string> made_;
};

}  // namespace cordon::sandbox
