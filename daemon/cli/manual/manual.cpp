#include "cli/manual/manual.h"

#include <algorithm>
#include <iterator>

#include "base/text.h"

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

Result<std::string> apparmor_profile(std::string_view helper) {
  constexpr std::string_view profile =
#include "apparmor/cordon-sandbox.inc"
      ;
  // AppArmor reads the path as a pattern, which must match this file alone.
  if (helper.find_first_of(R"(*?[]{}^"\)") != std::string_view::npos || visible(helper) != helper) {
    return fail(
        Code::invalid_argument,
        R"(An AppArmor profile cannot name {}. Move Cordon to a path without control characters or any of *?[]{{}}^"\.)",
        helper);
  }
  return replaced(profile, "@helper@", helper);
}

}  // namespace cordon::manual
