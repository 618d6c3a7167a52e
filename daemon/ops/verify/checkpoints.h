#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/io.h"
#include "ops/verify/check.h"

// Records of a checkout's files, in the workspace's state folder. Every process sees the same ones.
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

Result<ChangedPaths> changed_since(const Place& place, std::string_view checkpoint_id);

}  // namespace cordon::verify
