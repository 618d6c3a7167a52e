// The environment that commands get. All but host_variables() is pure.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "commands/layer.h"
#include "sandbox/streams.h"
#include "settings/settings.h"

namespace cordon::cell {

using commands::Variables;

/// The daemon's own environment.
Variables host_variables();

/// The names of the variables that commands inherit by default. Some are globs.
std::vector<std::string_view> core_variable_names();

/// By its name, or by a password in a URL in its value.
bool looks_secret(std::string_view name, std::string_view value);

/// Whether the operator's rules leave it in, if commands would have it by default.
bool may_be_inherited(std::string_view name, const settings::EnvironmentRules& rules);

/// What commands inherit of `host`. Never a secret, and nothing that names a place they cannot reach.
Variables inherited_variables(const Variables& host, const settings::EnvironmentRules& rules);

/// What the operator passes or sets by name. It may be secret.
Variables operator_variables(const Variables& host, const settings::EnvironmentRules& rules);

/// TERM, and the settings that keep a program from waiting for a person who is not there.
Variables terminal_variables(sandbox::Terminal terminal);

/// Adds `more`, replacing what is there.
void overlay(Variables& variables, const Variables& more);

}  // namespace cordon::cell
