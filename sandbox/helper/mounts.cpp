#include "mounts.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "sandbox/root.h"

namespace cordon::sandbox {

Result<Fd> clone_tree(int source, uint64_t attributes) {
  // Always recursive: the kernel will not reveal what the host has covered with another mount.
  Fd tree(::open_tree(source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH));
  if (!tree) return fail_errno("cannot copy a mount");
  // Private, or a disk that the host mounts later would show up below it, without these attributes.
  TRY(change_mount(tree.get(), {.attr_set = attributes, .propagation = MS_PRIVATE}, AT_RECURSIVE));
  return tree;
}

Result<Fd> clone_host_tree(const std::string& path, uint64_t attributes) {
  const Fd source = open_without_symlinks(path, O_PATH);
  if (!source) return fail_errno("cannot open {}", path);
  return clone_tree(source.get(), attributes);
}

Result<Fd> new_filesystem(const char* type, std::initializer_list<FilesystemOption> options,
                          uint64_t attributes) {
  const Fd context(::fsopen(type, FSOPEN_CLOEXEC));
  if (!context) return fail_errno("cannot create a filesystem of type {}", type);
  for (const FilesystemOption& option : options) {
    const bool is_flag = option.value.empty();
    if (::fsconfig(context.get(), is_flag ? FSCONFIG_SET_FLAG : FSCONFIG_SET_STRING, option.name,
                   is_flag ? nullptr : option.value.c_str(), 0) != 0) {
      return fail_errno("{} refuses the option {}", type, option.name);
    }
  }
  if (::fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0) {
    return fail_errno("cannot create a filesystem of type {}", type);
  }
  Fd tree(::fsmount(context.get(), FSMOUNT_CLOEXEC, static_cast<unsigned>(attributes)));
  if (!tree) return fail_errno("cannot mount a filesystem of type {}", type);
  return tree;
}

Result<> attach(int tree, int target) {
  if (::move_mount(tree, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) != 0) {
    return fail_errno("cannot attach a mount");
  }
  return {};
}

Result<> bind_in_place(int target, uint64_t attributes) {
  const Fd tree = TRY(clone_tree(target, attributes));
  return attach(tree.get(), target);
}

Result<> change_mount(int mount, const mount_attr& change, unsigned flags) {
  mount_attr copy = change;
  if (::mount_setattr(mount, "", AT_EMPTY_PATH | flags, &copy, sizeof copy) != 0) {
    return fail_errno("cannot change a mount's attributes");
  }
  return {};
}

Result<> pivot_into(int root) {
  // With both arguments ".", the old root ends up on top of the new one, and can be detached: pivot_root(2).
  if (::fchdir(root) != 0 || ::syscall(SYS_pivot_root, ".", ".") != 0)
    return fail_errno("cannot change the root");
  if (::umount2(".", MNT_DETACH) != 0 || ::chdir("/") != 0)
    return fail_errno("cannot leave the host's mounts");
  return {};
}

bool is_folder(int fd) {
  struct stat status{};
  return ::fstat(fd, &status) == 0 && S_ISDIR(status.st_mode);
}

}  // namespace cordon::sandbox
