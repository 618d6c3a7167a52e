// The OAuth settings, checked and in the form that the endpoints use.

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "commands/layers/network/proxy_variables.h"
#include "server/oauth/clients.h"
#include "settings/settings.h"
#include "workspace/root/workspace.h"

namespace cordon::oauth {

/// In seconds.
struct Lifetimes {
  int64_t code = 300;
  int64_t access_token = 3600;
  /// From the last refresh.
  int64_t grant = int64_t{90} * 24 * 3600;
  /// For how long a refresh token that was replaced still works.
  int64_t refresh_grace = 3600;
};

/// What decides where a metadata document may be fetched from.
struct FetchRules {
  /// --allow-host, checked.
  std::vector<std::string> operator_hosts;
  /// The daemon's environment, for its proxy and its certificate authorities.
  network::Variables variables;
  uint16_t cordon_port = 0;
};

/// The operator's OAuth settings, checked.
struct Options {
  std::string state_folder;
  /// As the consent page shows it.
  std::string workspace;
  policy::Mode mode = policy::Mode::safe;
  bool is_confined = true;
  bool allows_network = false;
  /// Whether permission prompts go to the client.
  bool asks_client = true;
  /// Whether an answer to such a prompt can grant access outside the sandbox.
  bool trusts_prompts = false;
  std::string password;
  std::optional<Client> preregistered;
  Lifetimes lifetimes;
  FetchRules fetch;
  std::function<int64_t()> now = unix_seconds_now;
};

/// Fails with `invalid_argument`.
Result<Options> read_options(const settings::Settings& settings, const workspace::Workspace& workspace);

}  // namespace cordon::oauth
