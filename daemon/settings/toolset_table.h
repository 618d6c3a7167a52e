#pragma once

#include "settings/table.h"

namespace cordon::settings {

/// A part of settings_table().
std::span<const Setting> toolset_settings_table();

/// It has no flag and no key in config.toml. It is also the name of its systemd credential.
inline constexpr std::string_view model_key_setting = "model-api-key";

/// Takes the model's key from $CREDENTIALS_DIRECTORY, unless a variable gave one.
Result<> load_model_credential(Settings& settings);

}  // namespace cordon::settings
