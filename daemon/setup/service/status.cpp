#include "setup/service/status.h"

#include <algorithm>

#include "base/io.h"
#include "base/text.h"
#include "server/tokens/store.h"
#include "setup/service/install.h"

namespace cordon::service {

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
