#include "base/log.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <tuple>

#include "base/io.h"
#include "base/text.h"

namespace cordon::log {
namespace {

std::atomic<Level> threshold = Level::info;

/// Stderr, for a process that must not wait for its reader.
class LossyStream {
 public:
  void write(const std::string& line) {
    const std::scoped_lock lock(mutex_);
    std::string text = is_in_mid_line_ ? "\n" : "";
    if (dropped_ > 0)
      text +=
          fmt::format("cordon: warning: {} log lines were dropped, since stderr was not read\n", dropped_);
    text += line;
    ssize_t sent = ::send(STDERR_FILENO, text.data(), text.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    // The look is for a pipe that could not be opened anew.
    pollfd stream{.fd = STDERR_FILENO, .events = POLLOUT};
    if (sent < 0 && errno == ENOTSOCK && ::poll(&stream, 1, 0) == 1)
      sent = ::write(STDERR_FILENO, text.data(), text.size());
    if (sent > 0) is_in_mid_line_ = text[sent - 1] != '\n';
    dropped_ = sent == std::ssize(text) ? 0 : dropped_ + 1;
  }

 private:
  std::mutex mutex_;
  size_t dropped_ = 0;
  bool is_in_mid_line_ = false;
};

std::atomic<LossyStream*> lossy_stream = nullptr;

}  // namespace

void set_level(Level level) {
  threshold = level;
}

void never_wait() {
  static LossyStream stream;
  // O_NONBLOCK on the stream itself would show in every process that shares it.
  if (struct stat status{};
      ::fstat(STDERR_FILENO, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode))) {
    if (const Fd own(::open("/proc/self/fd/2", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)); own)
      ::dup2(own.get(), STDERR_FILENO);
  }
  lossy_stream = &stream;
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
  if (LossyStream* stream = lossy_stream) return stream->write(line);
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
