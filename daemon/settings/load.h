// Putting the settings together from their sources.

#pragma once

#include "base/error.h"
#include "settings/config_file.h"
#include "settings/settings.h"
#include "workspace/root/workspace.h"

namespace cordon::settings {

/// Each setting comes from its flag, else CORDON_<NAME>, else CODING_TOOLS_MCP_<NAME>, else config.toml.
/// `workspace` and the allowed paths come back absolute.
Result<Settings> load_settings(const Values& flags, const workspace::UserFolders& user);

/// The log format that the settings ask for, also where another setting is wrong and that is to be logged.
log::Format find_log_format(const Values& flags);

}  // namespace cordon::settings
