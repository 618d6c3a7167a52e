// The table of clients that `cordon launch` knows: their programs, files and variables.

#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "setup/clients/clients.h"
#include "setup/launch/logins.h"

namespace cordon::launch {

/// One of the user's files of settings. Paths are from the client's folder.
struct SettingsFile {
  std::string_view name;
  /// JSON of what must be set in the sandbox: its own sandbox cannot be nested, and nothing but the model is
  /// in reach.
  std::string_view imposed = "{}";
  /// If there are any, the only settings to bring, since the others are its record of work elsewhere.
  std::string_view wanted;
  /// Where it lies, if not in the client's folder.
  setup::ConfigPath elsewhere;
};

/// Lists are separated by spaces.
struct Profile {
  /// As in setup::Client.
  std::string_view name;
  std::string_view program;
  /// Its `user` ends with a slash.
  setup::ConfigPath folder;
  /// The first is the one that Login::settings are for.
  std::vector<SettingsFile> settings;
  /// What else is brought from its folder, as it is.
  std::string_view copied;
  /// The project's files that `cordon install` may have written, or that may turn its own sandbox on.
  std::string_view project_files;
  /// The starts of the names of the variables that it gets from the user's.
  std::string_view passed;
  /// NAME=VALUE.
  std::string_view variables;
  /// It keeps its commands from reading Git's system settings, where Cordon puts the user's.
  bool drops_system_git_settings = false;
  /// After Ctrl-Z it waits for SIGCONT, even where there is no job control to stop it.
  bool waits_to_be_resumed = true;
  Result<std::vector<Login>> (*find_logins)(const UsersClient&);
};

std::span<const Profile> all_profiles();

const setup::ConfigFormat& format_of(std::string_view file);

}  // namespace cordon::launch
