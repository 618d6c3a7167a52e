#pragma once

#include "settings/table.h"

namespace cordon::settings {

/// A part of settings_table().
std::span<const Setting> oauth_settings_table();

}  // namespace cordon::settings
