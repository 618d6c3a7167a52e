// All that `cordon launch` must know to run a client in the sandbox. None of it is a secret.
//
// The keys are in the user's variables and in the files that are brought into the sandbox's home. So a child
// process reads those, and hands the keys to the proxy alone.

#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "commands/layer.h"
#include "sandbox/proxy/credentials.h"
#include "settings/settings.h"
#include "workspace/root/workspace.h"

namespace cordon::launch {

struct Plan {
  /// Absolute, as PATH spells it.
  std::string program;
  /// What the sandbox must show of the client's installation.
  std::vector<std::string> installation;
  std::map<std::string, std::string> variables;
  /// It would move the client's folder out of the sandbox's home.
  std::string folder_variable;
  std::vector<proxy::Credential> credentials;
  /// The endpoints that take no key.
  std::vector<policy::Destination> open_endpoints;
  /// The project's settings, without what `cordon install` wrote, by absolute path.
  std::map<std::string, std::string> project_files;
  /// The user's files that may hold a key.
  std::vector<std::string> private_files;
  /// See Profile.
  bool drops_system_git_settings = false;
  bool waits_to_be_resumed = false;

  /// Whether Git may be tracking one of `project_files`.
  bool replaces_shared_files() const;
  /// Of every endpoint.
  std::vector<std::string> hosts() const;
};

std::vector<std::string> launchable_clients();

/// Also brings the user's settings into the sandbox's home, and moves the keys from this process's
/// environment to `withheld` (see proxy::withhold_variables()). Call it before any thread starts.
Result<Plan> prepare(std::string_view client, const workspace::Workspace& workspace,
                     const settings::Settings& settings, Fd& withheld);

/// Lets the sandbox show the client's program and reach its endpoints.
Result<> widen_settings(const Plan& plan, settings::Settings& settings);

/// Shows the client `project_files`, and hides `private_files`. Add it after the guards' layer.
std::unique_ptr<commands::Layer> make_layer(const Plan& plan, const std::vector<std::string>& visible_paths);

}  // namespace cordon::launch
