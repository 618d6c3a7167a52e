#pragma once

#include <string_view>

#include <boost/json/value.hpp>

#include "permissions/gate.h"
#include "tools/declare/outcome.h"

namespace cordon::tools {

/// What a grant of scope `once` covers for a tool that is no command: a patch's text, or all of another
/// tool's checked `arguments`. Give it to Gate::authorize_call, so that request_permissions asks for the
/// same.
permissions::Subject subject_of(std::string_view tool_name, const boost::json::object& arguments);

/// The failure for a call that the Gate turned away. Where permissions are missing it names them in
/// `details`, and its `next_action` asks for the first. `arguments` are those of the refused call.
/// Where the client can elicit, the server asks for all that `details` names and then repeats the call.
Failure refusal_failure(const permissions::Refusal& refusal, std::string_view tool_name,
                        const boost::json::object& arguments);

}  // namespace cordon::tools
