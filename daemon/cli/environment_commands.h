#pragma once

#include <functional>
#include <string>

#include "settings/config_file.h"
#include "setup/clients/desk.h"

// `cordon install`, `uninstall` and `env`.
namespace cordon::cli {

struct EnvironmentCall {
  const settings::Values& flags;
  setup::Options options;
  bool json = false;
};

struct InstallCommand {
  std::string client;
  bool user = false;
  bool hooks = false;
};

Result<int> run_install(const EnvironmentCall& call, const InstallCommand& command);
Result<int> run_uninstall(const EnvironmentCall& call, const InstallCommand& command);
Result<int> run_env_init(const EnvironmentCall& call, bool is_private);

/// Runs a verb in the registered workspace, which it gets.
using WorkspaceVerb = std::function<Result<std::string>(setup::Desk&, const std::string& workspace)>;
Result<int> run_in_registered(const EnvironmentCall& call, const WorkspaceVerb& verb);
/// Runs a verb that needs no workspace.
Result<int> run_anywhere(const EnvironmentCall& call,
                         const std::function<Result<std::string>(setup::Desk&)>& verb);

Result<int> run_env_status(const EnvironmentCall& call);
/// `hook` is empty, or the client whose start-up hook this is.
Result<int> run_env_context(const EnvironmentCall& call, const std::string& hook);

}  // namespace cordon::cli
