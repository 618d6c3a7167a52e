#include "commands/layers/quarantine/checkouts.h"

#include <algorithm>
#include <array>

#include "base/path.h"
#include "base/text.h"
#include "workspace/git_data/config.h"

namespace cordon::quarantine {
namespace {

using git_data::GitLayout;
using git_data::Symlinks;

constexpr size_t max_index_file_bytes = 256 * mib;

size_t hash_size_in(const GitLayout& git) {
  return git_data::hash_size_of(
      git_data::read_repository_config(git, Symlinks::refuse).value_or(git_data::GitSettings()));
}

/// Git may keep with LF what it checks out with CRLF.
std::array<std::string, 2> blob_ids(std::string_view bytes, size_t hash_size) {
  return {git_data::blob_id(bytes, hash_size), git_data::blob_id(replaced(bytes, "\r\n", "\n"), hash_size)};
}

}  // namespace

bool is_in_work_tree(const workspace::Workspace& workspace, const Correction& correction) {
  return correction.found && correction.found->kind != Item::Kind::other &&
         is_within(correction.path, workspace.path()) && !correction.path.contains("/.git/");
}

GitLayout checkout_of(const workspace::Workspace& workspace, const std::string& path) {
  GitLayout own = workspace.git_or_default();
  std::string top(parent_path(path));
  while (top.size() > workspace.path().size() && !tree::type_at(top + "/.git"))
    top = std::string(parent_path(top));
  if (top.size() <= workspace.path().size()) return own;
  const std::array allowed{workspace.path(), own.common_dir};
  return git_data::find_nested_layout(top, allowed).value_or(std::nullopt).value_or(GitLayout{.top = top});
}

git_data::Objects& Checkouts::objects_of(const GitLayout& git) {
  return objects_.try_emplace(git.common_dir, git.common_dir + "/objects").first->second;
}

const git_data::GitIndex& Checkouts::index_of(const GitLayout& git) {
  const auto [known, is_new] = indexes_.try_emplace(git.git_dir);
  if (is_new)
    known->second = git_data::GitIndex::read(git.git_dir, hash_size_in(git)).value_or(git_data::GitIndex());
  return known->second;
}

std::vector<UsersCommits::Entry> Checkouts::entries_that_give(const std::string& path,
                                                              std::string_view bytes) {
  std::vector<UsersCommits::Entry> entries;
  const auto own = workspace_.git();
  if (!own) return entries;
  std::vector<GitLayout> nested;
  GitLayout outer = checkout_of(workspace_, path);
  const auto ids = blob_ids(bytes, hash_size_in(*own));
  // Bytes that Git has never stored need no search, and those are what a hostile script writes.
  for (const std::string& id : ids) {
    if (objects_of(*own).has(id)) entries.emplace_back(relative_to(path, outer.top), id);
  }

  for (; outer.common_dir != own->common_dir; outer = checkout_of(workspace_, outer.top)) {
    if (outer.common_dir.empty()) return entries;
    nested.push_back(outer);
  }
  if (nested.empty()) return entries;
  // The index only says which commit to ask about. Each object on the way from that is checked by its name.
  const std::string_view submodule = relative_to(nested.back().top, outer.top);
  const std::string_view pinned = index_of(outer).object_id(submodule);
  std::string id(pinned);
  for (size_t i = nested.size(); i-- > 0;)
    id = objects_of(nested[i]).find(id, relative_to(i > 0 ? nested[i - 1].top : path, nested[i].top));
  if (std::ranges::count(ids, id) > 0) entries.emplace_back(submodule, pinned);
  return entries;
}

bool Checkouts::stages(const std::string& git_dir, std::string_view name, std::string_view bytes) {
  const auto [known, is_new] = indexes_.try_emplace(git_dir);
  if (is_new) {
    const std::string index = git_data::read_file(git_dir + "/index", Symlinks::follow, max_index_file_bytes)
                                  .value_or(std::nullopt)
                                  .value_or("");
    const auto no_sibling = [](const std::string&) -> Result<std::string> {
      return fail(Code::not_found, "split");
    };
    auto parsed = git_data::GitIndex::parse(index, 20, no_sibling);
    if (!parsed) parsed = git_data::GitIndex::parse(index, 32, no_sibling);
    if (parsed) known->second = std::move(*parsed);
  }
  const std::string_view id = known->second.object_id(name);
  return !id.empty() && std::ranges::count(blob_ids(bytes, id.size()), id) > 0;
}

std::vector<std::string> Checkouts::seeming_changes(const std::vector<HeldItem>& items) {
  std::vector<std::string> paths;
  for (const HeldItem& item : items) {
    for (const HeldChange& change : item.changes) {
      const Correction& held = change.correction;
      if (!is_in_work_tree(workspace_, held) || std::ranges::count(paths, held.path) > 0) continue;
      const GitLayout git = checkout_of(workspace_, held.path);
      const std::string_view id =
          git.git_dir.empty() ? "" : index_of(git).object_id(relative_to(held.path, git.top));
      if (id.empty()) continue;
      const auto now = git_data::read_file(held.path, Symlinks::refuse).value_or(std::nullopt);
      // What the user has written there since is a change of theirs.
      const bool is_as_left = held.wanted ? now == held.wanted->content : !tree::type_at(held.path);
      if (is_as_left && (!now || std::ranges::count(blob_ids(*now, id.size()), id) == 0))
        paths.push_back(held.path);
    }
  }
  return paths;
}

}  // namespace cordon::quarantine
