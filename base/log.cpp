#include "base/log.h"

#include <array>
#include <atomic>
#include <tuple>

#include "base/io.h"
#include "base/text.h"

namespace cordon::log {
namespace {

std::atomic<Level> threshold = Level::info;

}  // namespace

void set_level(Level level) {
  threshold = level;
}

bool enabled(Level level) {
  return level >= threshold;
}

void write(Level level, std::string_view message) {
  if (!enabled(level)) return;
  constexpr std::array<std::string_view, 4> labels{"debug: ", "", "warning: ", "error: "};
  const std::string line =
      fmt::format("cordon: {}{}\n", labels.at(static_cast<size_t>(level)), visible(message));
  // A closed stderr leaves nowhere to report its own failure.
  std::ignore = write_all(STDERR_FILENO, line);
}

}  // namespace cordon::log
