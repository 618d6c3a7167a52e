#pragma once

#include <cstddef>
#include <string_view>

namespace cordon::quarantine {

/// Whether git, reading these bytes as an index, could find a path that leaves the work tree or enters a
/// `.git`. Git checks a path when it adds one and never when it reads one, and `git status` starts a git in
/// each submodule that the index names. Bytes that git might read in two ways count as such a path.
/// `hash_size` is 20 for SHA-1 and 32 for SHA-256.
bool index_may_lead_astray(std::string_view bytes, size_t hash_size);

}  // namespace cordon::quarantine
