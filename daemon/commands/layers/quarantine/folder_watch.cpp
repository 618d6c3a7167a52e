#include "commands/layers/quarantine/folder_watch.h"

#include <fcntl.h>

#include <utility>
#include <vector>

#include "base/path.h"
#include "commands/layers/quarantine/items.h"
#include "sandbox/root.h"
#include "workspace/tree/entry.h"

namespace cordon::quarantine {

bool FolderWatch::watch(int folder, const std::string& path) {
  struct stat status{};
  if (::fstat(folder, &status) != 0) return false;
  if (const auto known = watched_.find(path); known != watched_.end()) {
    if (known->second.second == status.st_ino) return true;
    watches_.remove(known->second.first, path);
    watched_.erase(known);
  }
  const std::optional<int> added = watches_.add(folder, path);
  if (added) watched_[path] = {*added, status.st_ino};
  return added.has_value();
}

void FolderWatch::wake_on(int folder, const std::string& path) {
  watch(folder, path);
}

void FolderWatch::wake_on_file(const std::string& path) {
  const std::string folder(parent_path(path));
  if (!watched_.contains(folder))
    watch(sandbox::open_without_symlinks(folder, O_PATH | O_DIRECTORY).get(), folder);
}

void FolderWatch::drain() {
  std::set<std::pair<std::string, tree::Watches::Event>> events;
  const bool is_whole = watches_.drain(
      [&](std::string path, tree::Watches::Event event) { events.emplace(std::move(path), event); });
  for (const auto& [path, event] : events) {
    if (event == tree::Watches::Event::folder) {
      // Its inode's number may be used again, so the number cannot show that it is another.
      tree::extract_tree(watched_, path,
                         [&](auto gone) { watches_.remove(gone.mapped().first, gone.key()); });
      tree::extract_tree(trees_, path, [](auto /*gone*/) {});
    }
    for (std::string_view top = parent_path(path); top.size() > 1; top = parent_path(top)) {
      if (const auto found = trees_.find(top); found != trees_.end()) found->second.dirty.insert(path);
    }
  }
  if (is_whole) return;
  watches_.clear();
  watched_.clear();
  trees_.clear();
}

void FolderWatch::forget(const std::string& path, Tree& tree) {
  tree::erase_tree(tree.symlinks, path);
  if (tree.changes) tree.changes->insert(path);
}

void FolderWatch::read(const std::string& path, Tree& tree) {
  const std::optional<tree::Type> type = tree::type_at(path);
  if (type == tree::Type::symlink) tree.symlinks.insert(path);
  if (type != tree::Type::folder) return;
  for (std::vector<std::string> unread{path}; !unread.empty();) {
    const std::string folder = std::move(unread.back());
    unread.pop_back();
    const Fd handle = open_git_folder(folder, S_IRUSR | S_IXUSR);
    const Fd listing = sandbox::open_beneath(handle.get(), ".", O_RDONLY | O_DIRECTORY);
    if (!listing || !watch(listing.get(), folder)) tree.dirty.insert(folder);
    for (const tree::Entry& entry : tree::list_entries(listing.get()).value_or(std::vector<tree::Entry>())) {
      if (entry.type == tree::Type::symlink) tree.symlinks.insert(join_path(folder, entry.path));
      if (entry.type == tree::Type::folder) unread.push_back(join_path(folder, entry.path));
    }
  }
}

FolderWatch::Tree& FolderWatch::current(const std::string& top) {
  drain();
  Tree& tree = trees_[top];
  if (const uint64_t inode = tree::Stamp::at(top).inode; std::exchange(tree.inode, inode) != inode)
    tree.dirty = {top};
  std::string last;
  for (const std::string& path : std::exchange(tree.dirty, {})) {
    if (!last.empty() && is_within(path, last)) continue;
    forget(last = path, tree);
    read(path, tree);
  }
  return tree;
}

const std::set<std::string>& FolderWatch::symlinks_below(const std::string& top) {
  return current(top).symlinks;
}

std::set<std::string> FolderWatch::take_changes(const std::string& top) {
  return std::exchange(current(top).changes, std::set<std::string>()).value_or(std::set{top});
}

}  // namespace cordon::quarantine
