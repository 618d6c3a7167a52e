#include "workspace/root/sandbox_worktrees.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/root/remove_tree.h"

namespace cordon::workspace {
namespace {

std::string link_target_of(std::string_view record) {
  return join_path(sandbox_worktrees_path, base_name(record));
}

bool was_moved(const std::string& record) {
  std::array<char, PATH_MAX> target{};
  return ::readlink((record + "/gitdir").c_str(), target.data(), target.size() - 1) > 0 &&
         link_target_of(record) == target.data();
}

}  // namespace

std::string sandbox_worktrees_folder(const Workspace& workspace) {
  return workspace.state_folder() + "/worktrees-in-sandbox";
}

Result<> move_record_into_sandbox(const Workspace& workspace, const git_data::WorktreeRecord& record) {
  const std::string path = join_path(sandbox_worktrees_folder(workspace), base_name(record.git_dir));
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file) return fail_errno("cannot write {}", path);
  TRY(write_all(file.get(), record.dot_git + "\n"));
  const Fd folder = sandbox::open_without_symlinks(record.git_dir, O_PATH | O_DIRECTORY);
  if (!folder || ::symlinkat(link_target_of(record.git_dir).c_str(), folder.get(), "gitdir.lock") != 0 ||
      ::renameat(folder.get(), "gitdir.lock", folder.get(), "gitdir") != 0) {
    return fail_errno("cannot replace {}/gitdir", record.git_dir);
  }
  return {};
}

void lock_sandbox_worktrees(const Workspace& workspace, bool is_locked) {
  constexpr std::string_view reason = "It is in Cordon's sandbox.\n";
  const Fd all(::open(sandbox_worktrees_folder(workspace).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  for (const std::string& name : list_names(all.get()).value_or(std::vector<std::string>())) {
    const std::string record = fmt::format("{}/worktrees/{}", workspace.git_or_default().common_dir, name);
    const Fd folder = sandbox::open_without_symlinks(record, O_PATH | O_DIRECTORY);
    if (!folder || !was_moved(record)) continue;
    if (is_locked) {
      if (const Fd lock = sandbox::open_beneath(folder.get(), "locked", O_WRONLY | O_CREAT | O_EXCL, 0644))
        std::ignore = write_all(lock.get(), reason);
    } else if (git_data::read_file(record + "/locked", git_data::Symlinks::refuse).value_or(std::nullopt) ==
               reason) {
      ::unlinkat(folder.get(), "locked", 0);
    }
  }
}

Result<> remove_sandbox_worktree(const Workspace& workspace, const git_data::WorktreeRecord& record) {
  if (!was_moved(record.git_dir)) return {};
  const std::string name(base_name(record.git_dir));
  const Fd records =
      sandbox::open_without_symlinks(std::string(parent_path(record.git_dir)), O_PATH | O_DIRECTORY);
  TRY(remove_tree(records.get(), name));
  ::unlink(join_path(sandbox_worktrees_folder(workspace), name).c_str());
  return {};
}

std::optional<git_data::GitLayout> find_sandbox_worktree(const Workspace& workspace,
                                                         std::string_view folder) {
  const auto own = workspace.git();
  const Fd all(::open(sandbox_worktrees_folder(workspace).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!own || !all) return std::nullopt;
  for (const std::string& name : list_names(all.get()).value_or(std::vector<std::string>())) {
    const std::string dot_git = read_file_at(all.get(), name, PATH_MAX).value_or("");
    const std::string top(parent_path(trim(dot_git)));
    const std::string record = fmt::format("{}/worktrees/{}", own->common_dir, name);
    if (top.size() > 1 && is_within(folder, top) && was_moved(record))
      return git_data::GitLayout{top, record, own->common_dir};
  }
  return std::nullopt;
}

}  // namespace cordon::workspace
