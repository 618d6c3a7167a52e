#include "history/draft.h"

#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "base/path.h"
#include "history/store/paths.h"

namespace cordon::history {
namespace {

constexpr mode_t permission_bits = 07777;

bool is_top(std::string_view path) {
  return path == "." || path == outer_git;
}

bool is_file_or_link(const std::optional<Version>& version) {
  return version && !version->is_folder();
}

}  // namespace

Result<Version> DraftTree::version_of_file(const Found& found, const Fd& file, const PathChange& likely) {
  const Attributes& attributes = found.file.attributes;
  Version version{S_IFREG | attributes.mode,
                  attributes.owner,
                  attributes.group,
                  {Content::Place::nowhere, "", found.size},
                  origin_,
                  attributes.extended};
  for (const std::optional<Version>& side : {likely.after, likely.before}) {
    if (!side || !side->is_file() || !side->content.is_kept()) continue;
    // A file that may not be read is taken for the one that the history saw lose its permissions.
    if (file ? !TRY(contents_.is_in(file.get(), side->content))
             : side->mode != version.mode || side->content.size != found.size)
      continue;
    version.content = side->content;
    version.origin =
        side->origin == Origin::unchecked && origin_ == Origin::outside ? Origin::command : side->origin;
    return version;
  }
  if (file && found.size <= max_kept_bytes_)
    version.content = TRY(contents_.add_file(file.get(), found.size));
  return version;
}

Result<DraftTree::Place*> DraftTree::open(const PathChange& likely) {
  if (const auto known = places_.find(likely.path); known != places_.end()) return &known->second;
  Fd file;
  Place place{TRY(disk_.look(likely.path, file))};
  const FileState& state = place.found.file;
  switch (place.found.kind) {
    case Found::Kind::file:
      place.current = TRY(version_of_file(place.found, file, likely));
      break;
    case Found::Kind::folder:
      place.current =
          Version{S_IFDIR | state.attributes.mode, state.attributes.owner, state.attributes.group};
      break;
    case Found::Kind::symlink:
      place.current = Version{S_IFLNK | 0777,
                              ::geteuid(),
                              ::getegid(),
                              {Content::Place::inline_text, state.bytes, state.bytes.size()},
                              origin_};
      break;
    case Found::Kind::other:
      place.current = Version{.mode = S_IFIFO, .content = {Content::Place::nowhere}};
      break;
    case Found::Kind::missing:
    case Found::Kind::behind_symlink:
      break;
  }
  place.wanted = place.current;
  return &places_.emplace(likely.path, std::move(place)).first->second;
}

Result<> DraftTree::open_all_in(const std::string& path) {
  const std::vector<std::string> names = TRY(disk_.list(path));
  for (const std::string& name : names) {
    const std::string inner = join_path(path, name);
    if (is_folder(TRY(open({inner}))->current)) TRY(open_all_in(inner));
  }
  return {};
}

Result<> DraftTree::make_way() {
  for (auto& [path, place] : places_) {
    if (!place.wanted || !differs(place.current, place.wanted)) continue;
    for (std::string folder(parent_path(path)); !is_top(folder); folder = std::string(parent_path(folder))) {
      Place& above = *TRY(open({folder}));
      if (is_file_or_link(above.wanted) && above.wanted->content.is_kept()) above.wanted.reset();
    }
    if (place.wanted->is_folder()) continue;
    if (is_folder(place.current)) TRY(open_all_in(path));
    for (auto inner = places_.lower_bound(path + '/');
         inner != places_.end() && is_within(inner->first, path); ++inner) {
      if (inner->second.wanted && inner->second.wanted->content.is_kept()) inner->second.wanted.reset();
    }
  }
  return {};
}

Result<> DraftTree::add_parents(const std::string& path, std::vector<Conflict>& conflicts) {
  const bool is_needed = places_.at(path).wanted.has_value();
  for (std::string folder(parent_path(path)); !is_top(folder); folder = std::string(parent_path(folder))) {
    Place* place = TRY(open({folder}));
    if (!is_needed || is_folder(place->wanted)) continue;
    if (place->wanted) {
      conflicts.push_back(
          {{Code::patch_conflict,
            fmt::format("{} belongs in {}, which is no longer a folder.", excerpt(path), excerpt(folder))},
           path});
      break;
    }
    place->wanted =
        is_folder(place->current) ? *place->current : Version{S_IFDIR | 0755, ::geteuid(), ::getegid()};
  }
  return {};
}

Result<> DraftTree::keep_if_occupied(const std::string& path, Place& place,
                                     std::vector<Conflict>& conflicts) {
  const auto names = disk_.list(path);
  const auto stays = [&](const std::string& name) {
    const auto inner = places_.find(join_path(path, name));
    return inner == places_.end() || inner->second.wanted;
  };
  if (names && std::ranges::none_of(*names, stays)) return {};
  if (place.wanted)
    conflicts.push_back(
        {{Code::patch_conflict,
          fmt::format("{} was a file, and is now a folder that holds other things.", excerpt(path))},
         path});
  std::erase_if(occupied, [&](const std::string& inner) { return is_within(inner, path); });
  if (git_folder_of(path).empty()) occupied.push_back(path);
  place.wanted = place.current;
  return {};
}

bool DraftTree::is_in_replaced_folder(std::string_view path) const {
  for (; !is_top(path); path = parent_path(path)) {
    const Place& place = places_.at(std::string(path));
    if (is_folder(place.current) && is_file_or_link(place.wanted)) return true;
  }
  return false;
}

std::string DraftTree::work_folder_of(std::string_view path) const {
  std::string folder(parent_path(path));
  while (!is_top(folder) && (!is_folder(places_.at(folder).current) || is_in_replaced_folder(folder)))
    folder = std::string(parent_path(folder));
  return folder;
}

void DraftTree::add_folder(const std::string& path, const Place& place, ChangeSet& change_set) const {
  Modes modes;
  if (is_folder(place.wanted)) modes.after = place.wanted->mode & permission_bits;
  if (!is_folder(place.current)) {
    change_set.new_folders.push_back(path);
    change_set.folder_modes[path] = *modes.after;
    modes.owner = place.wanted->owner;
    modes.group = place.wanted->group;
  } else {
    modes.before = place.current->mode & permission_bits;
    if ((*modes.before & S_IRWXU) != S_IRWXU) modes.during = *modes.before | S_IRWXU;
    if (!modes.after && is_in_replaced_folder(path)) change_set.replaced_folders[path] = *modes.before;
    if (!modes.after && !is_in_replaced_folder(path)) change_set.folders_to_prune.push_back(path);
    if (!modes.during && modes.after.value_or(*modes.before) == *modes.before) return;
  }
  change_set.modes[path] = modes;
}

void DraftTree::add_file(const std::string& path, const Place& place, ChangeSet& change_set) const {
  const std::optional<Version>& wanted = place.wanted;
  if (wanted && place.current && wanted->is_file() && place.current->is_file() &&
      wanted->content == place.current->content) {
    change_set.modes[path] = {place.current->mode & permission_bits, wanted->mode & permission_bits,
                              wanted->mode & permission_bits};
    return;
  }
  Change change{.path = path, .work_folder = work_folder_of(path)};
  if (is_file_or_link(place.current)) {
    change.before = place.found.file;
    if (place.current->is_file()) change.before->stored = place.current->content;
  }
  if (wanted && wanted->is_link()) change.after = FileState{wanted->content.id, {.mode = 0777}, true};
  if (wanted && wanted->is_file())
    change.after = FileState{
        .attributes = {wanted->mode & permission_bits, false, wanted->owner, wanted->group, wanted->extended},
        .stored = wanted->content};
  change_set.changes.push_back(std::move(change));
}

Result<> DraftTree::finish(Record& record, std::vector<Conflict>& conflicts) {
  for (const auto& [path, place] : places_) {
    if (differs(place.current, place.wanted)) TRY(add_parents(path, conflicts));
  }
  for (auto& [path, place] : std::views::reverse(places_)) {
    if (is_folder(place.current) && !is_folder(place.wanted)) TRY(keep_if_occupied(path, place, conflicts));
  }
  if (!conflicts.empty()) return {};

  ChangeSet& change_set = record.change_set;
  for (const auto& [path, place] : places_) {
    const bool changes = differs(place.current, place.wanted);
    if (is_folder(place.current) || is_folder(place.wanted)) add_folder(path, place, change_set);
    if (changes && (is_file_or_link(place.current) || is_file_or_link(place.wanted)))
      add_file(path, place, change_set);
    // See take_back_refs().
    if (changes || (place.current && base_name(path) == packed_refs && ref_file_of(path)))
      record.versions.push_back({path, place.current, place.wanted});
  }
  // Removals come first. Objects come before the refs that need them, for any git that looks meanwhile.
  std::ranges::sort(change_set.changes, {}, [](const Change& change) {
    return std::tuple(change.after.has_value(),
                      !git_folder_of(change.path).empty() && immutable_name_of(change.path).empty(),
                      std::string_view(change.path));
  });
  return {};
}

}  // namespace cordon::history
