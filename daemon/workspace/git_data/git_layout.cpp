#include "workspace/git_data/git_layout.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/git_data/git_config.h"

namespace cordon::git_data {
namespace {

/// The real path that a one-line pointer file names after `prefix`. A relative one starts beside the file.
std::optional<std::string> read_pointer(const std::string& file, std::string_view prefix = "") {
  const auto text = read_file_at(AT_FDCWD, file, 8 * kib);
  if (!text || !text->starts_with(prefix)) return std::nullopt;
  const std::string_view target = trim(std::string_view(*text).substr(prefix.size()));
  auto real = real_path(target.starts_with('/') ? std::string(target) : join_path(parent_path(file), target));
  return real ? std::optional(std::move(*real)) : std::nullopt;
}

bool names_work_tree(const std::string& git_dir, const std::string& top) {
  const auto text = read_file_at(AT_FDCWD, git_dir + "/config", mib);
  const auto settings = text ? parse_git_config(*text) : std::nullopt;
  const auto work_tree = settings ? find_setting(*settings, "core.worktree") : std::nullopt;
  if (!work_tree) return false;
  const auto real = real_path(work_tree->starts_with('/') ? *work_tree : join_path(git_dir, *work_tree));
  return real && *real == top;
}

Result<GitLayout> follow_git_file(const std::string& top) {
  const std::string file = top + "/.git";
  const auto git_dir = read_pointer(file, "gitdir:");
  if (!git_dir) return fail(Code::git_error, "{} does not name a Git folder that exists.", file);

  // A worktree's folder is always <common>/worktrees/<name>, so its `commondir` file need not be believed.
  const std::string_view worktrees = parent_path(*git_dir);
  // Commands can forge a folder inside the workspace, so such a one vouches for nothing above it.
  const bool forgeable = is_within(*git_dir, top) && is_within(top, parent_path(worktrees));
  if (!forgeable && base_name(worktrees) == "worktrees" && read_pointer(*git_dir + "/gitdir") == file) {
    return GitLayout{top, *git_dir, std::string(parent_path(worktrees))};
  }
  if (names_work_tree(*git_dir, top) || (is_within(*git_dir, top) && *git_dir != top)) {
    return GitLayout{top, *git_dir, *git_dir};
  }
  return fail(Code::git_error,
              "{} names {}, which does not point back at it, so Cordon leaves that folder out. If the "
              "repository is yours, run `git worktree repair` or `git config core.worktree {}`.",
              file, *git_dir, top);
}

}  // namespace

Result<std::optional<GitLayout>> find_git_layout(const std::string& workspace, const std::string& home) {
  for (std::string top = workspace; top != "/" && top != home; top = std::string(parent_path(top))) {
    const std::string dot_git = top + "/.git";
    struct stat status{};
    if (::lstat(dot_git.c_str(), &status) != 0) continue;
    // As git does, ignore a repository above the workspace that someone else owns, such as /tmp/.git.
    if (top != workspace && status.st_uid != ::geteuid()) break;
    if (S_ISDIR(status.st_mode)) {
      // As git does, pass a folder that holds no repository.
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

}  // namespace cordon::git_data
