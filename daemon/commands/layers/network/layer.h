#pragma once

#include <memory>

#include "commands/layer.h"
#include "settings/settings.h"
#include "workspace/root/workspace.h"

namespace cordon::network {

/// The arguments must outlive it.
Result<std::unique_ptr<commands::Layer>> make_layer(const settings::Settings& settings);

}  // namespace cordon::network
