#include "base/log.h"

#include <array>
#include <atomic>
#include <tuple>

#include "base/io.h"
#include "base/journal.h"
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
  // The journal records the program and the level itself.
  std::string line(journal_prefix(level));
  if (line.empty()) line = fmt::format("cordon: {}", labels.at(static_cast<size_t>(level)));
  line += visible(message) + '\n';
  // A closed stderr leaves nowhere to report its own failure.
  std::ignore = write_all(STDERR_FILENO, line);
}

}  // namespace cordon::log
