#pragma once

#include <memory>

#include "commands/cell/layer.h"
#include "settings/settings.h"
#include "workspace/root/workspace.h"

namespace cordon::network {

/// The arguments must outlive it.
Result<std::unique_ptr<cell::Layer>> make_layer(const settings::Settings& settings);

}  // namespace cordon::network
