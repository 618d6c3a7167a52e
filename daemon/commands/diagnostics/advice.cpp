#include "commands/diagnostics/advice.h"

#include "base/path.h"
#include "policy/path_classes.h"

namespace cordon::commands::advice {
namespace {

using policy::Permission;

bool is_confined(const Ending& ending) {
  return ending.bounds.confined;
}

template <Permission... Any>
bool lacks(const Ending& ending) {
  return is_confined(ending) && (!ending.permissions.contains(Any) && ...);
}

/// "" for a path outside the workspace.
std::string_view inside(const Ending& ending, const std::string& path) {
  return is_within(path, ending.bounds.workspace) ? relative_to(path, ending.bounds.workspace) : "";
}

bool is_in_git(const std::string& path) {
  return (path + "/").contains("/.git/");
}

/// Git quotes the ref as well as the file that it could not write.
bool is_git_ref(std::string_view path) {
  return path.ends_with("HEAD") || path.starts_with("refs/");
}

bool is_protected(const Ending& ending, const std::string& path) {
  const std::string_view relative = inside(ending, path);
  return !relative.empty() &&
         (policy::is_protected_file(relative) || policy::holds_protected_files(relative));
}

/// For a path that is not itself guarded.
template <Permission Lifts>
bool is_near_guard(const Ending& ending, const std::string& path) {
  const std::string_view relative = inside(ending, path);
  return !relative.empty() && !is_protected(ending, path) &&
         policy::secrecy_of(relative) == policy::Secrecy::none &&
         ending.bounds.guards_near(path).contains(Lifts);
}

}  // namespace

constexpr Advice foreign_job{"JOB_NOT_FOUND", "warning",
                             [](const Ending& ending) { return !ending.other_commands.empty(); },
                             "Each command is a new shell with no jobs. To end an earlier one, kill it by "
                             "its pid, or call kill_command "
                             "with its command_id. Alive now: {others}."};

constexpr Advice missing_program{"EXECUTABLE_NOT_FOUND", "error",
                                 [](const Ending& /*ending*/) { return true; },
                                 "Check the name. If the program is installed outside the system's folders "
                                 "and the toolchains that check_exec_environment lists, commands cannot see "
                                 "it until the operator adds its folder with --allow-read."};

constexpr Advice read_only_hooks{
    "GIT_HOOKS_READ_ONLY",
    "error",
    is_confined,
    "Git's hooks run outside the sandbox, so no command may change them, and no permission allows it. Leave "
    "this step to the user. If a package's install script does it, skip that with --ignore-scripts.",
    std::nullopt,
    [](const Ending& /*ending*/, const std::string& path) {
      // Samples are in the way only when a whole repository is deleted, which git_write allows.
      return ((path + "/").contains("/.git/hooks/") && !path.ends_with(".sample")) ||
             path.contains("/.husky/_/");
    }};

constexpr Advice read_only_git{
    "GIT_READ_ONLY",
    "error",
    lacks<Permission::git_write>,
    "Only git can write to .git, and in safe mode only a git that stands in the command line with its usual "
    "options. For anything else, repeat the call with git_write in `permissions`. If Cordon was started with "
    "Git's data read-only, leave them to the user.",
    Permission::git_write,
    [](const Ending& ending, const std::string& path) {
      return is_in_git(path) && !read_only_hooks.concerns(ending, path);
    }};

constexpr Advice protected_file{"PROTECTED_FILE",
                                "error",
                                lacks<Permission::protected_path>,
                                "Editors and agent clients run what this file says, so it is read-only. "
                                "Changing it needs protected_path.",
                                Permission::protected_path,
                                is_protected};

constexpr Advice secret_file{
    "SECRET_FILE",
    "error",
    lacks<Permission::secret_files>,
    "This file counts as secret, so commands cannot open it. Do without it, or ask for secret_files.",
    Permission::secret_files,
    [](const Ending& ending, const std::string& path) {
      const std::string_view relative = inside(ending, path);
      return !relative.empty() && ending.bounds.is_readable(path) &&
             (policy::secrecy_of(relative) != policy::Secrecy::none || policy::holds_secret_files(relative));
    }};

constexpr Advice holds_protected_file{
    "PROTECTED_FILE",
    "error",
    lacks<Permission::protected_path>,
    "A protected file here, one that editors or agent clients run, cannot be replaced or removed. "
    "That needs protected_path.",
    Permission::protected_path,
    is_near_guard<Permission::protected_path>};

constexpr Advice holds_secret_file{
    "SECRET_FILE",
    "error",
    lacks<Permission::secret_files>,
    "A secret file here cannot be replaced or removed. That needs secret_files.",
    Permission::secret_files,
    is_near_guard<Permission::secret_files>};

constexpr Advice holds_repository{
    "GIT_READ_ONLY",
    "error",
    lacks<Permission::git_write>,
    "This folder holds Git's data, so removing it needs git_write in `permissions`.",
    Permission::git_write,
    is_near_guard<Permission::git_write>};

constexpr Advice stale_checkout{
    "GIT_FILE_NOT_UPDATED", "warning", is_confined,
    "Git could not replace this guarded file, and may have gone on without it. If `git status` now lists the "
    "file, do not commit it, and do not repeat the command: run `git restore FILE` (or `rm FILE`, if it is "
    "untracked) with the permission that is named above."};

constexpr Advice hidden_git{
    "GIT_HIDDEN", "error",
    [](const Ending& ending) { return is_confined(ending) && ending.bounds.hides_git; },
    "Cordon was started with --git hidden, so commands see no repository, and no permission changes that. "
    "Work without git."};

// Without a mount namespace, what is outside can be named but not written.
constexpr Advice closed_path{
    "PATH_READ_ONLY",
    "error",
    [](const Ending& ending) { return is_confined(ending) && !ending.bounds.own_network; },
    "Outside the workspace, commands can write only $HOME and $TMPDIR, which in the landlock tier is not "
    "/tmp. Use one of those. Writing here needs filesystem_escape, approved as writable.",
    Permission::filesystem_escape,
    [](const Ending& ending, const std::string& path) {
      const std::string folder(parent_path(path));
      return !ending.bounds.is_readable(path) && ending.bounds.is_hidden(folder) &&
             ending.bounds.is_writable(folder);
    }};

constexpr Advice read_only_workspace{
    "WORKSPACE_READ_ONLY",
    "error",
    is_confined,
    "Commands cannot write here: Git runs programs from this place, the file is a hard link to one outside, "
    "or Cordon was started with "
    "--read-only-workspace. Try apply_patch for an edit, and send other output to $TMPDIR.",
    std::nullopt,
    [](const Ending& ending, const std::string& path) {
      return !inside(ending, path).empty() && !is_in_git(path) && !is_protected(ending, path) &&
             !read_only_hooks.concerns(ending, path) && !is_git_ref(inside(ending, path));
    }};

constexpr Advice read_only_path{"PATH_READ_ONLY",
                                "error",
                                is_confined,
                                "Outside the workspace, commands can write only $HOME and $TMPDIR. Install "
                                "into the project or one of those (a virtual environment, --user, --prefix). "
                                "Writing here needs filesystem_escape, approved as writable.",
                                Permission::filesystem_escape,
                                [](const Ending& ending, const std::string& path) {
                                  return inside(ending, path).empty() && !is_in_git(path);
                                }};

constexpr Advice hidden_path{"PATH_HIDDEN",
                             "error",
                             [](const Ending& ending) { return is_confined(ending) && ending.failed; },
                             "This path exists, but outside what commands can see. Do without it, or ask for "
                             "filesystem_escape. The operator can add it for good with --allow-read.",
                             Permission::filesystem_escape,
                             [](const Ending& ending, const std::string& path) {
                               return inside(ending, path).empty() && ending.bounds.is_hidden(path) &&
                                      !ending.bounds.path_to_ask_for(path).empty();
                             }};

constexpr Advice no_network{
    "NETWORK_DENIED", "error", lacks<Permission::network, Permission::host_network>,
    "This command had no network beyond the sandbox's own localhost. Work offline, or ask for network.",
    Permission::network};

constexpr Advice proxy_ignored{
    "PROXY_NOT_USED", "error",
    [](const Ending& ending) {
      return ending.bounds.own_network && lacks<Permission::host_network>(ending) &&
             !lacks<Permission::network>(ending);
    },
    "This program ignores the proxy in $HTTPS_PROXY and $ALL_PROXY, so it reaches only allowed names, on the "
    "ports 22, 80 and 443. Point it at the proxy, or ask for host_network.",
    Permission::host_network};

constexpr Advice no_login{
    "CREDENTIAL_MISSING", "error", is_confined,
    "Commands have none of the user's logins, so do not look for one or log in. Ask the user to run `cordon "
    "credentials add` for this host; `cordon doctor` shows them how. It then works with no setting."};

constexpr Advice no_privileges{
    "PRIVILEGES_DENIED", "error", is_confined,
    "Commands cannot gain privileges or change the system, and no permission allows it. Do without sudo, "
    "install into the project or $HOME, or ask the user to run this step."};

constexpr Advice no_docker{
    "DOCKER_UNAVAILABLE", "error", is_confined,
    "Commands cannot reach Docker's socket, since it gives control of the whole machine. Ask the user to run "
    "this step. The user can bring a container's port in with `cordon forward PORT`."};

constexpr Advice browser_sandbox{
    "BROWSER_SANDBOX", "error", is_confined,
    "Chromium cannot build its own sandbox inside this one. Start it with --no-sandbox (Puppeteer: args; "
    "Playwright: chromiumSandbox false). It stays confined."};

constexpr Advice foreign_program{
    "FOREIGN_ABI", "error", is_confined,
    "The sandbox ends a program that makes 32-bit system calls, and no permission allows them. Build or "
    "fetch the 64-bit one, or run it under an emulator such as qemu-user."};

constexpr Advice setid_mode{
    "SETID_MODE_DENIED", "error",
    [](const Ending& ending) { return is_confined(ending) && ending.bounds.as_root; },
    "Root's commands cannot give a file the setuid or setgid bit, and on some systems not a folder either. "
    "Clear the bit in the same step (chmod g-s,u+w or chmod 00755), or copy with cp -r or "
    "--no-preserve=mode. No permission allows it."};

constexpr Advice git_filter{"GIT_FILTER_FAILED", "error", is_confined,
                            "These files need a Git filter, and the filters in the user's global "
                            "configuration are not carried into the sandbox. Leave these files to the user. "
                            "Do not switch the filter off: Git would store the wrong bytes."};

}  // namespace cordon::commands::advice
