// The text of a Git configuration file: parsing it, writing it, and looking up its settings. Nothing here
// touches the disk.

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

/// In the order of the file. A key may repeat.
using GitSettings = std::vector<GitSetting>;

/// The parts of a GitSetting's key.
struct GitKey {
  std::string_view section;
  std::optional<std::string_view> subsection;
  std::string_view name;
};

GitKey split_git_key(std::string_view key);

/// Parses as git does, without following includes. Gives nothing for text that git would refuse.
std::optional<GitSettings> parse_git_config(std::string_view text);

/// The text of a configuration file that has these settings, in this order.
std::string git_config_text(const GitSettings& settings);

/// The last value of `key`, which is the one that git uses.
std::optional<std::string> find_setting(const GitSettings& settings, std::string_view key);

/// The same as a boolean: "true", "yes", "on" and any number but 0 are true.
std::optional<bool> find_flag(const GitSettings& settings, std::string_view key);

}  // namespace cordon::git_data
