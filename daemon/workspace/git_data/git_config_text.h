#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/git_data/git_config.h"

namespace cordon::git_data {

/// The parts of a GitSetting's key.
struct GitKey {
  std::string_view section;
  std::optional<std::string_view> subsection;
  std::string_view name;
};

GitKey split_git_key(std::string_view key);

/// The text of a configuration file that has these settings, in this order.
std::string git_config_text(const std::vector<GitSetting>& settings);

}  // namespace cordon::git_data
