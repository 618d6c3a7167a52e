#include "confinement/git_setup.h"

#include <fcntl.h>

#include <array>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "confinement/system_view.h"

namespace cordon::confinement {
namespace {

constexpr std::string_view git_config_file = "/.cordon/git/config";
constexpr std::string_view git_strict_file = "/.cordon/git/strict";
constexpr std::string_view git_ignore_file = "/.cordon/git/ignore";
constexpr std::string_view git_program_folder = "/.cordon/git/bin";

/// None of these can name a program or hold a credential.
constexpr auto carried_settings = std::to_array<std::string_view>(
    {"user.name", "user.email", "core.autocrlf", "core.eol", "core.safecrlf", "init.defaultbranch",
     "pull.rebase", "pull.ff", "push.default", "push.autosetupremote", "merge.conflictstyle"});

std::string config_entry(std::string_view key, std::string_view value) {
  std::string quoted;
  for (const char c : value) {
    if (c == '"' || c == '\\' || c == '\n') quoted += '\\';
    quoted += c == '\n' ? 'n' : c;
  }
  const size_t dot = key.find('.');
  return fmt::format("[{}]\n\t{} = \"{}\"\n", key.substr(0, dot), key.substr(dot + 1), quoted);
}

std::string config_text(const workspace::Workspace& workspace) {
  std::string text;
  if (::access("/etc/gitconfig", R_OK) == 0) text += config_entry("include.path", "/etc/gitconfig");
  for (const std::string_view key : carried_settings) {
    if (const auto value = workspace::find_setting(workspace.global_git_config(), key))
      text += config_entry(key, *value);
  }
  text += config_entry("core.excludesFile", git_ignore_file);
  // Other users are unmapped here, so git cannot tell whose a folder is.
  text += config_entry("safe.directory", "*");
  // The repository's other worktrees are out of sight, and must not be taken for abandoned.
  text += config_entry("gc.worktreePruneExpire", "never");
  return text;
}

std::string global_ignore_text(const workspace::Workspace& workspace) {
  const workspace::UserFolders& user = workspace.user();
  std::string file = workspace::find_setting(workspace.global_git_config(), "core.excludesfile")
                         .value_or(user.config + "/git/ignore");
  if (file.starts_with("~/")) file = user.home + file.substr(1);
  const auto traced = trace_host_path(file, {workspace.path()});
  if (!file.starts_with('/') || !traced) return "";
  return read_file_at(AT_FDCWD, traced->real, mib).value_or("");
}

/// `git worktree prune` would remove the records of worktrees that it cannot see.
void guard_other_worktrees(const workspace::Workspace& workspace, const workspace::GitLayout& git,
                           std::vector<sandbox::Guard>& guards) {
  const std::string folder = git.common_dir + "/worktrees";
  const Fd listing = sandbox::open_without_symlinks(folder, O_RDONLY | O_DIRECTORY);
  bool pinned = false;
  for (const std::string& name : list_names(listing.get()).value_or(std::vector<std::string>())) {
    const std::string record = join_path(folder, name);
    const std::string pointer(trim(read_file_at(AT_FDCWD, record + "/gitdir", 8 * kib).value_or("")));
    const std::string place = normalize_path(pointer.starts_with('/') ? pointer : join_path(record, pointer));
    if (is_within(place, workspace.path()) || ::access(place.c_str(), F_OK) != 0) continue;
    if (!std::exchange(pinned, true)) guards.push_back({sandbox::Guard::Kind::pinned, folder});
    guards.push_back({sandbox::Guard::Kind::read_only, record});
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

sandbox::View git_entries(const workspace::Workspace& workspace) {
  using enum sandbox::Mount::Kind;
  sandbox::View entries{
      {text, std::string(git_config_file), config_text(workspace)},
      // A bare repository is only a few files, which any command can write into a folder of the workspace.
      {text, std::string(git_strict_file), config_entry("safe.bareRepository", "explicit")},
      {text, std::string(git_ignore_file), global_ignore_text(workspace)}};
  if (const auto program = find_system_git())
    entries.push_back({symlink, join_path(git_program_folder, "git"), *program});

  const auto git = workspace.git();
  if (!git) return entries;
  const bool in_subfolder = git->top != workspace.path();
  entries.push_back({in_subfolder ? read_only : writable, git->common_dir, git->common_dir});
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

Variables git_variables() {
  // The workspace is a mount of its own, and git would not look above it for the repository.
  return {{"GIT_CONFIG_SYSTEM", std::string(git_config_file)}, {"GIT_DISCOVERY_ACROSS_FILESYSTEM", "1"}};
}

Variables trusted_git_variables(const std::string& search_path) {
  return {{"PATH", fmt::format("{}:{}", git_program_folder, search_path)},
          {"GIT_CONFIG_SYSTEM", std::string(git_config_file)},
          {"GIT_CONFIG_GLOBAL", std::string(git_strict_file)},
          // Git looks here for attributes, which select filters.
          {"XDG_CONFIG_HOME", "/.cordon/none"},
          // ssh reads the home folder, and a local remote runs its own hooks.
          {"GIT_ALLOW_PROTOCOL", "http:https:git"},
          {"GIT_PAGER", "cat"},
          {"GIT_SEQUENCE_EDITOR", ":"},
          {"GIT_EDITOR", ":"}};
}

std::vector<sandbox::Guard> git_guards(const workspace::Workspace& workspace, bool git_write) {
  using enum sandbox::Guard::Kind;
  const std::string dot_git = workspace.path() + "/.git";
  const auto git = workspace.git();
  std::vector<sandbox::Guard> guards;
  // A `.git` file says where the data is. Nothing needs to rewrite it.
  if (!git || git->common_dir != dot_git) guards.push_back({read_only, dot_git});
  if (!git) return guards;

  if (is_within(git->common_dir, workspace.path())) {
    std::string folder = workspace.path();
    for (const std::string_view name : path_components(parent_path(relative_to(git->common_dir, folder)))) {
      folder = join_path(folder, name);
      guards.push_back({pinned, folder});
    }
  }
  guards.push_back({git_write ? pinned : read_only, git->common_dir});
  if (git_write) {
    guards.push_back({read_only, git->common_dir + "/hooks"});
    guard_other_worktrees(workspace, *git, guards);
  }
  return guards;
}

}  // namespace cordon::confinement
