// Decides whether a unified diff was cut off, from the sign that the parser found and from the file itself.
#pragma once

#include <string>
#include <string_view>

#include "patch/parse/syntax.h"

namespace cordon::patch {

/// Whether `name` starts the name that Git gives to these bytes.
bool is_blob(std::string_view bytes, std::string_view name);

/// What Git's `index` line says about applying the diff.
enum class Hashes { absent, confirm, contradict };

/// `following` is how many of the file's lines come after the diff's last hunk.
bool is_cut_off(const FileEdit& edit, Hashes hashes, size_t following);

/// For a diff that is applied although it may have been cut off. Otherwise empty.
std::string cut_off_warning(const FileEdit& edit);

}  // namespace cordon::patch
