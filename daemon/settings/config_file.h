// Reading config.toml.

#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/error.h"

namespace cordon::settings {

/// Values as text, by the setting's name. A list has one for each item.
using Values = std::map<std::string, std::vector<std::string>, std::less<>>;

/// The settings that config.toml has for a workspace: those at the top, replaced by those in its table
/// `[workspaces."<path>"]`. A path may start with "~/". An unknown key anywhere is an error.
Result<Values> read_config_file(const std::string& file, const std::string& workspace,
                                const std::string& home);

}  // namespace cordon::settings
