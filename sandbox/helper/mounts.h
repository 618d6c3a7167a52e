#pragma once

#include <sys/mount.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/fd.h"

// Mounting by descriptor. No path is looked up twice, so a symlink that a command plants redirects nothing.
// A "tree" is a mount, with those below it, that is not attached anywhere yet.
namespace cordon::sandbox {

inline constexpr uint64_t writable_attributes = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
inline constexpr uint64_t read_only_attributes = writable_attributes | MOUNT_ATTR_RDONLY;

/// A copy of the mounts at `source`, each with the MOUNT_ATTR_* `attributes` added.
Result<Fd> clone_tree(int source, uint64_t attributes);

/// The same for a host path, which must have no symlink in it.
Result<Fd> clone_host_tree(const std::string& path, uint64_t attributes);

struct FilesystemOption {
  const char* name;
  /// Empty for a flag.
  std::string value;
};

Result<Fd> new_filesystem(const char* type, std::initializer_list<FilesystemOption> options,
                          uint64_t attributes);

/// Mounts `tree` on `target`. Afterwards `tree` refers to the top of the new mount.
Result<> attach(int tree, int target);

/// Mounts `target` on itself. The kernel refuses to rename or remove a mount point.
Result<> bind_in_place(int target, uint64_t attributes);

/// Changes the one mount whose top is `mount`, or with AT_RECURSIVE in `flags` those below it too.
Result<> change_mount(int mount, const mount_attr& change, unsigned flags = 0);

/// Makes `root` the root and lets go of every mount outside it.
Result<> pivot_into(int root);

bool is_folder(int fd);

/// Says in a failure what was being done to which path.
template <class T>
Result<T> at_path(Result<T> result, std::string_view action, const std::string& path) {
  if (!result) result.error().message = fmt::format("cannot {} {}: {}", action, path, result.error().message);
  return result;
}

}  // namespace cordon::sandbox
