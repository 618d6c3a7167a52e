#include "policy/permission.h"

#include <algorithm>
#include <array>

namespace cordon::policy {
namespace {

// In the order of the enums.
constexpr auto permission_names = std::to_array<std::string_view>(
    {"network", "host_network", "git_write", "secret_files", "protected_path", "filesystem_escape",
     "shell_expansion", "inline_script", "sensitive_env", "destructive_command"});
constexpr auto mode_names = std::to_array<std::string_view>({"safe", "trusted", "dangerous"});

template <class Enum, size_t Count>
std::optional<Enum> find_name(const std::array<std::string_view, Count>& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string_view name_of(Permission permission) {
  return permission_names.at(static_cast<size_t>(permission));
}

std::string_view name_of(Mode mode) {
  return mode_names.at(static_cast<size_t>(mode));
}

std::optional<Permission> parse_permission(std::string_view name) {
  return find_name<Permission>(permission_names, name);
}

std::optional<Mode> parse_mode(std::string_view name) {
  return find_name<Mode>(mode_names, name);
}

}  // namespace cordon::policy
