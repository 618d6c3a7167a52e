// Which services are installed, which is known from their unit files alone, and how each is doing.

#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "setup/service/manager.h"
#include "setup/service/units.h"
#include "workspace/root/workspace.h"

namespace cordon::service {

/// The name of the token that installing makes.
inline constexpr std::string_view token_name = "service";

/// Where the user's own units go.
std::string unit_folder(const workspace::UserFolders& user);

/// The installation in one socket unit. Nothing if there is no such file, or Cordon did not write it.
Result<std::optional<Installation>> read_installation(const std::string& socket_file);

struct Installed {
  /// Sorted by workspace.
  std::vector<Installation> services;
  /// One message for each unit that could not be read.
  std::vector<std::string> problems;
};

Installed find_installed(const workspace::UserFolders& user);

/// The files that make up an installation, whether or not they exist.
struct ServiceFiles {
  ServiceFiles(const workspace::UserFolders& user, const Installation& installation);

  std::string service;
  std::string socket;
  std::string environment;
  /// The symlink that `systemctl enable` makes.
  std::string enabled;
};

struct Activity {
  /// "running", "starting", "listening" (the next connection starts it), "failed", "stopped" or "unknown".
  std::string_view state = "unknown";
  /// The daemon's, or 0.
  pid_t pid = 0;
  /// Whether it comes up at login.
  bool enabled = false;

  bool is_up() const { return state == "running" || state == "starting" || state == "listening"; }
};

Result<Activity> find_activity(const Manager& manager, const Installation& installation);

/// Whether the token that installing made is still active. Creates nothing.
Result<bool> has_token(const Installation& installation);

struct Status {
  Activity activity;
  bool has_token = false;
  /// What keeps it from working, each with its remedy.
  std::vector<std::string> problems;
};

Status find_status(const Installation& installation);

}  // namespace cordon::service
