// Carries a change from one text of a Git configuration over to another.

#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace cordon::quarantine {

/// `now`, with the settings added and removed that `after` adds to and removes from `before`. It is `after`
/// itself where `now` is `before`, or `before` with its passwords.
Result<std::string> merge_config(std::string_view before, std::string_view after, std::string_view now);

/// A line for each setting that is added or removed.
std::string describe_config_change(std::string_view before, std::string_view after);

}  // namespace cordon::quarantine
