#pragma once

#include <string_view>

#include <boost/json/value.hpp>

#include "permissions/gate.h"
#include "tools/outcome.h"

namespace cordon::tools {

/// The failure for a call that the Gate turned away. Where permissions are missing it names them in
/// `details`, and its `next_action` asks for the first. `arguments` are those of the refused call.
Failure refusal_failure(const permissions::Refusal& refusal, std::string_view tool_name,
                        const boost::json::object& arguments);

}  // namespace cordon::tools
