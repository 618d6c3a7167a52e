#include "git/worktrees/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/root/remove_tree.h"

namespace cordon::worktrees {
namespace {

/// No worktree's name starts with a dot.
std::string aside_name(std::string_view path) {
  return fmt::format(".removing-{}", base_name(path));
}

/// Git names a record after the worktree's folder, with a number where that name is taken.
bool is_named_after(std::string_view record, std::string_view path) {
  const std::string_view name = base_name(path);
  return record.starts_with(name) && record.find_first_not_of("0123456789", name.size()) == std::string::npos;
}

}  // namespace

bool is_present(const std::string& path) {
  return sandbox::open_without_symlinks(path, O_PATH) || errno != ENOENT;
}

Result<std::string> find_record(const git_data::GitLayout& git, std::string_view path) {
  const auto records = TRY(git_data::list_worktrees(git));
  const auto found = std::ranges::find(records, path, &git_data::WorktreeRecord::top);
  return found == records.end() ? "" : found->git_dir;
}

Result<> exclude_worktrees(const git_data::GitLayout& git) {
  const std::string rule = fmt::format("/{}/", worktrees_folder);
  const Fd folder = sandbox::open_without_symlinks(git.common_dir, O_PATH | O_DIRECTORY);
  ::mkdirat(folder.get(), "info", 0777);
  const Fd file =
      sandbox::open_beneath(folder.get(), "info/exclude", O_RDWR | O_CREAT | O_APPEND | O_NONBLOCK, 0666);
  if (!file) return fail_errno("cannot add {} to {}/info/exclude", rule, visible(git.common_dir));
  const std::string text = TRY(read_all(file.get(), 16 * mib));
  if (std::ranges::count(split(text, '\n'), rule, trim) > 0) return {};
  return write_all(file.get(), (text.empty() || text.ends_with('\n') ? "" : "\n") + rule + "\n");
}

Result<> set_worktree_aside(const workspace::Workspace& workspace, std::string_view path) {
  if (!is_present(std::string(path))) return {};
  const Fd folder = sandbox::open_beneath(workspace.root().fd(), worktrees_folder, O_PATH | O_DIRECTORY);
  if (!folder) return fail_errno("cannot open {}", worktrees_folder);
  TRY(workspace::remove_tree(folder.get(), aside_name(path)));
  if (::renameat(folder.get(), std::string(base_name(path)).c_str(), folder.get(),
                 aside_name(path).c_str()) != 0)
    return fail_errno("cannot remove {}", visible(path));
  return {};
}

Result<> erase_worktree(const workspace::Workspace& workspace, const git_data::GitLayout& git,
                        std::string_view path) {
  const int root = workspace.root().fd();
  const auto open_folder = [&] {
    return sandbox::open_beneath(root, worktrees_folder, O_PATH | O_DIRECTORY);
  };
  const auto records = TRY(git_data::list_worktrees(git));
  if (std::ranges::count(records, path, &git_data::WorktreeRecord::top) > 0) {
    TRY(set_worktree_aside(workspace, path));
  } else {
    // Git puts nothing there before the record names it, so a folder that is not empty is someone else's.
    ::unlinkat(open_folder().get(), std::string(base_name(path)).c_str(), AT_REMOVEDIR);
  }
  const Fd parent = sandbox::open_without_symlinks(git.common_dir + "/worktrees", O_PATH | O_DIRECTORY);
  for (const git_data::WorktreeRecord& record : records) {
    const std::string name(base_name(record.git_dir));
    const bool is_half_made = record.top.empty() && !record.is_unreadable && is_named_after(name, path);
    if (record.top == path || is_half_made) TRY(workspace::remove_tree(parent.get(), name));
  }
  if (const Fd folder = open_folder()) TRY(workspace::remove_tree(folder.get(), aside_name(path)));
  // This fails, as it should, while other worktrees remain.
  ::unlinkat(root, worktrees_folder, AT_REMOVEDIR);
  return {};
}

void unlock_branch(const git_data::GitLayout& git, std::string_view branch) {
  const std::string lock = fmt::format("{}/refs/heads/{}.lock", git.common_dir, branch);
  const Fd folder = sandbox::open_without_symlinks(std::string(parent_path(lock)), O_PATH | O_DIRECTORY);
  if (folder) ::unlinkat(folder.get(), std::string(base_name(lock)).c_str(), 0);
}

}  // namespace cordon::worktrees
