#include "base/clock.h"

#include <algorithm>
#include <ctime>

#include <fmt/core.h>

namespace cordon {

int64_t unix_seconds_now() {
  return std::time(nullptr);
}

std::string format_time(int64_t unix_seconds) {
  // A file's timestamp can be anything, and the format has room for the years 0 to 9999.
  const time_t seconds = std::clamp<int64_t>(unix_seconds, -62167219200, 253402300799);
  tm utc{};
  ::gmtime_r(&seconds, &utc);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday,
                     utc.tm_hour, utc.tm_min, utc.tm_sec);
}

}  // namespace cordon
