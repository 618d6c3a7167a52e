#pragma once

#include <string_view>
#include <vector>

#include "ops/skills/detection/source_text.h"

namespace cordon::detection {

/// The modules that the first 64 KiB of a source file import, in the language of its name. `text` comes from
/// verify::plain_text().
std::vector<Mention> find_imports(std::string_view path, std::string_view text);

/// Whether `imported` is `module` or a part of it, as "django.db" is of "django".
bool is_part_of_module(std::string_view imported, std::string_view module);

}  // namespace cordon::detection
