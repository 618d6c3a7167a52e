#include "base/text.h"
#include "cli/manual/manual.h"

namespace cordon::manual {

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
