#include "base/log.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <tuple>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"

namespace cordon::log {
namespace {

std::atomic<Level> threshold = Level::info;
std::atomic<Format> line_format = Format::text;

std::string json_line(Level level, std::string_view message) {
  constexpr std::array<std::string_view, 4> names{"debug", "info", "warning", "error"};
  const auto since_1970 = std::chrono::system_clock::now().time_since_epoch();
  const int64_t ms = std::chrono::duration_cast<std::chrono::milliseconds>(since_1970).count();
  std::string time = format_time(ms / 1000);
  time.insert(time.size() - 1, fmt::format(".{:03}", ms % 1000));
  std::string line =
      fmt::format(R"({{"time":"{}","level":"{}","message":")", time, names.at(static_cast<size_t>(level)));
  // What is visible is UTF-8 without control characters, so JSON has only these two to escape.
  for (const char byte : visible(message)) {
    if (byte == '"' || byte == '\\') line += '\\';
    line += byte;
  }
  return line + "\"}\n";
}

std::string format_line(Level level, std::string_view message) {
  constexpr std::array<std::string_view, 4> labels{"debug: ", "", "warning: ", "error: "};
  // The journal takes the prefix off, and records the program and the level itself.
  std::string line(journal_prefix(level));
  if (line_format == Format::json) return line + json_line(level, message);
  if (line.empty()) line = fmt::format("cordon: {}", labels.at(static_cast<size_t>(level)));
  return line + visible(message) + '\n';
}

/// Stderr, for a process that must not wait for its reader.
class LossyStream {
 public:
  void write(const std::string& line) {
    const std::scoped_lock lock(mutex_);
    std::string text = is_in_mid_line_ ? "\n" : "";
    if (dropped_ > 0)
      text += format_line(Level::warning,
                          fmt::format("{} log lines were dropped, since stderr was not read", dropped_));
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

void set_format(Format format) {
  line_format = format;
}

Format current_format() {
  return line_format;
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
  const std::string line = format_line(level, message);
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
