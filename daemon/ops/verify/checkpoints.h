// Checkpoints: stored records of a checkout's files, to tell later what has changed. They lie in the
// workspace's state folder, so every daemon sees the same ones, also after a restart.

#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/io.h"
#include "ops/verify/check.h"

namespace cordon::verify {

/// A checkpoint is dropped once the later ones are this many, or larger than this.
inline constexpr size_t max_checkpoints = 64;
inline constexpr size_t max_checkpoint_bytes = 64 * mib;

struct Checkpoint {
  /// The same files in the same checkout give the same id.
  std::string id;
  size_t files = 0;
  std::vector<std::string> warnings;
};

/// Records every file that Git does not ignore: Markdown by its content, and the rest by size and change
/// time.
Result<Checkpoint> capture_checkpoint(const Place& place);

/// The files and folders that differ from a checkpoint of the same checkout.
Result<ChangedPaths> changed_since(const Place& place, std::string_view checkpoint_id);

}  // namespace cordon::verify
