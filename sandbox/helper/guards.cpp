#include "guards.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/io.h"
#include "base/path.h"
#include "mounts.h"
#include "sandbox/root.h"

namespace cordon::sandbox {
namespace {

/// An empty Fd where there is nothing to guard.
Result<Fd> open_guarded(int root, const Guard& guard) {
  Fd target = open_beneath(root, std::string(relative_to(guard.path, "/")), O_PATH | O_NOFOLLOW);
  const bool has_moved = errno == ENOENT || errno == ENOTDIR || (errno == ELOOP && guard.inode != 0);
  if (!target && !has_moved) return fail_errno("cannot open it");
  return target;
}

/// Another command may have renamed a folder above the file since the guard was planned.
Result<> check_inode(const Stage& stage, const Fd& target, const Guard& guard) {
  struct stat status{};
  if (guard.inode == 0 || stage.has_made(target.get()) ||
      (::fstat(target.get(), &status) == 0 && status.st_ino == guard.inode))
    return {};
  return std::unexpected(Error{Code::sandbox_unavailable, "it keeps being moved", guarded_file_moved});
}

/// A tree that holds the small regular files of a folder.
Result<Fd> copy_folder(int folder) {
  Fd tree = TRY(new_filesystem("tmpfs", {{"mode", "0755"}, {"size", "8m"}}, writable_attributes));
  for (const std::string& name : list_names(folder).value_or(std::vector<std::string>())) {
    const Fd file = open_beneath(folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    struct stat status{};
    if (::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    const auto bytes = read_all(file.get(), 64 * kib);
    if (!bytes) continue;
    const Fd copy = open_beneath(tree.get(), name, O_WRONLY | O_CREAT | O_EXCL, status.st_mode & ACCESSPERMS);
    TRY(write_all(copy.get(), *bytes));
  }
  return tree;
}

/// The tree that a guard shows in place of `target`. Empty for a guard that shows the target itself. Call it
/// in the stage's own mount namespace.
Result<Fd> make_stand_in(Stage& stage, const Guard& guard, int target) {
  switch (guard.kind) {
    case Guard::Kind::hidden:
      return stage.make_cover(is_folder(target));
    case Guard::Kind::replaced:
      return stage.make_text(guard.text, 0644);
    case Guard::Kind::redirected:
      return stage.make_symlink(guard.text);
    case Guard::Kind::copied:
      return copy_folder(target);
    default:
      return Fd();
  }
}

Result<> mount_guard(const Guard& guard, int target, const Fd& stand_in) {
  if (stand_in) return attach(stand_in.get(), target);
  if (guard.kind == Guard::Kind::frozen) return change_mount(target, {.attr_set = MOUNT_ATTR_RDONLY});
  return bind_in_place(target, guard.kind == Guard::Kind::pinned ? 0 : MOUNT_ATTR_RDONLY);
}

Result<> apply_guard(Stage& stage, const Guard& guard, Landmarks& landmarks) {
  const Fd target = TRY(open_guarded(stage.root(), guard));
  TRY(check_inode(stage, target, guard));
  if (!target) {
    landmarks.expect_nothing(guard.path);
    return {};
  }
  const Fd stand_in = TRY(make_stand_in(stage, guard, target.get()));
  TRY(mount_guard(guard, target.get(), stand_in));
  if (guard.kind == Guard::Kind::frozen) return {};
  return landmarks.expect_mount(guard.path, stand_in ? stand_in.get() : target.get());
}

bool is_in_place(const Stage& stage, const Guard& guard, int target) {
  struct statx status{};
  struct statvfs mount{};
  if (::statx(target, "", AT_EMPTY_PATH, 0, &status) != 0 || ::fstatvfs(target, &mount) != 0) return false;
  if (guard.kind == Guard::Kind::read_only || guard.kind == Guard::Kind::frozen)
    return (mount.f_flag & ST_RDONLY) != 0;
  if (guard.kind == Guard::Kind::pinned || guard.kind == Guard::Kind::copied)
    return (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
  if (guard.kind != Guard::Kind::replaced || !stage.has_made(target)) return stage.has_made(target);
  return read_file_at(AT_FDCWD, guard.path, guard.text.size()) == guard.text;
}

Result<> enter_mounts(int mounts) {
  if (::setns(mounts, CLONE_NEWNS) != 0) return fail_errno("cannot enter a mount namespace");
  return {};
}

}  // namespace

Result<> apply_guards(Stage& stage, const std::vector<Guard>& guards, Landmarks& landmarks) {
  for (const Guard& guard : guards) {
    Result<> applied = at_path(apply_guard(stage, guard, landmarks), "protect", guard.path);
    // The kernel mounts nothing on a file that has just been removed.
    if (!applied && applied.error().system_error == ENOENT) applied.error().system_error = guarded_file_moved;
    TRY(std::move(applied));
  }
  for (const Guard& guard : guards) {
    if (guard.kind == Guard::Kind::hidden) landmarks.forget_below(guard.path);
  }
  return {};
}

Result<> renew_guards(Stage& stage, int command, const std::vector<Guard>& guards) {
  const Fd own(::open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC));
  if (!own) return fail_errno("cannot open the mount namespace");
  TRY(enter_mounts(command));
  const Fd root(::open("/", O_PATH | O_CLOEXEC));
  const auto renew = [&](const Guard& guard) -> Result<> {
    const Fd target = TRY(open_guarded(root.get(), guard));
    TRY(check_inode(stage, target, guard));
    if (!target || is_in_place(stage, guard, target.get())) return {};
    TRY(enter_mounts(own.get()));
    const Result<Fd> stand_in = make_stand_in(stage, guard, target.get());
    TRY(enter_mounts(command));
    if (!stand_in) return std::unexpected(stand_in.error());
    Result<> mounted = mount_guard(guard, target.get(), *stand_in);
    if (!mounted && mounted.error().system_error == ENOENT) mounted.error().system_error = guarded_file_moved;
    return mounted;
  };
  Result<> first;
  for (const Guard& guard : guards) {
    Result<> renewed = at_path(renew(guard), "protect", guard.path);
    if (first) first = std::move(renewed);
  }
  stage.tidy();
  return first;
}

}  // namespace cordon::sandbox
