// Taking out of a client's settings what must not enter the sandbox, and what cannot work there.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "setup/clients/clients.h"
#include "setup/launch/documents.h"

namespace cordon::launch {

/// Whether a setting or a variable seems to hold a secret, by its name or by its text.
bool holds_secret(std::string_view name, std::string_view value);

/// Removes each such setting. A server or a hook with a secret in its command or URL goes whole. Gives their
/// dotted names.
std::vector<std::string> remove_secrets(Document& settings);

/// Removes the variables in `env` that would lead the client past Cordon's proxy, or make it distrust that.
void remove_proxy_variables(Document& settings);

/// Removes what `cordon install` wrote. Cordon cannot start in its own sandbox, so the client needs its own
/// tools back.
void remove_installation(Document& settings, const setup::Client& client, bool is_for_user);

}  // namespace cordon::launch
