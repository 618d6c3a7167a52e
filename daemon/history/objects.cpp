#include "history/objects.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/crypto.h"
#include "base/path.h"
#include "history/recorder/lookout.h"
#include "history/store/paths.h"
#include "workspace/git_data/index.h"

namespace cordon::history {
namespace {

bool will_exist(DraftTree& draft, const std::string& path) {
  const auto place = draft.open({path});
  return place && (*place)->wanted;
}

/// The raw names of the objects that a ref's or an index's bytes name.
std::vector<std::string> objects_named_by(std::string_view path, std::string_view bytes) {
  std::vector<std::string> ids;
  if (git_part_of(path) != GitPart::index) {
    for (const std::string_view line : split(bytes, '\n')) {
      const std::string_view first = line.substr(0, line.find(' '));
      if ((first.size() == 40 || first.size() == 64) &&
          first.find_first_not_of("0123456789abcdef") == std::string_view::npos)
        ids.push_back(from_hex(first));
    }
    return ids;
  }
  for (const size_t size : {size_t{20}, size_t{32}}) {
    const auto index = git_data::GitIndex::parse(
        bytes, size, [](const std::string&) { return Result<std::string>(std::unexpect); });
    for (size_t at = 0; index && at < index->object_ids().size(); at += size)
      ids.emplace_back(index->object_ids().substr(at, size));
    if (index) break;
  }
  return ids;
}

}  // namespace

Result<> take_back_objects(std::span<const PathChange> changes, DraftTree& draft) {
  for (const PathChange& change : changes) {
    const std::string_view git = git_folder_of(change.path);
    const std::string git_dir = change.path.substr(0, change.path.find("/objects", git.size()));
    const bool has_repository = will_exist(draft, join_path(git, "HEAD")) &&
                                (git_dir.ends_with("/lfs") || will_exist(draft, git_dir + "/HEAD"));
    if (has_repository ? !change.before || !change.before->content.is_kept() : change.before.has_value())
      continue;
    std::optional<Version>& wanted = TRY(draft.open(change))->wanted;
    if (!has_repository && wanted && wanted->content.is_kept()) wanted.reset();
    if (has_repository && (!wanted || wanted->content.size != change.before->content.size))
      wanted = change.before;
  }
  return {};
}

Result<> restore_pruned_objects(const workspace::Workspace& workspace, DraftTree& draft, Store& store,
                                std::vector<Conflict>& conflicts) {
  const std::string git(outer_git_of(workspace).empty() ? ".git" : outer_git);
  const std::string objects = workspace.git_or_default().common_dir + "/objects";
  // With alternates, objects may be anywhere.
  if (!will_exist(draft, git + "/HEAD") || will_exist(draft, git + "/objects/info/alternates")) return {};
  std::set<std::string, std::less<>> coming;
  std::map<std::string, std::string> needed;
  for (const auto& [path, place] : draft.places()) {
    if (!place.wanted || !place.wanted->is_file() || !differs(place.current, place.wanted) ||
        !is_within(path, git) || is_within(path, git + "/modules"))
      continue;
    coming.emplace(immutable_name_of(path));
    const auto ref = ref_file_of(path);
    if (ref ? ref->name == stash_list : git_part_of(path) != GitPart::index && base_name(path) != "HEAD")
      continue;
    if (git_part_of(path) == GitPart::note) continue;
    for (std::string& id : objects_named_by(path, TRY(store.contents().read(place.wanted->content))))
      needed.emplace(std::move(id), path);
  }

  git_data::Objects present(objects);
  git_data::Objects restored(store.contents().git_folder(),
                             [&](const std::string& path) { return coming.contains(path); });
  bool lacks_some = false;
  for (const auto& [id, path] : needed) {
    if (present.has(id) || restored.has(id)) continue;
    const bool is_held = store.contents().git_objects().has(id);
    lacks_some |= is_held;
    // An index also names submodules' commits, and what a partial clone has not fetched.
    if (!is_held && git_part_of(path) != GitPart::index)
      conflicts.push_back({{Code::patch_conflict, fmt::format("{} would name {}, which Git has pruned since.",
                                                              excerpt(path), to_hex(id).substr(0, 12))},
                           path});
  }
  for (const Content& file : lacks_some ? store.contents().git_files() : std::vector<Content>()) {
    const PathChange change{fmt::format("{}/objects/{}", git, file.id),
                            Version{S_IFREG | 0444, ::geteuid(), ::getegid(), file}};
    if (immutable_name_of(change.path).empty()) continue;
    if (std::optional<Version>& wanted = TRY(draft.open(change))->wanted; !wanted) wanted = change.before;
  }
  return {};
}

}  // namespace cordon::history
