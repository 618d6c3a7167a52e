// The view, which is the filesystem as commands see it, and the guards that restrict paths in it.

#pragma once

#include <cerrno>
#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"

namespace cordon::sandbox {

/// One entry of what commands see. The same entries make the mounts and the Landlock rules.
struct Mount {
  enum class Kind : uint8_t {
    /// The host's `source`, read-only. Every program needs these, so ViewAccess::system has them.
    system,
    /// The host's `source`, read-only.
    read_only,
    /// The host's `source`, writable. Cordon never creates anything in it.
    writable,
    /// A host folder that exists only for the sandbox. Writable, and mount points may be made in it.
    private_folder,
    /// The host's folder `source`, with changes kept in the host's folder `layer`. Where overlayfs refuses,
    /// an empty folder inside `layer` stands in.
    copy_on_write,
    /// The host's device node, or folder of them, `source`.
    device,
    /// An empty tmpfs that anyone may write.
    scratch,
    /// A devpts of its own.
    terminals,
    /// A read-only, executable file that holds `source`.
    text,
    /// A symlink to `source`.
    symlink,
  };

  Kind kind = Kind::read_only;
  /// Absolute and normalized. Host paths must have no symlink in them.
  std::string target;
  std::string source;
  std::string layer;
};

/// Sorted by target, so that a folder comes before what is mounted in it.
using View = std::vector<Mount>;

/// A restriction that one command has on a path in the view. A path that does not exist is skipped, since
/// guarding it would take a placeholder. A guard is a mount, so it stays with its file when a folder above is
/// renamed, and falls off when a process outside replaces the file.
struct Guard {
  enum class Kind : uint8_t {
    /// It cannot be renamed, replaced or removed. What it holds is unaffected.
    pinned,
    /// Pinned, and nothing in it can be changed.
    read_only,
    /// Pinned, and opening it fails with EACCES.
    hidden,
    /// The path is the top of a mount, and that one mount becomes read-only. Mounts that are already below it
    /// are unaffected.
    frozen,
    /// The file seems to hold `text`, and is read-only.
    replaced,
    /// The file seems to be a symlink to `text`.
    redirected,
    /// The folder shows a copy of its files. It can be written, and is thrown away with the command.
    copied,
  };

  Kind kind = Kind::read_only;
  std::string path;
  /// Unless 0, the path must lead to this inode, or guarding fails with `guarded_file_moved`.
  uint64_t inode = 0;
  std::string text;

  bool operator==(const Guard&) const = default;
};

/// A `system_error`. Nothing has run, and guards that are planned anew may fit.
inline constexpr int guarded_file_moved = ENOLINK;

/// Whether commands can change what the entry shows.
bool is_writable(Mount::Kind kind);

/// The innermost entry of `view` that `path` lies strictly inside, or null for the root's own folders.
const Mount* find_enclosing(const View& view, const std::string& path);

/// Refuses an entry that is relative, not normalized, out of order, repeated, or inside /proc.
Result<> check_view(const View& view);

}  // namespace cordon::sandbox
