// How a request is shown to a person. All of it is safe to print, and nothing that the agent wrote can pass
// for a line of Cordon's own.

#pragma once

#include <string>
#include <string_view>

#include "permissions/request.h"

namespace cordon::permissions {

/// One line with the command or the files. It says so where it leaves something out.
std::string headline(const Record& record);
/// One line that says in plain words what the call would gain.
std::string gain_of(const Record& record);
/// What it covers, or would if it lasted beyond one call, such as "connecting to example.com".
std::string reach_of(const Record& record);

/// All that a person needs in order to decide, as lines. Nothing is cut short.
std::string describe(const Record& record);

/// Goes with every prompt.
inline constexpr std::string_view shared_grant_notice =
    "The commands of one workspace share their files, so an earlier one may have changed what this one runs.";

/// The command line with which a person answers, such as "cordon permissions approve ID --workspace DIR".
std::string answer_command(std::string_view verb, std::string_view id, std::string_view workspace);

}  // namespace cordon::permissions
