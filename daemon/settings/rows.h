// What the rows of the table of settings are built from: the common `apply` functions, and the table's parts.

#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "settings/table.h"

namespace cordon::settings {

template <auto Member>
Result<> set_text(Settings& settings, const std::string& value) {
  if (value.empty()) return fail(Code::invalid_argument, "must not be empty");
  settings.*Member = value;
  return {};
}

template <auto Member>
Result<> set_toggle(Settings& settings, const std::string& value) {
  settings.*Member = value == "true";
  return {};
}

template <auto Member>
Result<> add_text(Settings& settings, const std::string& value) {
  (settings.*Member).push_back(value);
  return {};
}

/// `names` are in the order of the enum.
template <class Enum>
Result<> set_choice(Enum& field, const std::string& value, const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, to_lower(value));
  if (found == names.end()) {
    return fail(Code::invalid_argument, "must be one of {}, not \"{}\"", join(names, ", "), excerpt(value));
  }
  field = static_cast<Enum>(found - names.begin());
  return {};
}

template <class Enum, size_t Count>
Result<> set_choice(Enum& field, const std::string& value, const std::array<std::string_view, Count>& names) {
  return set_choice(field, value, std::vector<std::string>(names.begin(), names.end()));
}

/// A file's text, without a byte order mark or white space at either end. The error's message goes after a
/// setting's name.
Result<std::string> read_secret_file(const std::string& path);

/// The rows of settings_table() that concern OAuth, and those that concern toolsets.
std::span<const Setting> oauth_settings_table();
std::span<const Setting> toolset_settings_table();

}  // namespace cordon::settings
