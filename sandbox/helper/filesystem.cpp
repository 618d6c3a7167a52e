#include "filesystem.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "base/io.h"
#include "base/path.h"
#include "mounts.h"
#include "sandbox/root.h"

namespace cordon::sandbox {
namespace {

using Kind = Mount::Kind;

/// Whether Cordon may create things in what `enclosing` shows. It never does in the user's own folders.
bool is_sandbox_own(const Mount* enclosing) {
  return enclosing == nullptr || enclosing->kind == Kind::private_folder || enclosing->kind == Kind::scratch;
}

/// Whether Cordon may create things in `folder`. In the system's read-only folders, a writable place is one
/// that `open_up` has mounted.
bool may_create_in(int folder, const Mount* enclosing) {
  struct statvfs mount{};
  return is_sandbox_own(enclosing) || (enclosing->kind == Kind::system && ::fstatvfs(folder, &mount) == 0 &&
                                       (mount.f_flag & ST_RDONLY) == 0);
}

/// A disowned folder that is closed to the world would also keep commands from an entry of the view inside
/// it. This covers such a folder with an empty one, and gives whichever is on top.
Result<Fd> open_up(Fd folder) {
  struct stat status{};
  if (::fstatat(folder.get(), ".", &status, 0) == 0 || errno != EACCES) return folder;
  Fd cover = TRY(new_filesystem("tmpfs", {{"mode", "0755"}, {"size", "4k"}}, writable_attributes));
  TRY(attach(cover.get(), folder.get()));
  return cover;
}

/// Moves aside what a command left where a mount point belongs.
Result<> clear_name(int folder, const std::string& name) {
  if (::unlinkat(folder, name.c_str(), 0) == 0 || errno == ENOENT) return {};
  for (int number = 1; number < 100; ++number) {
    const std::string aside = fmt::format("{}.{}", name, number);
    if (::renameat2(folder, name.c_str(), folder, aside.c_str(), RENAME_NOREPLACE) == 0) return {};
  }
  return fail_errno("{} is in the way", name);
}

/// Opens `name` as a folder or as a file, first making it one if `may_create`. Never follows a symlink.
Result<Fd> open_point(int folder, const std::string& name, bool as_folder, bool may_create) {
  Fd point = open_beneath(folder, name, O_PATH);
  if (point && is_folder(point.get()) == as_folder) return point;
  if (!may_create) return std::unexpected(system_error(point ? ENOTDIR : errno, "cannot open " + name));
  if (point || errno != ENOENT) TRY(clear_name(folder, name));
  const int made =
      as_folder ? ::mkdirat(folder, name.c_str(), 0755) : ::mknodat(folder, name.c_str(), S_IFREG | 0444, 0);
  // EEXIST: another daemon of this workspace shares the home folder.
  if (made == 0 || errno == EEXIST) point = open_beneath(folder, name, O_PATH);
  if (!point) return fail_errno("cannot create {}", name);
  return point;
}

/// Walks to the folder that holds `mount`. The folders above a host path are pinned: a command that
/// renamed one would carry the mount away from the guards that later commands put on it.
Result<Fd> open_parent(const Stage& stage, const View& view, const Mount& mount) {
  Fd folder = TRY(duplicate(stage.root()));
  std::string path = "/";
  for (const std::string_view component : path_components(parent_path(mount.target))) {
    const std::string name(component);
    path = join_path(path, name);
    const Mount* enclosing = find_enclosing(view, path);
    Fd next = TRY(open_point(folder.get(), name, true, may_create_in(folder.get(), enclosing)));
    if (enclosing != nullptr && enclosing->kind == Kind::system) next = TRY(open_up(std::move(next)));
    struct statx status{};
    if (::statx(next.get(), "", AT_EMPTY_PATH, 0, &status) != 0) return fail_errno("cannot inspect {}", path);
    const bool renamable = enclosing != nullptr && is_writable(enclosing->kind) &&
                           (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) == 0;
    if (renamable && (mount.kind == Kind::writable || mount.kind == Kind::read_only)) {
      TRY(bind_in_place(next.get(), 0));
      next = TRY(open_point(folder.get(), name, true, false));
    }
    folder = std::move(next);
  }
  return folder;
}

Result<Fd> make_overlay(const Mount& mount) {
  const Fd lower = open_without_symlinks(mount.source, O_PATH | O_DIRECTORY);
  const Fd upper = open_without_symlinks(mount.layer + "/changes", O_PATH | O_DIRECTORY);
  const Fd work = open_without_symlinks(mount.layer + "/work", O_PATH | O_DIRECTORY);
  if (!lower || !upper || !work) return fail_errno("cannot open the layers");
  // By descriptor, which also keeps a comma or a colon in a path from being read as a separator.
  const auto by_fd = [](const Fd& fd) { return fmt::format("/proc/self/fd/{}", fd.get()); };
  return new_filesystem(
      "overlay",
      {{"lowerdir", by_fd(lower)}, {"upperdir", by_fd(upper)}, {"workdir", by_fd(work)}, {"userxattr", ""}},
      writable_attributes);
}

Result<Fd> make_tree(Stage& stage, const Mount& mount) {
  switch (mount.kind) {
    case Kind::system:
    case Kind::read_only:
      return clone_host_tree(mount.source, read_only_attributes);
    case Kind::writable:
    case Kind::private_folder:
      return clone_host_tree(mount.source, writable_attributes);
    case Kind::copy_on_write:
      return make_overlay(mount);
    case Kind::device:
      // A read-only mount still lets a device be written. It stops root from changing the host's node.
      return clone_host_tree(mount.source, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC);
    case Kind::scratch:
      return new_filesystem("tmpfs", {{"mode", "1777"}}, writable_attributes);
    case Kind::terminals:
      // Every devpts draws on the machine's one pool. 128 commands and the spares take about half of these.
      return new_filesystem("devpts", {{"ptmxmode", "0666"}, {"mode", "0600"}, {"max", "512"}},
                            MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC);
    case Kind::text:
      return stage.make_text(mount.source);
    case Kind::symlink:
      break;
  }
  return fail(Code::sandbox_unavailable, "not a kind of mount");
}

Result<> place_tree(const Stage& stage, const View& view, const Mount& mount, const Fd& tree) {
  const Fd parent = TRY(open_parent(stage, view, mount));
  const bool may_create = may_create_in(parent.get(), find_enclosing(view, mount.target));
  const Fd point =
      TRY(open_point(parent.get(), std::string(base_name(mount.target)), is_folder(tree.get()), may_create));
  return attach(tree.get(), point.get());
}

Result<> place_symlink(const Stage& stage, const View& view, const Mount& link) {
  if (!is_sandbox_own(find_enclosing(view, link.target)))
    return fail(Code::sandbox_unavailable, "not Cordon's folder");
  const Fd parent = TRY(open_parent(stage, view, link));
  const std::string name(base_name(link.target));
  TRY(clear_name(parent.get(), name));
  if (::symlinkat(link.source.c_str(), parent.get(), name.c_str()) != 0 && errno != EEXIST) {
    return fail_errno("cannot create the symlink");
  }
  return {};
}

/// Mounts a granted path. What the view had mounted below that place goes back on top of it.
Result<> mount_one_granted(Stage& stage, const View& view, const Mount& grant) {
  std::vector<std::pair<const Mount*, Fd>> covered;
  for (const Mount& mount : view) {
    const Mount* enclosing = find_enclosing(view, mount.target);
    const auto is_below = [&](const Mount* each) {
      return each->target != grant.target && is_within(each->target, grant.target);
    };
    if (mount.kind == Kind::symlink || !is_below(&mount) || (enclosing != nullptr && is_below(enclosing)))
      continue;
    const Fd top = stage.open_in_root(mount.target);
    if (!top) return fail_errno("cannot open {}", mount.target);
    Fd tree = TRY(clone_tree(top.get(), 0));
    covered.emplace_back(&mount, std::move(tree));
  }
  const Fd tree = TRY(make_tree(stage, grant));
  TRY(place_tree(stage, view, grant, tree));

  View with_grant = view;
  std::erase_if(with_grant, [&](const Mount& mount) { return mount.target == grant.target; });
  with_grant.push_back(grant);
  for (const auto& [mount, own_tree] : covered) TRY(place_tree(stage, with_grant, *mount, own_tree));
  return {};
}

}  // namespace

Result<std::vector<std::string>> build_root(Stage& stage, const View& view, DisownedTrees disowned) {
  std::vector<std::string> empty_caches;
  for (const Mount& mount : view) {
    if (mount.kind == Kind::symlink) {
      TRY(at_path(place_symlink(stage, view, mount), "link", mount.target));
      continue;
    }
    auto made_before = disowned.extract(mount.target);
    Result<Fd> tree = made_before ? std::move(made_before.mapped()) : make_tree(stage, mount);
    if (!tree && mount.kind == Kind::copy_on_write) {
      empty_caches.push_back(mount.target);
      tree = clone_host_tree(mount.layer + "/alone", writable_attributes);
    }
    const Fd made = TRY(at_path(std::move(tree), "mount", mount.target));
    TRY(at_path(place_tree(stage, view, mount, made), "mount", mount.target));
  }
  return empty_caches;
}

Result<> check_root_is_current(const Stage& stage, const View& view, Landmarks& landmarks) {
  for (const Mount& mount : view) {
    if (mount.kind != Kind::writable && mount.kind != Kind::private_folder) continue;
    const Fd on_host = open_without_symlinks(mount.source, O_PATH);
    const Fd in_root = stage.open_in_root(mount.target);
    struct stat expected{};
    struct stat found{};
    if (::fstat(on_host.get(), &expected) != 0 || ::fstat(in_root.get(), &found) != 0 ||
        expected.st_dev != found.st_dev || expected.st_ino != found.st_ino) {
      return std::unexpected(
          Error{Code::sandbox_unavailable, mount.source + " was moved or removed", ESTALE});
    }
    TRY(landmarks.expect_mount(mount.target, in_root.get()));
  }
  return {};
}

Result<> mount_granted(Stage& stage, const View& view, const View& granted) {
  if (granted.empty()) return {};
  View so_far = view;
  for (const Mount& grant : granted) {
    if (grant.kind != Kind::read_only && grant.kind != Kind::writable) {
      return fail(Code::sandbox_unavailable, "{} is no kind of path that can be granted", grant.target);
    }
    TRY(at_path(mount_one_granted(stage, so_far, grant), "mount", grant.target));
    so_far.push_back(grant);
  }
  return {};
}

std::vector<Guard> reachable_guards(const Stage& stage, const View& view, std::vector<Guard> guards) {
  std::erase_if(guards, [&](const Guard& guard) {
    if (guard.kind != Guard::Kind::hidden || guard.inode != 0) return false;
    const Mount* enclosing = find_enclosing(view, guard.path);
    return enclosing != nullptr && !is_writable(enclosing->kind) && !stage.open_in_root(guard.path) &&
           errno == EACCES;
  });
  return guards;
}

Result<> mount_private_folder(const Stage& stage, const std::string& source, Landmarks& landmarks) {
  const std::string path(private_folder_path);
  const Fd tree = TRY(clone_host_tree(source, writable_attributes | MOUNT_ATTR_NOEXEC));
  TRY(attach(tree.get(), stage.open_in_root(path).get()));
  return landmarks.expect_mount(path, tree.get());
}

Result<Fd> mount_door(Stage& stage) {
  auto socket = TRY(stage.make_socket());
  TRY(attach(socket.second.get(), stage.open_in_root(std::string(door_path)).get()));
  return std::move(socket.first);
}

}  // namespace cordon::sandbox
