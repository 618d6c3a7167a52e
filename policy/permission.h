// The permissions that a command can be granted, and which of them each mode gives without asking.

#pragma once

#include <optional>
#include <set>
#include <string_view>
#include <vector>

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
  package_registries,
  remote_write,
};

using Permissions = std::set<Permission>;

/// Decides which permissions a command has without asking, and nothing else.
enum class Mode { safe, trusted, dangerous };

/// What a mode gives every command. Safe mode's `git_write` depends on the line, so it is not among them.
Permissions permissions_of(Mode mode);

/// What a permission lets a command do, for the person who is asked.
std::string_view meaning_of(Permission permission);

std::vector<std::string_view> permission_names();
std::string_view name_of(Permission permission);
std::string_view name_of(Mode mode);
std::optional<Permission> parse_permission(std::string_view name);

}  // namespace cordon::policy
