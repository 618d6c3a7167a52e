#pragma once

#include <optional>
#include <set>
#include <string_view>

namespace cordon::policy {

enum class Permission {
  network,
  host_network,
  git_write,
  secret_files,
  protected_path,
  filesystem_escape,
  shell_expansion,
  inline_script,
  sensitive_env,
  destructive_command,
};

using Permissions = std::set<Permission>;

/// Decides which permissions a command has without asking, and nothing else.
enum class Mode { safe, trusted, dangerous };

std::string_view name_of(Permission permission);
std::string_view name_of(Mode mode);
std::optional<Permission> parse_permission(std::string_view name);
std::optional<Mode> parse_mode(std::string_view name);

}  // namespace cordon::policy
