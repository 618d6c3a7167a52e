#pragma once

#include <cstddef>
#include <functional>
#include <stop_token>

#include "base/error.h"

namespace cordon::verify {

/// Each may hold a parser's whole allowance of memory.
inline constexpr size_t max_parsing_threads = 4;

/// Calls `work` with each index below `count`, on a few threads. It fails only if it is cancelled.
Result<> in_parallel(size_t count, const std::stop_token& cancelled, const std::function<void(size_t)>& work,
                     size_t max_threads = max_parsing_threads);

}  // namespace cordon::verify
