#include "base/clock.h"

#include <algorithm>
#include <chrono>
#include <ctime>

namespace cordon {

int64_t unix_seconds_now() {
  return std::time(nullptr);
}

std::string format_time(int64_t unix_seconds) {
  // A file's timestamp can be anything, and the format has room for the years 0 to 9999.
  using namespace std::chrono;
  const sys_seconds moment{seconds(std::clamp<int64_t>(unix_seconds, -62167219200, 253402300799))};
  const sys_days day = floor<days>(moment);
  const year_month_day date(day);
  const hh_mm_ss time(moment - day);

  // By hand, because a listing has one for each file, and gmtime_r() takes a lock.
  std::string text = "0000-00-00T00:00:00Z";
  const auto put = [&](size_t end, int64_t number) {
    for (; number > 0; number /= 10) text[--end] = static_cast<char>('0' + number % 10);
  };
  put(4, static_cast<int>(date.year()));
  put(7, static_cast<unsigned>(date.month()));
  put(10, static_cast<unsigned>(date.day()));
  put(13, time.hours().count());
  put(16, time.minutes().count());
  put(19, time.seconds().count());
  return text;
}

}  // namespace cordon
