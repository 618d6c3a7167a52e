#include "commands/layers/quarantine/checkouts.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <ranges>

#include "base/path.h"
#include "base/text.h"
#include "commands/layers/quarantine/git_lock.h"
#include "workspace/git_data/config.h"

namespace cordon::quarantine {
namespace {

using git_data::GitLayout;
using git_data::Symlinks;
using FileStatus = struct stat;

constexpr size_t max_index_file_bytes = 256 * mib;

size_t hash_size_in(const GitLayout& git) {
  return git_data::hash_size_of(
      git_data::read_repository_config(git, Symlinks::refuse).value_or(git_data::GitSettings()));
}

/// Git may keep with LF what it checks out with CRLF.
std::array<std::string, 2> blob_ids(std::string_view bytes, size_t hash_size) {
  return {git_data::blob_id(bytes, hash_size), git_data::blob_id(replaced(bytes, "\r\n", "\n"), hash_size)};
}

/// Of the file that Cordon left in place of a held one, or all zero if it left none. Nothing if somebody has
/// changed that since.
std::optional<FileStatus> stand_in_status(const Correction& correction) {
  const Fd folder =
      sandbox::open_without_symlinks(std::string(parent_path(correction.path)), O_PATH | O_DIRECTORY);
  const std::string name(base_name(correction.path));
  struct stat status{};
  const auto inspect = [&] {
    return ::fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0;
  };
  if (!inspect()) return correction.wanted ? std::nullopt : std::optional(status);
  if (!correction.wanted) return std::nullopt;
  // Git distrusts a stamp from the same second as its index.
  if (const time_t earlier = std::time(nullptr) - 2; status.st_mtime > earlier) {
    const std::array<timespec, 2> times{{{.tv_nsec = UTIME_OMIT}, {.tv_sec = earlier}}};
    ::utimensat(folder.get(), name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
    inspect();
  }
  const auto item = read_item(folder.get(), name, status, correction.wanted->role);
  return item && item->content == correction.wanted->content ? std::optional(status) : std::nullopt;
}

Result<> mark(const GitLayout& git, const std::vector<const Correction*>& corrections, Overlook which) {
  const size_t hash_size = hash_size_in(git);
  std::multimap<std::string, git_data::Assumption, std::less<>> assumptions;
  for (const Correction* one : corrections) {
    const bool is_due = which == Overlook::all || (which == Overlook::missing_files && !one->wanted);
    const auto status = is_due ? stand_in_status(*one) : std::nullopt;
    for (std::string& id : blob_ids(one->found.value().content, hash_size)) {
      assumptions.emplace(
          relative_to(one->path, git.top),
          git_data::Assumption{std::move(id), status.has_value(), status.value_or(FileStatus())});
    }
  }
  const std::string path = git.git_dir + "/index";
  const auto marked = [&]() -> git_data::Lookup<std::string> {
    const auto bytes = TRY(git_data::read_file(path, Symlinks::refuse, max_index_file_bytes));
    return git_data::with_assumptions(bytes.value_or(""), hash_size, assumptions);
  };
  if (!TRY(marked())) return {};
  GitLock lock = TRY(GitLock::take(path));
  const auto bytes = TRY(marked());
  return bytes ? lock.replace(*bytes) : Result<>();
}

}  // namespace

bool is_in_work_tree(const workspace::Workspace& workspace, const Correction& correction) {
  return correction.found && correction.found->kind != Item::Kind::other &&
         is_within(correction.path, workspace.path()) && !correction.path.contains("/.git/");
}

GitLayout checkout_of(const workspace::Workspace& workspace, const std::string& path) {
  const GitLayout own = workspace.git_or_default();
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

Result<> have_git_overlook(const workspace::Workspace& workspace, const std::vector<HeldItem>& items,
                           Overlook which) {
  std::map<std::string, std::pair<GitLayout, std::vector<const Correction*>>> by_git_dir;
  for (const HeldItem& item : items) {
    for (const HeldChange& change : item.changes) {
      if (!is_in_work_tree(workspace, change.correction)) continue;
      const GitLayout git = checkout_of(workspace, change.correction.path);
      if (git.git_dir.empty()) continue;
      by_git_dir.try_emplace(git.git_dir, git, std::vector<const Correction*>())
          .first->second.second.push_back(&change.correction);
    }
  }
  Result<> outcome;
  for (const auto& [git, corrections] : std::views::values(by_git_dir)) {
    if (Result<> marked = mark(git, corrections, which); !marked) outcome = std::move(marked);
  }
  return outcome;
}

}  // namespace cordon::quarantine
