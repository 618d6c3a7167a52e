#include "setup/service/registry.h"

#include <fcntl.h>

#include <algorithm>

#include "base/io.h"
#include "base/path.h"

namespace cordon::service {

std::string unit_folder(const workspace::UserFolders& user) {
  return user.config + "/systemd/user";
}

Result<std::optional<Installation>> read_installation(const std::string& socket_file) {
  const auto text = read_file_at(AT_FDCWD, socket_file, mib);
  if (!text && text.error().system_error == ENOENT) return std::nullopt;
  if (!text) return std::unexpected(text.error());
  auto parsed = parse_socket_text(*text);
  if (!parsed) return fail(parsed.error().code, "Cannot use {}: {}.", socket_file, parsed.error().message);
  // A copy under another name is the user's own unit.
  if (*parsed && (*parsed)->socket_unit() != base_name(socket_file)) return std::nullopt;
  return parsed;
}

Installed find_installed(const workspace::UserFolders& user) {
  const std::string folder = unit_folder(user);
  const Fd listing(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  Installed installed;
  for (const std::string& name : list_names(listing.get()).value_or(std::vector<std::string>())) {
    if (!name.starts_with("cordon@") || !name.ends_with(".socket")) continue;
    auto found = read_installation(join_path(folder, name));
    if (!found) {
      installed.problems.push_back(std::move(found.error().message));
    } else if (std::optional<Installation>& installation = *found) {
      installed.services.push_back(std::move(*installation));
    }
  }
  std::ranges::sort(installed.services, {}, &Installation::workspace);
  return installed;
}

ServiceFiles::ServiceFiles(const workspace::UserFolders& user, const Installation& installation)
    : service(join_path(unit_folder(user), installation.service_unit())),
      socket(join_path(unit_folder(user), installation.socket_unit())),
      environment(installation.environment_file),
      enabled(join_path(unit_folder(user) + "/sockets.target.wants", installation.socket_unit())) {}

}  // namespace cordon::service
