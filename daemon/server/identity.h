#pragma once

#include <string>

#include "base/error.h"
#include "config/settings.h"
#include "confinement/programs.h"

namespace cordon::server {

/// What --identity-json prints.
Result<std::string> identity_json();

/// Fails unless the programs have the digest that --require-digest names. Reads nothing without that setting.
Result<> check_required_digest(const config::Settings& settings, const confinement::Programs& programs);

}  // namespace cordon::server
