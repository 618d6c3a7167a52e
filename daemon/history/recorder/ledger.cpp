#include "history/recorder/ledger.h"

#include <algorithm>

#include "base/clock.h"
#include "base/path.h"
#include "history/store/paths.h"
#include "workspace/git_data/files.h"
#include "workspace/git_data/layout.h"

namespace cordon::history {
namespace {

constexpr size_t names_in_a_batch = 8'000;

int64_t copied_bytes(const Known* known) {
  return known != nullptr && known->version.content.place == Content::Place::copy
             ? static_cast<int64_t>(known->version.content.size)
             : 0;
}

std::optional<Version> version_of(const Known* known) {
  return known != nullptr ? std::optional(known->version) : std::nullopt;
}

}  // namespace

void add_to_outline(const PathChange& change, bool counts, Outline& outline) {
  const Operation operation = !change.before ? Operation::add
                              : change.after ? Operation::update
                                             : Operation::remove;
  const bool is_a_folder = is_folder(change.after ? change.after : change.before);
  if (const std::string_view git = git_folder_of(change.path);
      !git.empty() && (git != change.path || is_a_folder)) {
    const std::string shown = fmt::format("{}/", git == outer_git ? ".git" : git);
    // What happened to the folder itself overrides what its files say.
    if (git == change.path)
      outline.modified -=
          std::erase_if(outline.first, [&](const ChangedPath& each) { return each.path == shown; });
    outline.add({shown, git == change.path ? operation : Operation::update});
  } else if (counts) {
    outline.add({is_a_folder ? change.path + '/' : change.path, operation});
  }
  const auto is_lost = [](const std::optional<Version>& side) { return side && !side->content.is_kept(); };
  if ((is_lost(change.before) || is_lost(change.after)) && outline.not_kept.size() < Outline::most_listed)
    outline.not_kept.push_back(change.path);
}

std::string head_of(const workspace::Workspace& workspace) {
  const git_data::GitLayout git = workspace.git_or_default();
  return git_data::read_head_commit(git.git_dir, git.common_dir).value_or(std::nullopt).value_or("");
}

/// Git lets no command move the HEAD, the index or the branch of another worktree.
bool Ledger::is_other_worktrees(const std::string& path) {
  const std::string_view git = git_folder_of(path);
  if (git != ".git" && git != outer_git) return false;
  if (!other_worktrees_) {
    const git_data::GitLayout own = workspace_.git_or_default();
    std::vector<std::string> git_dirs;
    if (own.git_dir != own.common_dir) git_dirs.push_back(own.common_dir);
    for (const git_data::WorktreeRecord& record :
         git_data::list_worktrees(own).value_or(std::vector<git_data::WorktreeRecord>())) {
      if (!is_within(record.top, workspace_.path()) && path_exists(record.dot_git))
        git_dirs.push_back(record.git_dir);
    }
    other_worktrees_.emplace();
    for (const std::string& git_dir : git_dirs) {
      for (const char* name : {"HEAD", "index"})
        other_worktrees_->emplace_back(relative_to(join_path(git_dir, name), own.common_dir));
      if (const auto branch = git_data::read_branch(git_dir).value_or(std::nullopt))
        other_worktrees_->push_back("refs/heads/" + *branch);
    }
  }
  return std::ranges::count(*other_worktrees_, relative_to(path, git)) > 0;
}

/// A ref without a file of its own has its value in `packed-refs`, so an undo needs that as it was.
Result<> Ledger::add_packed_refs(std::vector<PathChange>& changes) {
  std::map<std::string, bool> has_packed;
  for (const PathChange& change : changes) {
    if (const auto ref = ref_file_of(change.path))
      has_packed[std::string(ref->git_dir)] |= ref->name == packed_refs;
  }
  for (const auto& [git_dir, is_there] : has_packed) {
    const Listing listing = is_there ? Listing() : TRY(store_.listing(git_dir)).value_or(Listing());
    if (const auto known = std::ranges::find(listing.names, packed_refs, &Known::name);
        known != listing.names.end())
      changes.push_back({join_path(git_dir, packed_refs), known->version, known->version});
  }
  return {};
}

void Ledger::add(const std::string& path, const Known* was, Known* now, bool is_silent, bool counts) {
  batch_.baseline_growth += copied_bytes(now) - copied_bytes(was);
  if (was != nullptr && now == nullptr && was->version.content.place == Content::Place::git_file)
    batch_.orphaned_bytes += was->version.content.size;
  const bool is_same = was != nullptr && now != nullptr &&
                       (was->version.mode & S_IFMT) == (now->version.mode & S_IFMT) &&
                       was->version.content == now->version.content;
  if (now != nullptr) {
    Origin& origin = now->version.origin = attribution_.origin_of(path);
    if (is_same && (was->version.origin != Origin::unchecked || origin != Origin::command))
      origin = was->version.origin;
    if (origin == Origin::unchecked && !now->version.is_folder() && git_part_of(path) == GitPart::control)
      unchecked.push_back(path);
  }

  if (is_silent || (is_same && was->version.mode == now->version.mode) ||
      attribution_.owner_of(path) == nullptr)
    return;
  if (now != nullptr && is_other_worktrees(path)) return;
  PathChange change{path, version_of(was), version_of(now)};
  const bool has_time = now != nullptr && now->changed_ns != 0;
  const Run* owner = attribution_.owner_of(
      change, has_time ? now->changed_ns : tree::Stamp::at(join_path(workspace_.path(), path)).changed_ns);
  Open& open = entries_[owner->token];
  if (open.entry.run.empty()) {
    open.entry = {.kind = owner->kind,
                  .time = unix_seconds_now(),
                  .caller = owner->caller,
                  .run = owner->token,
                  .title = owner->title,
                  .head = head_of(workspace_)};
  }
  add_to_outline(open.changes.emplace_back(std::move(change)), counts, open.entry.outline);
  ++weight_;
}

Result<> Ledger::add_folder(std::string folder, std::optional<Listing> listing, std::vector<Unread> unread) {
  weight_ += 1 + (listing ? listing->names.size() : 0);
  folders_.push_back({std::move(folder), std::move(listing), std::move(unread)});
  if (weight_ < names_in_a_batch) return {};
  if (!is_first_) return flush();
  if (storing_.valid()) TRY(storing_.get());
  auto part = std::make_unique<Ledger>(workspace_, store_, capturer_, attribution_, false);
  part->folders_ = std::exchange(folders_, {});
  weight_ = 0;
  // Where no thread can be started, it runs when it is waited for.
  storing_ = std::async([part = std::shared_ptr(std::move(part))] { return part->flush(); });
  return {};
}

/// Whether the file's content has a new name although nothing that matters has changed.
Result<bool> Ledger::is_noise(const Capture& file) const {
  if (!file.was || file.was->version.mode != file.known->version.mode) return false;
  const Content& before = file.was->version.content;
  const Content& after = file.known->version.content;
  // It was too large, and has room now, or the reverse.
  if (before.is_kept() != after.is_kept())
    return file.was->inode == file.known->inode && file.was->changed_ns == file.known->changed_ns &&
           file.was->changed_ns != 0;
  // Even `git status` writes the index.
  if (before == after || !before.is_kept() || git_part_of(file.path) != GitPart::index ||
      attribution_.owner_of(file.path) == nullptr)
    return false;
  const std::string old_index = TRY(store_.contents().read(before));
  return git_data::stages_the_same(old_index, TRY(store_.contents().read(after)));
}

Result<> Ledger::flush() {
  if (storing_.valid()) TRY(storing_.get());
  std::vector<Capture> files;
  for (Folder& folder : folders_) {
    for (Unread& unread : folder.unread) {
      Known& known = folder.listing.value().names[unread.index];
      std::string path = join_path(folder.path, known.name);
      const bool is_commands = !unread.is_silent && attribution_.owner_of(path) != nullptr;
      files.push_back({std::move(path), &known, std::move(unread.was), is_commands});
    }
  }
  TRY(capturer_.capture(files));

  auto file = files.begin();
  for (Folder& folder : folders_) {
    for (const Unread& unread : folder.unread) {
      const Known* was = file->was ? &*file->was : nullptr;
      // An event for whatever happened to it is on its way. Until then it stays as it was known.
      if (file->has_gone) *file->known = was != nullptr && !was->version.is_folder() ? *was : Known();
      if (!file->has_gone)
        add(file->path, was, file->known, unread.is_silent || is_noise(*file).value_or(false));
      ++file;
    }
    if (folder.listing)
      std::erase_if(folder.listing->names, [](const Known& known) { return known.name.empty(); });
    batch_.listings.emplace_back(std::move(folder.path), std::move(folder.listing));
  }
  for (auto& [token, open] : entries_) {
    const auto is_harmless = [](const PathChange& change) {
      const GitPart part = git_part_of(change.path);
      return change.after && (part == GitPart::note || (part == GitPart::object && !change.before));
    };
    // No undo would take these back, so alone they make no entry.
    if (open.entry.id == 0 && std::ranges::all_of(open.changes, is_harmless)) open.changes.clear();
    TRY(add_packed_refs(open.changes));
    if (!open.changes.empty()) batch_.additions.push_back({&open.entry, std::exchange(open.changes, {})});
  }
  folders_.clear();
  weight_ = 0;
  Batch batch = std::exchange(batch_, {});
  return batch.listings.empty() ? Result<>() : store_.save(batch);
}

}  // namespace cordon::history
