#pragma once

#include <optional>
#include <string>
#include <vector>

#include "setup/service/units.h"
#include "workspace/root/workspace.h"

// The installed services are known from their unit files alone.
namespace cordon::service {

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

}  // namespace cordon::service
