#include "setup/service/installed.h"

#include <fcntl.h>

#include <algorithm>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "server/tokens/store.h"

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

Result<Activity> find_activity(const Manager& manager, const Installation& installation) {
  auto service = TRY(manager.properties(installation.service_unit(), "ActiveState,MainPID"));
  auto socket = TRY(manager.properties(installation.socket_unit(), "ActiveState,UnitFileState"));
  Activity activity{.state = "stopped",
                    .pid = parse_integer<pid_t>(service["MainPID"]).value_or(0),
                    .enabled = socket["UnitFileState"] == "enabled"};
  if (service["ActiveState"] == "active") {
    activity.state = "running";
  } else if (service["ActiveState"] == "activating") {
    activity.state = "starting";
  } else if (service["ActiveState"] == "failed" || socket["ActiveState"] == "failed") {
    activity.state = "failed";
  } else if (socket["ActiveState"] == "active") {
    activity.state = "listening";
  }
  return activity;
}

Result<bool> has_token(const Installation& installation) {
  tokens::Store store(installation.state_folder);
  if (!store.has_been_used()) return false;
  const std::vector<tokens::Token> all = TRY(store.list());
  return std::ranges::any_of(all, [](const tokens::Token& token) {
    return token.name == token_name && token.status == tokens::Status::active;
  });
}

Status find_status(const Installation& installation) {
  Status status;
  const auto manager = Manager::connect(installation.writable);
  const auto activity = manager ? find_activity(*manager, installation) : std::unexpected(manager.error());
  if (activity) {
    status.activity = *activity;
  } else {
    status.problems.emplace_back(split(activity.error().message, '\n')[0]);
  }
  if (status.activity.state == "failed")
    status.problems.push_back("It has failed. For the cause, run: journalctl --user -u " +
                              installation.service_unit());
  if (status.activity.state == "stopped")
    status.problems.push_back("It is stopped. Run: systemctl --user start " + installation.socket_unit());

  const auto token = has_token(installation);
  status.has_token = token.value_or(false);
  if (!token) status.problems.push_back(token.error().message);
  for (const std::string& path :
       {installation.program, installation.workspace, installation.environment_file}) {
    if (!path_exists(path))
      status.problems.push_back(fmt::format("{} is gone. Install the service again, or uninstall it.", path));
  }
  return status;
}

}  // namespace cordon::service
