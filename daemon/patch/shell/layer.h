// The layer that serves the `apply_patch` which commands have on PATH (commands/cell/apply_patch.sh). Each
// command gets a key in $CORDON_PATCH_KEY that stands for its permissions while it lives.

#pragma once

#include <memory>

#include "commands/layer.h"
#include "history/history.h"

namespace cordon::audit {
class Log;
}

namespace cordon::patch {

/// `history` must outlive the layer. `audit` may be null.
std::unique_ptr<commands::Layer> make_layer(const history::History& history,
                                            std::shared_ptr<audit::Log> audit);

}  // namespace cordon::patch
