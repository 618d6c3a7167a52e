// The network layer. In the full tier a command's only way out is a proxy port of its own.

#pragma once

#include <memory>

#include "commands/layer.h"
#include "settings/settings.h"

namespace cordon::network {

/// Fails with `invalid_argument` for a network setting that cannot be used.
Result<std::unique_ptr<commands::Layer>> make_layer(const settings::Settings& settings);

}  // namespace cordon::network
