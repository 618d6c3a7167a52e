#include "base/journal.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace cordon::log {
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
