#include "history/recorder/lookout.h"

#include "base/path.h"
#include "history/store/paths.h"

namespace cordon::history {

void add_dirty(Dirty& dirty, std::string_view path) {
  dirty[std::string(parent_path(path))].names.emplace(base_name(path));
}

std::string outer_git_of(const workspace::Workspace& workspace) {
  // No command writes the repository of a workspace that is only one of its subfolders.
  const auto git = workspace.git();
  return git && git->top == workspace.path() && !is_within(git->common_dir, workspace.path())
             ? git->common_dir
             : "";
}

Lookout::Lookout(const workspace::Workspace& workspace, std::optional<size_t> max_watches)
    : workspace_(workspace),
      tops_{"."},
      watches_(max_watches, true),
      rebuildable_(workspace, tree::Rebuildable::Which::all),
      mounts_(workspace) {
  if (!outer_git_of(workspace).empty()) tops_.emplace(tops_.begin(), outer_git);
}

Result<Dirty> Lookout::take() {
  struct stat status{};
  if (::fstat(workspace_.root().fd(), &status) != 0) return fail_errno("cannot inspect the workspace");
  const uint64_t mounts = TRY(mounts_.version());
  const std::pair top{uint64_t{status.st_ino}, mounts};

  Dirty dirty;
  std::vector<std::string> moved;
  bool is_lost = std::exchange(top_, top) != top;
  const auto note = [&](std::string path, tree::Watches::Event event) {
    if (std::ranges::count(tops_, path) > 0) is_lost = true;
    if (event == tree::Watches::Event::file && git_part_of(path) == GitPart::transient) return;
    rebuildable_.note_changed(base_name(path));
    add_dirty(dirty, path);
    if (event == tree::Watches::Event::folder) moved.push_back(std::move(path));
  };
  if (is_lost || !watches_.drain(note) || is_lost) {
    watches_.clear();
    folders_.clear();
    unwatched_.clear();
    rebuildable_.forget(".");
    dirty.clear();
    for (const std::string& each : tops_) dirty[each].all = true;
    return dirty;
  }

  for (std::string& folder : rebuildable_.take_overturned()) {
    add_dirty(dirty, folder);
    moved.push_back(std::move(folder));
  }
  for (const std::string& folder : moved) forget(folder);
  for (const std::string& folder : unwatched_) dirty[folder].all = true;
  return dirty;
}

bool Lookout::knows(const std::string& folder, uint64_t inode) const {
  const auto found = folders_.find(folder);
  return found != folders_.end() && found->second.inode == inode;
}

void Lookout::enter(const std::string& folder, int opened, uint64_t inode) {
  if (opened < 0) stop_watching(folder);
  Folder& known = folders_[folder];
  known.inode = inode;
  if (opened >= 0 && !known.watch) known.watch = watches_.add(opened, folder);
  if (known.watch) {
    unwatched_.erase(folder);
  } else {
    unwatched_.insert(folder);
  }
}

void Lookout::stop_watching(const std::string& folder) {
  if (const auto watch = std::exchange(folders_[folder].watch, std::nullopt)) watches_.remove(*watch, folder);
  unwatched_.erase(folder);
}

void Lookout::forget(const std::string& folder) {
  tree::extract_tree(folders_, folder, [&](auto node) {
    if (const auto watch = node.mapped().watch) watches_.remove(*watch, node.key());
  });
  tree::erase_tree(unwatched_, folder);
  rebuildable_.forget(folder);
}

}  // namespace cordon::history
