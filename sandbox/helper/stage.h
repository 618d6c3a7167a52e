// The place where a cell's root is put together, before any command enters it.

#pragma once

#include <string>
#include <string_view>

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
  Result<Fd> make_text(std::string_view text);

  /// Covers `target` with a file or folder that has mode 0 and is read-only, so that not even its owner can
  /// open it. Gives the cover.
  Result<Fd> hide(int target) const;

 private:
  Fd parts_;
  Fd root_;
  int texts_ = 0;
};

}  // namespace cordon::sandbox
