#include "cli/manual/writing.h"

#include <algorithm>
#include <iterator>

namespace cordon::manual {

std::vector<const Command*> flatten(const Command& root) {
  std::vector<const Command*> all{&root};
  for (const Command& subcommand : root.subcommands)
    std::ranges::copy(flatten(subcommand), std::back_inserter(all));
  return all;
}

std::string_view name_of(const Command& command) {
  return std::string_view(command.path).substr(command.path.rfind(' ') + 1);
}

}  // namespace cordon::manual
