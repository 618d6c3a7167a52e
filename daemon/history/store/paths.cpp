#include "history/store/paths.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"

namespace cordon::history {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

bool is_hex(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

std::string_view git_folder_of(std::string_view path) {
  for (size_t at = path.find(".git"); at != std::string_view::npos; at = path.find(".git", at + 1)) {
    if ((at == 0 || path[at - 1] == '/') && (at + 4 == path.size() || path[at + 4] == '/'))
      return path.substr(0, at + 4);
  }
  return "";
}

GitPart git_part_of(std::string_view path) {
  const std::string_view git = git_folder_of(path);
  if (git.empty()) return GitPart::none;
  const std::string_view name = base_name(path);
  const std::vector<std::string_view> parts = path_components(path.substr(git.size()));
  const auto passes = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return is_among(part, names); });
  };
  const bool is_ref = passes({"refs", "reftable"});
  if (name.ends_with(".lock") || (!is_ref && (name == "gc.pid" || name.starts_with("fsmonitor--daemon"))))
    return GitPart::transient;
  // A submodule's folder can have any name, so the doubtful cases count as control.
  if (is_among(name, {"config", "config.worktree", "commondir", "gitdir", "alternates", "MERGE_RR"}) ||
      (passes({"hooks", "rebase-merge", "rebase-apply", "sequencer"}) && !name.ends_with(".sample"))) {
    return GitPart::control;
  }
  if (name == "index" && !is_ref) return GitPart::index;
  if (passes({"objects"}) && !is_ref) {
    const bool is_cache =
        name == "packs" || name.starts_with("commit-graph") || name.starts_with("multi-pack-index");
    return is_cache || name.starts_with("tmp_") || name.starts_with(".tmp-") ? GitPart::transient
                                                                             : GitPart::object;
  }
  // The list of stashes is the reflog of that ref.
  if ((passes({"logs"}) && name != "stash") ||
      is_among(name, {"ORIG_HEAD", "FETCH_HEAD", "COMMIT_EDITMSG", "AUTO_MERGE"}))
    return GitPart::note;
  const bool is_data = is_ref || name.ends_with("HEAD") || name.ends_with("_MSG") ||
                       name.ends_with(".sample") ||
                       is_among(name, {"packed-refs", "shallow", "description", "exclude", "MERGE_MODE"});
  return is_data ? GitPart::data : GitPart::control;
}

std::optional<RefFile> ref_file_of(std::string_view path) {
  if (git_part_of(path) != GitPart::data) return std::nullopt;
  size_t end = path.find("/refs/", git_folder_of(path).size());
  if (base_name(path) == packed_refs) end = path.rfind('/');
  if (path.ends_with(stash_list)) end = path.size() - stash_list.size() - 1;
  if (end == std::string_view::npos || path.substr(0, end).ends_with("/logs")) return std::nullopt;
  return RefFile{path.substr(0, end), path.substr(end + 1)};
}

std::string_view immutable_name_of(std::string_view path) {
  if (git_folder_of(path).empty()) return "";
  const std::string_view name = base_name(path);
  const std::string_view folder = base_name(parent_path(path));
  if (base_name(parent_path(parent_path(path))) != "objects" || git_part_of(path) != GitPart::object)
    return "";
  const bool is_loose =
      folder.size() == 2 && is_hex(folder) && (name.size() == 38 || name.size() == 62) && is_hex(name);
  const bool is_pack = folder == "pack" && (name.ends_with(".pack") || name.ends_with(".idx"));
  return is_loose || is_pack ? path.substr(path.size() - name.size() - folder.size() - 1) : "";
}

}  // namespace cordon::history
