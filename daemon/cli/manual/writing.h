#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/manual/manual.h"

namespace cordon::manual {

/// The command and all below it, each before its subcommands.
std::vector<const Command*> flatten(const Command& root);

/// The last word of its path.
std::string_view name_of(const Command& command);

}  // namespace cordon::manual
