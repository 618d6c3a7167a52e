#pragma once

#include <string>

#include "base/error.h"

namespace cordon::settings {

/// Without a byte order mark, or white space at either end. The error's message goes after a setting's name.
Result<std::string> read_secret_file(const std::string& path);

}  // namespace cordon::settings
