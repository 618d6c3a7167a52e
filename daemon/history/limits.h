#pragma once

#include <cstddef>
#include <cstdint>

#include "base/io.h"

namespace cordon::history {

inline constexpr size_t max_files = 2000;
inline constexpr size_t max_file_bytes = 64 * mib;
/// A patch is planned in memory, so the files that it reads and copies are bounded together too.
inline constexpr size_t max_total_bytes = 512 * mib;
/// Each block of a patch passes over its whole file again. This bounds the sum.
inline constexpr size_t max_rewritten_bytes = 2 * max_total_bytes;
/// Enough to replace a file of the largest size. A message's own limit is lower.
inline constexpr size_t max_patch_bytes = 256 * mib;

/// To keep an answer readable: planning stops at this many problems, and only the first few quote the file.
inline constexpr size_t max_problems = 500;
inline constexpr size_t max_detailed_problems = 10;
inline constexpr size_t max_warnings = 100;

/// Patches are dropped from the history, oldest first, past either limit.
struct HistoryLimits {
  int64_t seconds = int64_t{30} * 24 * 60 * 60;
  uint64_t bytes = 1024 * mib;
};

}  // namespace cordon::history
