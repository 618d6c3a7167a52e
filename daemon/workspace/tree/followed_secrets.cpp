#include "workspace/tree/followed_secrets.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>

#include "base/crypto.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/root.h"

namespace cordon::tree {

namespace {

uint64_t mount_of(int folder, const std::string& path) {
  struct statx status{};
  return ::statx(folder, path.c_str(), AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_MNT_ID, &status) == 0
             ? status.stx_mnt_id
             : 0;
}

/// Whether the user has mounted something over a folder above the open file.
bool is_covered(int file, std::string_view path) {
  uint64_t mount = 0;
  for (; mount == 0 && path.size() > 1; path = parent_path(path))
    mount = mount_of(AT_FDCWD, std::string(path));
  return mount != mount_of(file, "");
}

}  // namespace

void FollowedSecrets::set_commands_running(bool are_running) {
  const std::scoped_lock lock(mutex_);
  are_commands_running_ = are_running;
  if (!are_running)
    std::erase_if(followed_,
                  [](const auto& each) { return each.second.is_on_another_mount && !each.second.has_moved; });
}

void FollowedSecrets::follow(const std::string& path, bool has_moved) {
  Fd handle = sandbox::open_without_symlinks(path, O_PATH);
  const bool is_on_another_mount = mount_of(handle.get(), "") != mount_of(AT_FDCWD, workspace_);
  struct stat status{};
  if (::fstat(handle.get(), &status) == 0 && (!is_on_another_mount || are_commands_running_ || has_moved))
    followed_.try_emplace(status.st_ino, Followed{std::move(handle), path, has_moved, is_on_another_mount});
}

bool FollowedSecrets::locate(Followed& secret) const {
  struct stat status{};
  std::array<char, PATH_MAX> now{};
  if (::fstat(secret.handle.get(), &status) != 0 || status.st_nlink == 0) return false;
  // A path that has grown too long to tell lies in a folder that counts as sealed.
  if (::readlink(fmt::format("/proc/self/fd/{}", secret.handle.get()).c_str(), now.data(), now.size() - 1) <
      0)
    return true;
  const std::string_view path = now.data();
  // No command can give a guarded file another name, or make a guarded folder listable, so the user did.
  if (base_name(path) != base_name(secret.path) || !is_within(path, workspace_) ||
      (S_ISDIR(status.st_mode) && ::access(now.data(), R_OK | X_OK) == 0)) {
    return false;
  }
  secret.has_moved |= path != secret.path;
  secret.path = path;
  return true;
}

std::set<std::string> FollowedSecrets::moved_paths() const {
  std::set<std::string> paths;
  for (const auto& [inode, secret] : followed_) {
    if (secret.has_moved) paths.insert(secret.path);
  }
  return paths;
}

/// The file has each path, with a NUL after it.
void FollowedSecrets::load() {
  if (const Stamp stamp = Stamp::at(file_); std::exchange(file_stamp_, stamp) == stamp) return;
  const std::string text = read_file_at(AT_FDCWD, file_, 64 * mib).value_or("");
  for (const std::string_view path : split(text, '\0')) {
    if (!path.empty() && is_within(path, workspace_)) follow(*stored_.emplace(path).first, true);
  }
}

void FollowedSecrets::store() {
  std::set<std::string> paths = moved_paths();
  if (paths == stored_) return;
  std::string text;
  for (const std::string& path : paths) text.append(path).push_back('\0');
  const std::string staged = file_ + "." + random_hex(4);
  const Fd file = make_private_folders(std::string(parent_path(file_)))
                      ? Fd(::open(staged.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600))
                      : Fd();
  if (file && write_all(file.get(), text) && ::rename(staged.c_str(), file_.c_str()) == 0) {
    stored_ = std::move(paths);
  } else {
    log::warning("cannot note in {} where a secret file has moved", file_);
  }
}

std::vector<FollowedSecrets::Sighting> FollowedSecrets::complete(std::vector<Sighting> seen) {
  const std::scoped_lock lock(mutex_);
  load();
  std::set<uint64_t> in_place;
  for (Sighting& one : seen) {
    const auto known = followed_.find(one.inode);
    if (known == followed_.end()) {
      if (one.is_secret) follow(one.path, false);
    } else if (one.is_secret) {
      known->second.has_moved |=
          known->second.path != one.path && base_name(known->second.path) == base_name(one.path);
      known->second.path = one.path;
      one.has_moved = known->second.has_moved;
    } else if (known->second.path == one.path && !known->second.has_moved) {
      followed_.erase(known);
    }
    if (one.is_secret) in_place.insert(one.inode);
  }
  std::erase_if(seen, [](const Sighting& one) { return !one.is_secret; });

  std::vector<std::string> replaced_ones;
  for (auto each = followed_.begin(); each != followed_.end();) {
    auto& [inode, secret] = *each;
    if (!in_place.contains(inode) && !locate(secret)) {
      if (secret.has_moved && type_at(secret.path) == Type::file) replaced_ones.push_back(secret.path);
      each = followed_.erase(each);
      continue;
    }
    if (!in_place.contains(inode) && !is_covered(secret.handle.get(), secret.path))
      seen.push_back({secret.path, inode, true, secret.has_moved});
    ++each;
  }
  for (const std::string& path : replaced_ones) {
    follow(path, true);
    seen.push_back({path, Stamp::at(path).inode, true, true});
  }
  store();
  return seen;
}

std::set<std::string> FollowedSecrets::moved(bool look_again) {
  const std::scoped_lock lock(mutex_);
  load();
  for (auto& [inode, secret] : followed_) {
    if (look_again || secret.has_moved) locate(secret);
  }
  return moved_paths();
}

}  // namespace cordon::tree
