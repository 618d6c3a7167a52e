#include "base/log.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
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
  // The journal records the program and the level itself.
  std::string line(journal_prefix(level));
  if (line.empty()) line = fmt::format("cordon: {}", labels.at(static_cast<size_t>(level)));
  line += visible(message) + '\n';
  // A closed stderr leaves nowhere to report its own failure.
  std::ignore = write_all(STDERR_FILENO, line);
}

namespace {

/// Children inherit the variable, so it counts only where it names this very stream.
bool stderr_is_journal() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat status{};
  return stream != nullptr && ::fstat(STDERR_FILENO, &status) == 0 &&
         fmt::format("{}:{}", status.st_dev, status.st_ino) == stream;
}

}  // namespace

std::string_view journal_prefix(Level level) {
  static const bool is_journal = stderr_is_journal();
  constexpr std::array<std::string_view, 4> priorities{"<7>", "<6>", "<4>", "<3>"};
  return is_journal ? priorities.at(static_cast<size_t>(level)) : "";
}

}  // namespace cordon::log
