// The time of day.

#pragma once

#include <cstdint>
#include <string>

namespace cordon {

int64_t unix_seconds_now();

/// RFC 3339 in UTC, such as 2026-01-31T09:30:00Z.
std::string format_time(int64_t unix_seconds);

}  // namespace cordon
