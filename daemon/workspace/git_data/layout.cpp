#include "workspace/git_data/layout.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/io.h"
#include "base/path.h"
#include "sandbox/root.h"
#include "workspace/git_data/config.h"

namespace cordon::git_data {
namespace {

/// Nothing unless the pointer could be read and leads to something that exists.
std::optional<std::string> real_target(const Lookup<std::string>& pointer) {
  if (!pointer || !*pointer) return std::nullopt;
  auto real = real_path(**pointer);
  return real ? std::optional(std::move(*real)) : std::nullopt;
}

/// Whether `core.worktree` points back at the work tree, as it does in a submodule's Git folder.
bool names_work_tree(const GitLayout& git) {
  const auto settings = read_repository_config(git, Symlinks::follow);
  const auto work_tree = settings ? find_setting(*settings, "core.worktree") : std::nullopt;
  return work_tree && real_path(path_from(git.git_dir, *work_tree)) == git.top;
}

Result<GitLayout> follow_git_file(const std::string& top) {
  const std::string file = top + "/.git";
  const auto git_dir = real_target(read_git_pointer(top, Symlinks::follow));
  if (!git_dir) return fail(Code::git_error, "{} does not name a Git folder that exists.", file);

  // A worktree's folder is always <common>/worktrees/<name>, so its `commondir` file need not be believed.
  const std::string_view worktrees = parent_path(*git_dir);
  // Commands can forge a folder inside the workspace, so such a one vouches for nothing above it.
  const bool forgeable = is_within(*git_dir, top) && is_within(top, parent_path(worktrees));
  if (!forgeable && base_name(worktrees) == "worktrees" && real_target(read_back_pointer(*git_dir)) == file) {
    return GitLayout{top, *git_dir, std::string(parent_path(worktrees))};
  }
  GitLayout layout{top, *git_dir, *git_dir};
  if ((is_within(*git_dir, top) && *git_dir != top) || names_work_tree(layout)) return layout;
  return fail(Code::git_error,
              "{} names {}, which does not point back at it, so Cordon leaves that folder out. If the "
              "repository is yours, run `git worktree repair` or `git config core.worktree {}`.",
              file, *git_dir, top);
}

}  // namespace

Lookup<GitLayout> find_git_layout(const std::string& workspace, const std::string& home) {
  for (std::string top = workspace; top != "/" && top != home; top = std::string(parent_path(top))) {
    const std::string dot_git = top + "/.git";
    struct stat status{};
    if (::lstat(dot_git.c_str(), &status) != 0) continue;
    // As git does, ignore a repository above the workspace that someone else owns, such as /tmp/.git.
    if (top != workspace && status.st_uid != ::geteuid()) break;
    if (S_ISDIR(status.st_mode)) {
      // As git does, skip a folder that holds no repository.
      if (::lstat((dot_git + "/HEAD").c_str(), &status) != 0 && errno == ENOENT) continue;
      return GitLayout{top, dot_git, dot_git};
    }
    if (!S_ISREG(status.st_mode)) {
      // A symlink that stays inside brings nothing new into the sandbox, and its target needs guarding.
      const std::string target = real_path(dot_git).value_or(top);
      if (target != top && is_within(target, workspace) && path_exists(target + "/HEAD")) {
        return GitLayout{top, target, target};
      }
      return fail(Code::git_error,
                  "{} leads to no Git folder inside the workspace, so Cordon does not follow it.", dot_git);
    }
    return TRY(follow_git_file(top));
  }
  return std::nullopt;
}

Lookup<GitLayout> find_nested_layout(const std::string& top, std::span<const std::string> allowed) {
  const auto follow = [&](const std::string& pointer) -> Result<std::string> {
    std::string path = normalize_path(pointer);
    if (std::ranges::any_of(allowed, [&](const std::string& folder) { return is_within(path, folder); }))
      return path;
    return fail(Code::path_outside_workspace, "the repository in {} keeps its data in {}", top, path);
  };
  GitLayout layout{.top = top, .git_dir = top + "/.git"};
  if (const auto pointer = read_git_pointer(top, Symlinks::refuse)) {
    if (!*pointer) return std::nullopt;
    layout.git_dir = TRY(follow(**pointer));
  } else if (pointer.error().code != Code::not_a_file) {
    return std::unexpected(pointer.error());
  }
  const auto head = TRY(read_file(layout.git_dir + "/HEAD", Symlinks::refuse, 8 * kib));
  if (!head) return std::nullopt;
  const auto common = TRY(read_common_pointer(layout.git_dir, Symlinks::refuse));
  layout.common_dir = TRY(follow(common.value_or(layout.git_dir)));
  return layout;
}

Result<std::vector<WorktreeRecord>> list_worktrees(const GitLayout& git) {
  std::vector<WorktreeRecord> records;
  const std::string folder = git.common_dir + "/worktrees";
  const Fd listing = sandbox::open_without_symlinks(folder, O_PATH | O_DIRECTORY);
  if (!listing && (errno == ENOENT || errno == ENOTDIR)) return records;
  if (!listing) return fail_errno("cannot open {}", folder);
  const std::vector<std::string> names = TRY(list_names(listing.get()));
  for (const std::string& name : names) {
    WorktreeRecord& record = records.emplace_back();
    record.git_dir = join_path(folder, name);
    const auto pointer = read_back_pointer(record.git_dir);
    record.is_unreadable = !pointer;
    if (!pointer || !*pointer) continue;
    record.dot_git = normalize_path(**pointer);
    record.top = base_name(record.dot_git) == ".git" ? parent_path(record.dot_git) : record.dot_git;
  }
  return records;
}

}  // namespace cordon::git_data
