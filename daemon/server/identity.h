#pragma once

#include <string>

#include "base/error.h"
#include "commands/cell/programs.h"
#include "settings/settings.h"

namespace cordon::server {

/// What --identity-json prints.
Result<std::string> identity_json();

/// Fails unless the programs have the digest that --require-digest names. Reads nothing without that setting.
Result<> check_required_digest(const settings::Settings& settings, const cell::Programs& programs);

}  // namespace cordon::server
