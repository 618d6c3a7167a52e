// How the user's own git would reach a remote through ssh, and how it would sign. For the monitor.

#pragma once

#include <string>

#include "monitor.h"

namespace cordon::proxy {

Result<Invocation> ssh_invocation(const Plan& plan, const Errand& errand);

/// Refuses all but a commit or a tag.
Result<std::string> sign_object(const Plan& plan, const std::string& object);

}  // namespace cordon::proxy
