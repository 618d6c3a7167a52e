// A few megabytes that Cordon holds back in its state folder. On a full disk it gives them up, so that it can
// still record the command or the undo that frees space.
#pragma once

#include <cstdint>
#include <string>

namespace cordon::state {

struct Space {
  uint64_t free = 0;
  uint64_t total = 0;
};

/// Of the filesystem that holds `path`. Both are 0 where it does not say.
Space space_at(const std::string& path);

/// Gives up the reserve in `state_root` if space has run out. Otherwise takes it, if there is plenty.
void keep_reserve(const std::string& state_root);

/// Whether there was one to give up.
bool spend_reserve(const std::string& state_root);

}  // namespace cordon::state
