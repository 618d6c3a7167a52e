#include "git/worktrees/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "git/worktrees/records.h"
#include "git/worktrees/remove_tree.h"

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

std::string find_record(const git_data::GitLayout& git, std::string_view path) {
  const std::vector<Record> records = list_records(git);
  const auto found = std::ranges::find(records, path, &Record::top);
  return found == records.end() ? "" : git.common_dir + "/worktrees/" + found->name;
}

std::string current_branch(const std::string& record) {
  constexpr std::string_view prefix = "ref: refs/heads/";
  const Fd file = sandbox::open_without_symlinks(record + "/HEAD", O_RDONLY | O_NONBLOCK);
  const std::string head = read_all(file.get(), 4 * kib).value_or("");
  // With reftable, the file holds only a placeholder.
  if (!head.starts_with(prefix) || head.contains("/.invalid")) return "";
  return std::string(trim(head.c_str() + prefix.size()));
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
  TRY(remove_tree(folder.get(), aside_name(path)));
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
  if (!find_record(git, path).empty()) {
    TRY(set_worktree_aside(workspace, path));
  } else {
    // Git puts nothing there before the record names it, so a folder that is not empty is someone else's.
    ::unlinkat(open_folder().get(), std::string(base_name(path)).c_str(), AT_REMOVEDIR);
  }
  const Fd records = sandbox::open_without_symlinks(git.common_dir + "/worktrees", O_PATH | O_DIRECTORY);
  for (const Record& record : list_records(git)) {
    if (record.top == path || (record.top.empty() && is_named_after(record.name, path)))
      TRY(remove_tree(records.get(), record.name));
  }
  if (const Fd folder = open_folder()) TRY(remove_tree(folder.get(), aside_name(path)));
  // It fails unless that was the last.
  ::unlinkat(root, worktrees_folder, AT_REMOVEDIR);
  return {};
}

void unlock_branch(const git_data::GitLayout& git, std::string_view branch) {
  const std::string lock = fmt::format("{}/refs/heads/{}.lock", git.common_dir, branch);
  const Fd folder = sandbox::open_without_symlinks(std::string(parent_path(lock)), O_PATH | O_DIRECTORY);
  if (folder) ::unlinkat(folder.get(), std::string(base_name(lock)).c_str(), 0);
}

}  // namespace cordon::worktrees
