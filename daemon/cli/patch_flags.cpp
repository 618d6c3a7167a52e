#include "cli/subcommand.h"

namespace cordon::cli {

void add_patch_subcommands(CLI::App& /*app*/, Invocation& /*invocation*/) {}

}  // namespace cordon::cli
