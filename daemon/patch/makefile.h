// Make takes only a tab before a recipe, and models often send spaces.
#pragma once

#include <string_view>

#include "patch/splice.h"

namespace cordon::patch {

/// If `path` is a Makefile, gives a tab to each new line that can only be a recipe and starts with spaces,
/// and adds a warning. `edited.bytes` is UTF-8.
void restore_recipe_tabs(std::string_view path, Rewritten& edited);

}  // namespace cordon::patch
