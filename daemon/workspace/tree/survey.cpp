#include "workspace/tree/survey.h"

#include <fcntl.h>

#include <climits>
#include <utility>

#include "base/path.h"
#include "base/text.h"
#include "policy/path_classes.h"

namespace cordon::tree {
namespace {

/// Any name in a folder this deep still has a path that the kernel takes.
constexpr size_t max_folder_path = PATH_MAX - 2 * (NAME_MAX + 1);

bool is_notable(std::string_view path, Type type) {
  if (type == Type::sealed || policy::is_dot_git(base_name(path))) return true;
  if (type == Type::folder) return false;
  if (policy::is_protected_file(path) || policy::secrecy_of(path) != policy::Secrecy::none) return true;
  return type == Type::symlink && (policy::holds_protected_files(path) || policy::holds_secret_files(path));
}

/// Removes `path` and all below it from a sorted set or map.
template <class Sorted>
void erase_tree(Sorted& sorted, const std::string& path) {
  sorted.erase(path);
  // "0" follows "/".
  sorted.erase(sorted.lower_bound(path + '/'), sorted.lower_bound(path + '0'));
}

bool is_listable(const std::string& folder) {
  return ::faccessat(AT_FDCWD, folder.c_str(), R_OK | X_OK, AT_EACCESS) == 0;
}

}  // namespace

Result<std::shared_ptr<const std::vector<Entry>>> Survey::entries() {
  const std::scoped_lock lock(mutex_);
  if (auto refreshed = refresh(); !refreshed) {
    walked_.reset();
    return std::unexpected(std::move(refreshed.error()));
  }
  if (!published_) {
    std::vector<Entry> entries;
    entries.reserve(found_.size());
    for (const auto& [path, type] : found_) entries.push_back({path, type});
    published_ = std::make_shared<const std::vector<Entry>>(std::move(entries));
  }
  return published_;
}

Result<std::vector<std::string>> Survey::git_entries() {
  const auto all = TRY(entries());
  std::vector<std::string> paths;
  for (const Entry& entry : *all) {
    if (entry.type == Type::sealed || policy::is_dot_git(base_name(entry.path))) paths.push_back(entry.path);
  }
  return paths;
}

/// The paths to look at again. "." stands for everything.
std::set<std::string> Survey::take_changes() {
  std::set<std::string> changed;
  const Stamp top = Stamp::at(top_);
  const bool same_top = walked_ && top.device == walked_->device && top.inode == walked_->inode;
  walked_ = top;
  const auto collect = [&](std::string path, Watches::Change change) {
    if (change == Watches::Change::file && !is_notable(path, Type::symlink)) return;
    if (change == Watches::Change::folder_attributes && is_listable(join_path(top_, path))) return;
    changed.insert(std::move(path));
  };
  if (!same_top || !is_listable(top_) || !watches_.drain(collect)) return {"."};
  for (const auto& [path, stamp] : unwatched_) {
    if (stamp != Stamp::at(join_path(top_, path))) changed.insert(path);
  }
  return changed;
}

Result<> Survey::refresh() {
  const uint64_t mounts = TRY(mounts_.version());
  if (std::exchange(walked_mounts_, mounts) != mounts) walked_.reset();
  const std::set<std::string> changed = take_changes();
  if (changed.empty()) return {};
  published_.reset();
  std::deque<std::string> unread;
  if (changed.contains(".")) {
    watches_.clear();
    folders_.clear();
    unwatched_.clear();
    found_.clear();
    unread.emplace_back(".");
  } else {
    for (const std::string& path : changed) forget(path);
    for (const std::string& path : changed) {
      // Otherwise it is met when its folder is read again.
      if (!folders_.contains(std::string(parent_path(path)))) continue;
      if (const auto type = type_at(join_path(top_, path))) note(path, *type, unread);
    }
  }
  // Breadth first, so that where watches run out, the folders without one have little below them.
  for (; !unread.empty(); unread.pop_front()) TRY(read_folder(unread.front(), unread));
  return {};
}

void Survey::forget(const std::string& path) {
  watches_.remove(path);
  const auto end = folders_.lower_bound(path + '0');
  for (auto below = folders_.lower_bound(path + '/'); below != end; ++below) watches_.remove(*below);
  erase_tree(folders_, path);
  erase_tree(unwatched_, path);
  erase_tree(found_, path);
}

void Survey::note(std::string path, Type type, std::deque<std::string>& unread) {
  if (type == Type::folder && top_.size() + path.size() > max_folder_path) type = Type::sealed;
  if (type == Type::sealed) unwatched_[path] = std::nullopt;
  if (is_notable(path, type)) {
    found_[std::move(path)] = type;
  } else if (type == Type::folder) {
    unread.push_back(std::move(path));
  }
}

Result<> Survey::read_folder(const std::string& path, std::deque<std::string>& unread) {
  // Through ".", which takes the right to search the folder as well as the right to read it.
  const Fd folder = sandbox::open_without_symlinks(join_path(top_, path) + "/.", O_RDONLY | O_DIRECTORY);
  if (!folder && path == ".") {
    return fail_errno(
        "Cordon must list the workspace to protect its files. Check with `ls -ld` outside the "
        "sandbox that you may read and enter {}",
        visible(top_));
  }
  if (!folder) {
    // What has just gone or changed its type is reported by the folder above.
    if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP) return {};
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
      return fail_errno("cannot list {}", excerpt(path));
    note(path, Type::sealed, unread);
    return {};
  }
  // The watch or the stamp comes before the listing, so that no change falls between the two.
  if (!watches_.add(folder.get(), path)) {
    struct stat status{};
    const bool settled = ::fstat(folder.get(), &status) == 0 && Stamp::of(status).is_settled();
    unwatched_[path] = settled ? std::optional(Stamp::of(status)) : std::nullopt;
  }
  const auto entries = list_entries(folder.get());
  if (!entries) {
    if (entries.error().system_error != ENOENT) note(path, Type::sealed, unread);
    return {};
  }
  folders_.insert(path);
  for (const Entry& entry : *entries) note(join_path(path, entry.path), entry.type, unread);
  return {};
}

}  // namespace cordon::tree
