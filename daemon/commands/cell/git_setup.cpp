#include "commands/cell/git_setup.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "base/io.h"
#include "base/path.h"
#include "commands/cell/shim_bytes.h"
#include "commands/cell/system_view.h"
#include "commands/cell/users_git.h"
#include "policy/fields.h"
#include "sandbox/proxy/shim_format.h"

namespace cordon::cell {
namespace {

constexpr const char* lfs_filter_script =
#include "lfs_filter.inc"
    ;

std::string config_text(const git_data::GitSettings& users, const std::string& own_folder) {
  git_data::GitSettings settings;
  if (::access("/etc/gitconfig", R_OK) == 0) settings.push_back({"include.path", "/etc/gitconfig"});
  settings.insert(settings.end(), users.begin(), users.end());
  settings.push_back({"core.excludesFile", own_folder + "/git/ignore"});
  // Other users are unmapped here, so git cannot tell whose a folder is.
  settings.push_back({"safe.directory", "*"});
  // The repository's other worktrees are out of sight, and must not be taken for abandoned.
  settings.push_back({"gc.worktreePruneExpire", "never"});
  // What git leaves running is killed when it ends.
  settings.insert(settings.end(), {{"gc.autoDetach", "false"}, {"maintenance.autoDetach", "false"}});
  return git_data::git_config_text(settings);
}

/// Only a git that Cordon runs may sign, so that the repositories of a test suite are left alone.
std::string served_config_text(const UsersGit& users, const std::string& own_folder) {
  git_data::GitSettings settings{{"include.path", own_folder + "/git/config"}};
  settings.insert(settings.end(), users.signing.begin(), users.signing.end());
  for (const char* key : {"gpg.program", "gpg.openpgp.program", "gpg.x509.program", "gpg.ssh.program"}) {
    if (users.signs) settings.push_back({key, join_path(own_folder + "/git/bin", proxy::shim::signer)});
  }
  return git_data::git_config_text(settings);
}

std::string global_ignore_text(const workspace::Workspace& workspace) {
  const std::string path = workspace::global_ignore_file(workspace);
  if (path.empty()) return "";
  const auto traced = workspace::trace_host_path(path, {workspace.path()});
  if (!traced) return "";
  // It may lie in the workspace, where a command could have put a symlink in its place by now.
  return git_data::read_file(traced->real, git_data::Symlinks::refuse, mib)
      .value_or(std::nullopt)
      .value_or("");
}

/// `git worktree prune` would remove the records of worktrees that it cannot see, so those are read-only. But
/// `git gc` must lock their HEAD, so a git that checks nothing out is told instead that they are where it can
/// see.
void guard_other_worktrees(const workspace::Workspace& workspace, const git_data::GitLayout& git,
                           bool checks_out, std::vector<sandbox::Guard>& guards) {
  const std::string folder = git.common_dir + "/worktrees";
  const auto records = git_data::list_worktrees(git);
  if (!records) return guards.push_back({sandbox::Guard::Kind::read_only, folder});
  bool pinned = false;
  for (const git_data::WorktreeRecord& record : *records) {
    const bool is_out_of_sight = !is_within(record.dot_git, workspace.path()) && path_exists(record.dot_git);
    if (!is_out_of_sight && !record.is_unreadable) continue;
    if (!std::exchange(pinned, true)) guards.push_back({sandbox::Guard::Kind::pinned, folder});
    if (checks_out || record.is_unreadable) {
      guards.push_back({sandbox::Guard::Kind::read_only, record.git_dir});
    } else {
      guards.push_back({.kind = sandbox::Guard::Kind::replaced,
                        .path = record.git_dir + "/gitdir",
                        .text = record.git_dir + "/HEAD\n"});
    }
  }
}

}  // namespace

std::optional<std::string> find_system_git() {
  for (const char* path :
       {"/usr/bin/git", "/usr/local/bin/git", "/bin/git", "/run/current-system/sw/bin/git"}) {
    auto real = real_path(path);
    if (real && is_system_path(*real)) return std::move(*real);
  }
  return std::nullopt;
}

std::vector<OwnFile> git_files(const workspace::Workspace& workspace, const std::string& own_folder,
                               const std::string& own_source, sandbox::View& entries) {
  const UsersGit users = copy_users_git(workspace, own_folder);
  for (const auto& [path, name] : users.stand_ins)
    entries.push_back({sandbox::Mount::Kind::read_only, path, join_path(own_source, name)});
  std::vector<OwnFile> files{
      {"git/config", config_text(users.settings, own_folder)},
      // A bare repository is only a few files, which any command can write into a folder of the workspace.
      {"git/strict", git_data::git_config_text({{"safe.bareRepository", "explicit"}})},
      {"git/bin/cordon-lfs-filter", lfs_filter_script},
      {join_path("git/bin", proxy::shim::strict_ssh), std::string(proxy_shim_bytes())},
      {join_path("git/bin", proxy::shim::signer), proxy::shim::strict_ssh, true},
      {"git/served", served_config_text(users, own_folder)},
      {"git/ignore", global_ignore_text(workspace)}};
  files.insert(files.end(), users.files.begin(), users.files.end());
  return files;
}

sandbox::View git_entries(const workspace::Workspace& workspace, settings::GitAccess access) {
  using enum sandbox::Mount::Kind;
  const auto git = workspace.git();
  if (!git || access == settings::GitAccess::hidden || is_within(git->common_dir, workspace.path()))
    return {};
  const bool in_subfolder = git->top != workspace.path();
  const bool may_write = !in_subfolder && access == settings::GitAccess::write;
  sandbox::View entries{{may_write ? writable : read_only, git->common_dir, git->common_dir}};
  if (in_subfolder) {
    entries.push_back({read_only, git->top + "/.git", git->top + "/.git"});
    // The rules above the workspace decide what git ignores and converts inside it.
    for (std::string folder = workspace.path(); folder != git->top;) {
      folder = std::string(parent_path(folder));
      for (const char* name : {".gitignore", ".gitattributes"}) {
        const std::string file = join_path(folder, name);
        if (sandbox::open_without_symlinks(file, O_PATH)) entries.push_back({read_only, file, file});
      }
    }
  }
  return entries;
}

Variables git_variables(const std::string& own_folder) {
  // The workspace is a mount of its own, and git would not look above it for the repository.
  return {{"GIT_CONFIG_SYSTEM", own_folder + "/git/config"}, {"GIT_DISCOVERY_ACROSS_FILESYSTEM", "1"}};
}

Variables trusted_git_variables(const std::string& own_folder, const std::string& search_path) {
  return {
      {"PATH", own_folder + "/git/bin:" + search_path},
      {"GIT_CONFIG_SYSTEM", own_folder + "/git/config"},
      {"GIT_CONFIG_GLOBAL", own_folder + "/git/strict"},
      // Git looks here for attributes, which select filters.
      {"XDG_CONFIG_HOME", own_folder + "/none"},
      // The real ssh reads the home folder, and a local remote runs its own hooks.
      {"GIT_SSH_COMMAND", policy::shell_quote(join_path(own_folder + "/git/bin", proxy::shim::strict_ssh))},
      {"GIT_SSH_VARIANT", "ssh"},
      {"GIT_ALLOW_PROTOCOL", "http:https:git"},
      {"GIT_PAGER", "cat"},
      {"GIT_SEQUENCE_EDITOR", ":"},
      {"GIT_EDITOR", ":"}};
}

void let_git_sign(Variables& variables, const std::string& own_folder) {
  for (const char* name : {"GIT_CONFIG_SYSTEM", "GIT_CONFIG_GLOBAL"}) {
    const auto found = variables.find(name);
    if (found != variables.end() && found->second == own_folder + "/git/config")
      found->second = own_folder + "/git/served";
  }
}

std::vector<sandbox::Guard> git_guards(const workspace::Workspace& workspace, bool git_write,
                                       bool checks_out) {
  using enum sandbox::Guard::Kind;
  const std::string dot_git = workspace.path() + "/.git";
  const auto git = workspace.git();
  std::vector<sandbox::Guard> guards;
  // A `.git` file says where the data is. Nothing needs to rewrite it.
  if (!git || git->common_dir != dot_git) guards.push_back({read_only, dot_git});
  if (!git) return guards;

  guards.push_back({git_write ? pinned : read_only, git->common_dir});
  if (git_write) {
    guards.push_back({read_only, git->common_dir + "/hooks"});
    guard_other_worktrees(workspace, *git, checks_out, guards);
  }
  return guards;
}

}  // namespace cordon::cell
