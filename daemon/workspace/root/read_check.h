// The callback through which code that reads files asks whether a file is secret.

#pragma once

#include <functional>
#include <string>

#include "base/error.h"

namespace cordon::workspace {

/// Judges a file that is open but not yet read, so that the file that is judged is the one that is read.
/// `resolved` is where it really is, relative to the workspace. A secret is `permission_required`.
/// It leaves the file's offset alone, and may be called from several threads.
using ReadCheck = std::function<Result<>(const std::string& resolved, int file)>;

}  // namespace cordon::workspace
