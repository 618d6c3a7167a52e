#include "cli/relay.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

#include <array>
#include <csignal>
#include <optional>

#include "base/io.h"
#include "base/log.h"

namespace cordon::cli {
namespace {

using sandbox::Stream;

/// Our stream that shows what the command writes to its terminal.
int screen_fd(const sandbox::Streams& streams) {
  return streams.output == Stream::terminal ? STDOUT_FILENO : STDERR_FILENO;
}

std::optional<winsize> our_size() {
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (winsize size{}; ::ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_row > 0) return size;
  }
  return std::nullopt;
}

/// Hands every key to the sandbox's terminal, which does the echo, the line editing and Ctrl-C.
class RawMode {
 public:
  explicit RawMode(bool wanted) : active_(wanted && ::tcgetattr(STDIN_FILENO, &saved_) == 0) {
    if (!active_) return;
    termios raw = saved_;
    ::cfmakeraw(&raw);
    ::tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
  }
  RawMode(const RawMode&) = delete;
  RawMode& operator=(const RawMode&) = delete;
  ~RawMode() {
    if (active_) ::tcsetattr(STDIN_FILENO, TCSADRAIN, &saved_);
  }

 private:
  termios saved_{};
  bool active_;
};

class Relay {
 public:
  Relay(sandbox::Process& process, const sandbox::Streams& streams, Fd signals)
      : process_(process), ends_(process_.streams()), streams_(streams), signals_(std::move(signals)) {}

  Result<int> run() {
    for (;;) {
      std::array<pollfd, 7> watched{
          {{.fd = input_open_ && typed_.empty() ? STDIN_FILENO : -1, .events = POLLIN},
           {.fd = typed_.empty() ? -1 : command_input().get(), .events = POLLOUT},
           {.fd = signals_.get(), .events = POLLIN},
           {.fd = process_.events_fd(), .events = POLLIN},
           {.fd = ends_.terminal.get(), .events = POLLIN},
           {.fd = ends_.output.get(), .events = POLLIN},
           {.fd = ends_.errors.get(), .events = POLLIN}}};
      if (::poll(watched.data(), watched.size(), -1) < 0 && errno != EINTR) return fail_errno("cannot wait");
      if (watched[0].revents != 0) read_input();
      if (watched[1].revents != 0) write_input();
      if (watched[2].revents != 0) pass_signal();
      copy_output();
      if (const auto event = process_.next_event()) return finish(*event);
    }
  }

 private:
  Fd& command_input() { return streams_.input == Stream::terminal ? ends_.terminal : ends_.input; }

  void read_input() {
    const ssize_t count = ::read(STDIN_FILENO, buffer_.data(), buffer_.size());
    if (count > 0) typed_.assign(buffer_.data(), count);
    if (count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR))) return;
    input_open_ = false;
    ends_.input.reset();
  }

  void write_input() {
    const ssize_t count = ::write(command_input().get(), typed_.data(), typed_.size());
    if (count >= 0 || errno != EAGAIN) typed_.erase(0, count >= 0 ? count : typed_.size());
  }

  void pass_signal() {
    signalfd_siginfo signal{};
    if (::read(signals_.get(), &signal, sizeof signal) != sizeof signal) return;
    if (signal.ssi_signo != SIGWINCH) return process_.signal_all(static_cast<int>(signal.ssi_signo));
    if (const auto size = our_size()) ::ioctl(ends_.terminal.get(), TIOCSWINSZ, &*size);
  }

  /// True if there was something to copy. Closing a pipe whose reader has gone gives the command SIGPIPE.
  bool copy(Fd& from, int to) {
    if (!from) return false;
    const ssize_t count = ::read(from.get(), buffer_.data(), buffer_.size());
    if (count < 0 && errno == EAGAIN) return false;
    if (count <= 0 || !write_all(to, std::string_view(buffer_.data(), count))) from.reset();
    return count > 0;
  }

  bool copy_output() {
    const std::array copied{copy(ends_.terminal, screen_fd(streams_)), copy(ends_.output, STDOUT_FILENO),
                            copy(ends_.errors, STDERR_FILENO)};
    return copied != std::array<bool, 3>{};
  }

  int finish(const sandbox::Event& event) {
    process_.kill();
    pollfd ended{.fd = process_.ended_fd(), .events = POLLIN};
    retry_interrupted([&] { return ::poll(&ended, 1, -1); });
    while (copy_output()) {
    }
    const auto* exited = std::get_if<sandbox::Exited>(&event);
    const int signal = exited != nullptr ? exited->signal : SIGKILL;
    return signal != 0 ? 128 + signal : exited->code;
  }

  sandbox::Process& process_;
  sandbox::StreamEnds& ends_;
  sandbox::Streams streams_;
  Fd signals_;
  bool input_open_ = true;
  std::string typed_;
  std::array<char, 64 * kib> buffer_{};
};

}  // namespace

sandbox::Streams streams_like_ours() {
  const auto like = [](int fd) { return ::isatty(fd) != 0 ? Stream::terminal : Stream::pipe; };
  sandbox::Streams streams{sandbox::Terminal::plain, like(STDIN_FILENO), like(STDOUT_FILENO),
                           like(STDERR_FILENO)};
  // In `cordon run -- make | less` the keyboard is the pager's, so our terminal stays as it is. Typed lines
  // then reach the command through a pipe.
  if (streams.input == Stream::terminal && streams.output == Stream::terminal) {
    streams.terminal = sandbox::Terminal::interactive;
  } else {
    streams.input = Stream::pipe;
  }
  if (const auto size = our_size()) {
    streams.rows = size->ws_row;
    streams.columns = size->ws_col;
  }
  return streams;
}

Result<int> relay_until_exit(const std::function<Result<cell::StartedCommand>()>& start,
                             const sandbox::Streams& streams) {
  sigset_t passed;
  ::sigemptyset(&passed);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH}) ::sigaddset(&passed, signal);
  ::pthread_sigmask(SIG_BLOCK, &passed, nullptr);
  Fd signals(::signalfd(-1, &passed, SFD_CLOEXEC));
  if (!signals) return fail_errno("cannot watch signals");

  cell::StartedCommand started = TRY(start());
  auto status = [&] {
    const RawMode raw_mode(streams.terminal == sandbox::Terminal::interactive);
    return Relay(started.process(), streams, std::move(signals)).run();
  }();
  for (const commands::Diagnostic& diagnostic : started.finish(commands::Remaining::background_processes)) {
    // The quarantine has logged these in words for a person.
    const bool is_held =
        diagnostic.code == "PROTECTED_FILE_CREATED" || diagnostic.code == "GIT_CHANGE_UNDONE";
    if (is_held && diagnostic.severity == "warning") continue;
    const std::string advice = diagnostic.permission ? fmt::format("It takes the permission {}.",
                                                                   policy::name_of(*diagnostic.permission))
                                                     : diagnostic.suggested_fix;
    log::warning("{}. {}", diagnostic.evidence, advice);
  }
  return status;
}

}  // namespace cordon::cli
