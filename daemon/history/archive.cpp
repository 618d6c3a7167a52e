#include "history/archive.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/path.h"
#include "history/recorder/capture.h"
#include "history/recorder/ledger.h"

namespace cordon::history {
namespace {

/// A new file or folder got its owner from the process, and lost the umask from its mode.
Version as_created(const Disk& disk, const std::string& path, mode_t mode) {
  struct stat status{};
  if (::fstat(disk.open(path, O_PATH).get(), &status) == 0 && (status.st_mode & S_IFMT) == (mode & S_IFMT) &&
      (status.st_mode & 0777 & ~mode) == 0)
    return {status.st_mode, status.st_uid, status.st_gid};
  return {mode & ~mode_t{022}, ::geteuid(), ::getegid()};
}

Result<std::optional<Version>> keep_state(const std::optional<FileState>& state, const std::string& path,
                                          const Disk& disk, Contents& contents) {
  if (!state) return std::nullopt;
  if (state->is_link)
    return Version{S_IFLNK | 0777,
                   ::geteuid(),
                   ::getegid(),
                   {Content::Place::inline_text, state->bytes, state->bytes.size()}};
  const Attributes& attributes = state->attributes;
  Version version = attributes.is_new
                        ? as_created(disk, path, S_IFREG | attributes.mode)
                        : Version{S_IFREG | attributes.mode, attributes.owner, attributes.group};
  version.extended = attributes.extended;
  version.content = TRY(contents.add(state->bytes));
  return version;
}

Result<std::vector<PathChange>> keep_changes(const ChangeSet& change_set, const Disk& disk,
                                             Contents& contents) {
  std::map<std::string, PathChange> by_path;
  for (const Change& change : change_set.changes) {
    PathChange& kept = by_path[change.path];
    kept.before = TRY(keep_state(change.before, change.path, disk, contents));
    kept.after = TRY(keep_state(change.after, change.path, disk, contents));
  }
  const auto folder_with = [](mode_t mode) { return Version{S_IFDIR | mode, ::geteuid(), ::getegid()}; };
  for (const std::string& folder : change_set.new_folders)
    by_path[folder].after = as_created(disk, folder, S_IFDIR | 0777);
  for (const auto& [folder, mode] : change_set.replaced_folders) by_path[folder].before = folder_with(mode);
  for (const std::string& folder : change_set.folders_to_prune) {
    const auto mode = change_set.folder_modes.find(folder);
    if (mode != change_set.folder_modes.end() && !disk.exists(folder).value_or(true))
      by_path[folder].before = folder_with(mode->second);
  }
  std::vector<PathChange> changes;
  changes.reserve(by_path.size());
  for (auto& [path, change] : by_path)
    changes.push_back({path, std::move(change.before), std::move(change.after)});
  return changes;
}

Outline outline_of(const std::vector<PathChange>& sorted) {
  Outline outline;
  for (const PathChange& change : sorted) {
    if (!differs(change.before, change.after)) continue;
    const auto below = std::ranges::lower_bound(sorted, change.path + '/', {}, &PathChange::path);
    const bool has_file = !is_folder(change.after ? change.after : change.before);
    add_to_outline(change, has_file || below == sorted.end() || !is_within(below->path, change.path),
                   outline);
  }
  return outline;
}

}  // namespace

Result<> archive(const Record& record, const Disk& disk, const workspace::Workspace& workspace,
                 Store& store) {
  const Summary& summary = record.summary;
  Entry entry{.id = parse_integer<int64_t>(summary.report.id).value_or(0),
              .kind = summary.report.undoes.empty() ? Entry::Kind::patch : Entry::Kind::undo,
              .time = summary.time,
              .caller = record.caller,
              .run = record.change_set.token,
              .head = head_of(workspace),
              .is_partial = record.is_partial,
              .key_digest = summary.idempotency.key_digest,
              .request_digest = summary.idempotency.request_digest};
  const std::vector<Entry> taken =
      TRY(store.entries("id >= ?1 AND (id = ?1 OR run = ?2)", {entry.id, entry.run}));
  if (std::ranges::count(taken, entry.run, &Entry::run) > 0) return {};
  if (!taken.empty()) entry.id = 0;

  for (const std::string_view id : split(summary.report.undoes, ',')) {
    if (const auto number = parse_integer<int64_t>(id)) entry.undoes.push_back(*number);
  }
  // That of an undo may list a whole tree, and can be worked out again.
  if (entry.kind == Entry::Kind::patch) entry.report = encode(summary.report);
  std::vector<PathChange> changes = record.versions.empty()
                                        ? TRY(keep_changes(record.change_set, disk, store.contents()))
                                        : record.versions;
  entry.outline = outline_of(changes);
  Batch batch{.is_durable = true};
  batch.additions.push_back({&entry, std::move(changes)});
  return store.save(batch);
}

Dirty paths_of(const ChangeSet& change_set) {
  Dirty paths;
  for (const Change& change : change_set.changes) add_dirty(paths, change.path);
  for (const std::string& folder : change_set.new_folders) add_dirty(paths, folder);
  for (const std::string& folder : change_set.folders_to_prune) add_dirty(paths, folder);
  for (const auto& [path, modes] : change_set.modes) add_dirty(paths, path);
  return paths;
}

}  // namespace cordon::history
