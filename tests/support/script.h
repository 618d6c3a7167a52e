#pragma once

#include <string>
#include <string_view>

#include <boost/json/object.hpp>

#include "support/daemon.h"
#include "support/project.h"

// A script in a file shows the policy's parser nothing, so only the kernel stands in its way.
namespace cordon::support {

/// Runs a bash script in the workspace, unconfined.
Finished run_outside(const Project& project, std::string_view script);

/// Runs the same script through exec_command, to its end. Throws if the call itself fails.
Finished run_inside(const Project& project, Daemon& daemon, std::string_view script,
                    boost::json::object more = {});

std::ostream& operator<<(std::ostream& stream, const Finished& finished);

}  // namespace cordon::support
