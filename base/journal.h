#pragma once

#include <string_view>

#include "base/log.h"

namespace cordon::log {

/// Where stderr leads to systemd's journal, what starts a line of this level, such as "<4>". Otherwise empty.
std::string_view journal_prefix(Level level);

}  // namespace cordon::log
