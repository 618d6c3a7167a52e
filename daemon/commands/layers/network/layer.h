// The network layer. In the full tier a command's only way out is the proxy, through a port of its own.

#pragma once

#include <memory>
#include <vector>

#include "commands/layer.h"
#include "commands/layers/network/bridges.h"
#include "permissions/gate.h"
#include "settings/settings.h"

namespace cordon::network {

/// Each must outlive the last command.
struct Engines {
  const workspace::Workspace& workspace;
  const settings::Settings& settings;
  cell::Confinement& confinement;
  permissions::Gate& gate;
  std::shared_ptr<ProxyClient> proxy;
};

/// `options` are those of the settings. `credentials` come before those of the user's file.
std::unique_ptr<commands::Layer> make_layer(Engines engines, Options options,
                                            std::shared_ptr<Bridges> bridges,
                                            std::vector<proxy::Credential> credentials);

}  // namespace cordon::network
