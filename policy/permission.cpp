#include "policy/permission.h"

#include <algorithm>
#include <array>

namespace cordon::policy {
namespace {

struct PermissionRow {
  Permission permission;
  std::string_view name;
  /// The strictest mode that gives it unasked.
  std::optional<Mode> free_from;
  std::string_view meaning;
};

constexpr auto permission_rows = std::to_array<PermissionRow>({
    {Permission::network, "network", Mode::trusted, "connect to other machines"},
    {Permission::host_network, "host_network", Mode::dangerous,
     "use this machine's own network, with its local services"},
    {Permission::git_write, "git_write", Mode::trusted, "change the repository's .git"},
    {Permission::secret_files, "secret_files", Mode::trusted,
     "read, change or delete the workspace's secret files"},
    {Permission::protected_path, "protected_path", Mode::dangerous,
     "change or delete files that editors and agent clients run unasked"},
    {Permission::filesystem_escape, "filesystem_escape", std::nullopt,
     "reach one path outside the workspace"},
    {Permission::shell_expansion, "shell_expansion", Mode::trusted,
     "run commands that are worked out as it runs"},
    {Permission::inline_script, "inline_script", Mode::trusted, "run code that is not in a file"},
    {Permission::sensitive_env, "sensitive_env", Mode::trusted, "set variables that make programs load code"},
    {Permission::destructive_command, "destructive_command", Mode::dangerous,
     "delete or overwrite work in bulk"},
    {Permission::package_registries, "package_registries", Mode::trusted,
     "download from package registries and your mirrors of them"},
    {Permission::remote_write, "remote_write", Mode::dangerous, "change things elsewhere with your logins"},
});

// In the order of the enum.
constexpr auto mode_names = std::to_array<std::string_view>({"safe", "trusted", "dangerous"});

const PermissionRow& row_of(Permission permission) {
  return *std::ranges::find(permission_rows, permission, &PermissionRow::permission);
}

}  // namespace

Permissions permissions_of(Mode mode) {
  Permissions permissions;
  for (const PermissionRow& row : permission_rows) {
    if (row.free_from && *row.free_from <= mode) permissions.insert(row.permission);
  }
  return permissions;
}

std::string_view meaning_of(Permission permission) {
  return row_of(permission).meaning;
}

std::vector<std::string_view> permission_names() {
  std::vector<std::string_view> names(permission_rows.size());
  std::ranges::transform(permission_rows, names.begin(), &PermissionRow::name);
  return names;
}

std::string_view name_of(Permission permission) {
  return row_of(permission).name;
}

std::string_view name_of(Mode mode) {
  return mode_names.at(static_cast<size_t>(mode));
}

std::optional<Permission> parse_permission(std::string_view name) {
  const auto found = std::ranges::find(permission_rows, name, &PermissionRow::name);
  if (found == permission_rows.end()) return std::nullopt;
  return found->permission;
}

}  // namespace cordon::policy
