#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::git_data {

struct GitSetting {
  /// "section.name" or "section.subsection.name". The section and the name are in lower case.
  std::string key;
  /// A name with no "=" has the value "true".
  std::string value;

  bool operator==(const GitSetting&) const = default;
};

/// Reads the text of a Git configuration file as git does, without following includes.
/// Gives nothing for a file that git would refuse.
std::optional<std::vector<GitSetting>> parse_git_config(std::string_view text);

/// The last value of `key`.
std::optional<std::string> find_setting(const std::vector<GitSetting>& settings, std::string_view key);

/// The user's global settings, with `include.path` and the `includeIf "gitdir:"` that match `git_dir`.
/// `git_dir` may be empty.
std::vector<GitSetting> read_global_git_config(const std::string& home, const std::string& config_home,
                                               const std::string& git_dir);

}  // namespace cordon::git_data
