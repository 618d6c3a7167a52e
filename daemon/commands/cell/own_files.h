#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "sandbox/launch.h"
#include "settings/settings.h"

// Keeps the files that the daemon itself relies on out of the reach of commands.
namespace cordon::cell {

/// The files that the settings name, as they spell them.
struct SettingsFiles {
  /// Commands must not read these. The configuration file can hold a token or a password.
  std::vector<std::string> secret;
  /// Commands must not change these.
  std::vector<std::string> all;
};

SettingsFiles settings_files(const settings::Settings& settings);

/// Refuses the grant of a real path that opens one of the files. Whoever approves a folder seldom thinks of
/// them, and with the token or the password an agent could answer its own prompts.
Result<> check_grant_spares(const SettingsFiles& files, const std::string& path, bool writable);

/// Those of `paths` that the view shows, with their symlinks resolved.
std::vector<std::string> find_shown(const sandbox::View& view, const std::vector<std::string>& paths);

/// Refuses a configuration, token, certificate or key file that lies in, or is reached through, `writable`.
Result<> check_own_files_are_not_writable(const settings::Settings& settings,
                                          const std::vector<std::string>& writable);

/// Refuses a token or key file that commands could read.
Result<> check_own_secrets_are_not_shown(const settings::Settings& settings, const sandbox::View& view);

}  // namespace cordon::cell
