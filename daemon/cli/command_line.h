// Parsing the command line, and running what it names.

#pragma once

namespace cordon::cli {

/// Runs `cordon`. The exit status is 0 for success, 1 for failure and 2 for a usage error.
int run_command_line(int argc, char** argv);

}  // namespace cordon::cli
