#include "settings/user.h"

#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <cstdlib>

#include "base/log.h"
#include "base/path.h"

namespace cordon::settings {
namespace {

/// A relative path in the variable is ignored, as the XDG specification says.
std::string folder_from(const char* variable, const std::string& fallback) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value == '/' ? normalize_path(value) : fallback;
}

bool is_owned_by(const std::string& folder, uid_t owner) {
  struct stat status{};
  return ::stat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == owner;
}

/// An owner with no home, as in a container with a mounted checkout, gets one under /var/lib/cordon.
Result<std::string> find_home_of(uid_t owner, gid_t group, const passwd* entry) {
  if (std::string current = folder_from("HOME", ""); is_owned_by(current, owner)) return current;
  if (entry != nullptr && is_owned_by(entry->pw_dir, owner)) return entry->pw_dir;
  std::string home = fmt::format("/var/lib/cordon/{}", owner);
  if (::mkdir("/var/lib/cordon", 0755) == 0) ::chmod("/var/lib/cordon", 0755);
  if ((::mkdir(home.c_str(), 0700) != 0 && errno != EEXIST) || ::lchown(home.c_str(), owner, group) != 0) {
    return fail_errno("user {} owns the workspace and has no home folder. Cannot create {}", owner, home);
  }
  return home;
}

}  // namespace

Result<workspace::UserFolders> find_user_folders() {
  std::string home = folder_from("HOME", "");
  if (const passwd* entry = home.empty() ? ::getpwuid(::geteuid()) : nullptr) home = entry->pw_dir;
  if (!home.starts_with('/') || home == "/") {
    return fail(Code::invalid_argument, "Cannot find your home folder. Set HOME to a folder of your own.");
  }
  return workspace::UserFolders{.home = home,
                                .config = folder_from("XDG_CONFIG_HOME", home + "/.config"),
                                .state = folder_from("XDG_STATE_HOME", home + "/.local/state"),
                                .cache = folder_from("XDG_CACHE_HOME", home + "/.cache")};
}

Result<> become_workspace_owner(const std::string& workspace) {
  struct stat status{};
  if (::stat(workspace.c_str(), &status) != 0) return fail_errno("cannot use the workspace {}", workspace);
  if (::geteuid() != 0 || status.st_uid == 0) return {};

  const uid_t owner = status.st_uid;
  const passwd* entry = ::getpwuid(owner);
  // Never root's group, which may read what the owner cannot.
  const gid_t group = entry != nullptr ? entry->pw_gid : status.st_gid != 0 ? status.st_gid : owner;
  const std::string name = entry != nullptr ? entry->pw_name : std::to_string(owner);
  const std::string home = TRY(find_home_of(owner, group, entry));

  const int grouped = entry != nullptr ? ::initgroups(name.c_str(), group) : ::setgroups(0, nullptr);
  // Changing user clears the dumpable flag, and with it this process's access to its own /proc entry.
  if (grouped != 0 || ::setresgid(group, group, group) != 0 || ::setresuid(owner, owner, owner) != 0 ||
      ::prctl(PR_SET_DUMPABLE, 1) != 0) {
    return fail_errno("cannot become user {}, who owns the workspace", name);
  }
  ::setenv("HOME", home.c_str(), 1);
  ::setenv("USER", name.c_str(), 1);
  ::setenv("LOGNAME", name.c_str(), 1);
  for (const char* variable : {"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"}) {
    if (std::getenv(variable) == nullptr || is_owned_by(folder_from(variable, ""), owner)) continue;
    log::warning("{} is ignored, since it does not belong to {}, who owns the workspace", variable, name);
    ::unsetenv(variable);
  }
  return {};
}

}  // namespace cordon::settings
