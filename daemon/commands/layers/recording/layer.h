// Has the history record what each command changes.
#pragma once

#include <memory>

#include "commands/layer.h"
#include "history/history.h"

namespace cordon::recording {

/// Add it last, so that it sees the tree as the other layers leave it. `history` must outlive it.
std::unique_ptr<commands::Layer> make_layer(const history::History& history);

}  // namespace cordon::recording
