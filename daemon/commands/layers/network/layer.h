// The network layer. In the full tier a command's only way out is a proxy port of its own.

#pragma once

#include <memory>

#include "commands/layer.h"
#include "commands/layers/network/bridges.h"
#include "settings/settings.h"

namespace cordon::network {

/// `options` are those of `settings`.
std::unique_ptr<commands::Layer> make_layer(const settings::Settings& settings, Options options,
                                            std::shared_ptr<Bridges> bridges);

}  // namespace cordon::network
