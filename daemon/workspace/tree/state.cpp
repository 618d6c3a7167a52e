#include "workspace/tree/state.h"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "base/path.h"

namespace cordon::tree {
namespace {

bool is_listable(const std::string& folder) {
  return ::faccessat(AT_FDCWD, folder.c_str(), R_OK | X_OK, AT_EACCESS) == 0;
}

}  // namespace

TreeState::TreeState(const workspace::Workspace& workspace, Coverage coverage)
    : workspace_(workspace),
      coverage_(std::move(coverage)),
      absolute_top_(join_path(workspace.path(), coverage_.top)),
      watches_(coverage_.max_watches, coverage_.follows_writes, coverage_.wakeup),
      dependencies_(workspace, Rebuildable::Which::dependencies),
      mounts_(workspace) {}

Result<TreeState::Snapshot> TreeState::snapshot() {
  const std::scoped_lock lock(mutex_);
  TRY(refresh(Look::events, {}));
  if (!listed_) listed_ = std::make_shared<const std::vector<Entry>>(entries_.begin(), entries_.end());
  return Snapshot{listed_, current_mark(), !notes_->summary().empty()};
}

Result<Mark> TreeState::mark(const std::stop_token& cancelled) {
  const std::scoped_lock lock(mutex_);
  TRY(refresh(Look::events, cancelled));
  return current_mark();
}

Result<TreeState::Changes> TreeState::changes_since(const Mark& mark, Look look) {
  const std::scoped_lock lock(mutex_);
  TRY(refresh(look, {}));
  Changes changes{{}, current_mark()};
  changes.list.reserve(mark.changes_->size());
  for (const auto& [path, change] : *mark.changes_) changes.list.push_back(change);
  return changes;
}

Mark TreeState::current_mark() {
  if (!newest_mark_) {
    newest_mark_ = std::make_shared<Mark::Changes>();
    marks_.push_back(newest_mark_);
  }
  return Mark(newest_mark_);
}

Result<> TreeState::refresh(Look look, const std::stop_token& cancelled) {
  const uint64_t mounts = TRY(mounts_.version());
  if (std::exchange(mounts_version_, mounts) != mounts) top_.reset();
  std::optional<std::set<std::string>> paths = paths_to_read();
  if (!paths) watches_.clear();
  if (!paths || look == Look::everywhere) paths = {coverage_.top};
  if (paths->empty()) return {};

  // Until the walk has succeeded, `top_` says that the next call must start afresh.
  const std::optional<Stamp> top = std::exchange(top_, std::nullopt);
  std::vector<Entry> before;
  for (const std::string& path : *paths) forget(path, before);
  const bool is_whole = paths->contains(coverage_.top);
  if (is_whole) {
    rule_files_.clear();
    notes_ = std::make_unique<files::Notes>();
  }
  walk_began_ = std::chrono::steady_clock::now();
  Walk walk(workspace_, coverage_, &watches_, *notes_);
  if (coverage_.skips_dependencies) walk.stop_at(dependencies_);
  if (is_whole) walk.add_top();
  for (const std::string& path : *paths) {
    // Where its folder was forgotten too, the path is met when that is read again.
    const auto folder = folders_.find(std::string(parent_path(path)));
    if (folder != folders_.end()) walk.add(path, folder->second.rules);
  }
  auto after = walk.run(cancelled, [this](Walk::Folder folder) { remember(std::move(folder)); });
  dependencies_.end_round();
  if (!after) {
    for (Entry& entry : before) entries_.insert(std::move(entry));
    return std::unexpected(std::move(after.error()));
  }
  replace(std::move(before), std::move(*after));
  top_ = top;
  return {};
}

/// The paths that may have changed. Nothing where there is no telling, so that everything must be read.
std::optional<std::set<std::string>> TreeState::paths_to_read() {
  const Stamp top = Stamp::at(absolute_top_);
  const std::optional<Stamp> was = std::exchange(top_, top);
  if (!was || was->device != top.device || was->inode != top.inode || !is_listable(absolute_top_))
    return std::nullopt;
  std::set<std::string> paths;
  if (!watches_.drain([&](std::string path, Watches::Event event) {
        dependencies_.note_changed(base_name(path));
        add_event(std::move(path), event, paths);
      }))
    return std::nullopt;
  for (const auto& [path, stamp] : unwatched_) {
    if (!stamp || stamp != Stamp::at(join_path(workspace_.path(), path))) paths.insert(path);
  }
  // An ignore file in a folder without a watch makes no event.
  if (!unwatched_.empty()) dependencies_.note_changed(".gitignore");
  for (std::string& folder : dependencies_.take_overturned()) paths.insert(std::move(folder));
  const auto has_changed = [](const auto& file) { return file.second != Stamp::through_links(file.first); };
  if (paths.contains(coverage_.top) || std::ranges::any_of(rule_files_, has_changed)) return std::nullopt;
  return paths;
}

void TreeState::add_event(std::string path, Watches::Event event, std::set<std::string>& paths) const {
  if (event == Watches::Event::folder_attributes) {
    // Reading a folder again means reading all below it, which new times alone do not call for.
    const std::string absolute = join_path(workspace_.path(), path);
    const auto known = entries_.find(path);
    struct stat status{};
    const bool same_mode = known == entries_.end() || known->is_ignored ||
                           (::lstat(absolute.c_str(), &status) == 0 && status.st_mode == known->mode);
    if (same_mode && is_listable(absolute)) return;
  }
  if (coverage_.skips_ignored && files::RuleSources::is_one(base_name(path))) {
    paths.emplace(parent_path(path));
  } else if (event != Watches::Event::file || coverage_.wants == nullptr ||
             coverage_.wants(path, Type::symlink)) {
    paths.insert(std::move(path));
  }
}

/// Drops all that is known at and below `path`, and moves its entries to `before`.
void TreeState::forget(const std::string& path, std::vector<Entry>& before) {
  extract_tree(folders_, path, [&](auto folder) {
    if (const auto watch = folder.mapped().watch) watches_.remove(*watch, folder.key());
  });
  erase_tree(unwatched_, path);
  dependencies_.forget(path);
  extract_tree(entries_, path, [&](auto entry) { before.push_back(std::move(entry.value())); });
}

void TreeState::remember(Walk::Folder folder) {
  if (!folder.is_listed) {
    if (folder.watch) watches_.remove(*folder.watch, folder.path);
    unwatched_[folder.path] = std::nullopt;
    return;
  }
  if (!folder.watch) unwatched_[folder.path] = folder.stamp;
  if (folder.starts_repository) remember_rule_files(folder);
  folders_.emplace(std::move(folder.path), Folder{folder.watch, std::move(folder.rules)});
}

/// Events report a `.gitignore` in the tree. These are the other files behind a repository's rules.
void TreeState::remember_rule_files(const Walk::Folder& folder) {
  std::vector<std::string> paths = folder.rules->repository().rule_files();
  if (folder.path == coverage_.top) {
    const auto git = workspace_.git();
    const std::string outermost = git ? git->top : workspace_.path();
    for (std::string_view above = absolute_top_; above.size() > outermost.size();) {
      above = parent_path(above);
      paths.push_back(join_path(above, ".gitignore"));
    }
  }
  for (std::string& path : paths) {
    const Stamp stamp = Stamp::through_links(path);
    // The file may have been read already. One that changed since this walk began is not to be trusted.
    const auto doubt = coverage_.tick + std::chrono::ceil<std::chrono::milliseconds>(
                                            std::chrono::steady_clock::now() - walk_began_);
    rule_files_.try_emplace(std::move(path),
                            is_in_current_tick(stamp, doubt) ? std::nullopt : std::optional(stamp));
  }
}

/// Records `after`, which was read from the same paths that `before` was taken from.
void TreeState::replace(std::vector<Entry> before, std::vector<Entry> after) {
  if (!std::ranges::is_sorted(before, {}, &Entry::path)) std::ranges::sort(before, {}, &Entry::path);
  std::ranges::sort(after, {}, &Entry::path);
  // A stamp that was taken within the tick of a write proves nothing by staying the same, so the bytes
  // decide.
  for (const Entry& was : before) {
    if (!was.digest) continue;
    const auto now = std::ranges::lower_bound(after, was.path, {}, &Entry::path);
    if (now != after.end() && !now->digest && *now == was) now->digest = digest_of(workspace_, *now);
  }
  compare(before, after, [this](const Entry* was, const Entry* now) { add_to_marks(was, now); });
  auto next = entries_.end();
  for (Entry& entry : after) {
    // No event would tell when it can be read again.
    if (entry.type == Type::sealed) unwatched_[entry.path] = std::nullopt;
    next = std::next(entries_.insert(next, std::move(entry)));
  }
}

void TreeState::add_to_marks(const Entry* before, const Entry* after) {
  listed_.reset();
  newest_mark_.reset();
  const auto copy = [](const Entry* entry) {
    return entry != nullptr ? std::optional(*entry) : std::nullopt;
  };
  const std::string& path = before != nullptr ? before->path : after->path;
  std::erase_if(marks_, [](const auto& mark) { return mark.expired(); });
  for (const auto& mark : marks_) {
    const auto changes = mark.lock();
    if (!changes) continue;
    const auto [known, is_new] = changes->try_emplace(path);
    Change& change = known->second;
    if (is_new) change.before = copy(before);
    change.after = copy(after);
    if (change.before == change.after) changes->erase(known);
  }
}

}  // namespace cordon::tree
