// The stdio transport: reads one message from each line of stdin, and hands it to the dispatcher.

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "base/log.h"
#include "base/text.h"
#include "protocol/dispatcher.h"
#include "protocol/jsonrpc.h"
#include "protocol/serve.h"
#include "protocol/stdio_output.h"
#include "protocol/stop_signals.h"

namespace cordon::protocol {
namespace {

using SteadyClock = std::chrono::steady_clock;

// After EOF, both times count from the last progress, so a long script of requests runs to its end.

/// Quick requests end by themselves in this time. Those that remain are waiting, and are stopped.
constexpr std::chrono::seconds eof_grace{1};
constexpr std::chrono::seconds eof_timeout{10};

class StdioServer {
 public:
  StdioServer(Service& service, std::shared_ptr<StdioOutput> output, int signals)
      : dispatcher_(service), output_(std::move(output)), signals_(signals) {}

  Result<> run() {
    const Result<> served = serve();
    deliver_last_answers();
    dispatcher_.stop_all();
    output_->close();
    const int error = output_->state().error;
    // A client that closes its end has only left.
    if (error == 0 || error == EPIPE || error == ECONNRESET) return served;
    return std::unexpected(system_error(error, "cannot write to stdout"));
  }

 private:
  /// Until EOF, a signal or a failed write.
  Result<> serve() {
    while (!signalled_ && output_->state().error == 0) {
      if (output_->state().congested) {
        const StdioOutput::State state = output_->watch_state();
        if (state.congested && state.error == 0) wait(false, -1);
      } else if (!unread_.empty()) {
        take_line();
      } else if (wait(true, -1) && !TRY(read_input())) {
        end_line("");
        break;
      }
    }
    return {};
  }

  /// Waits for a signal, a change in the output and, if asked, input. True if stdin can be read.
  bool wait(bool for_input, int timeout_ms) {
    std::array<pollfd, 3> fds{{{.fd = for_input ? STDIN_FILENO : -1, .events = POLLIN},
                               {.fd = signalled_ ? -1 : signals_, .events = POLLIN},
                               {.fd = output_->changed(), .events = POLLIN}}};
    if (::poll(fds.data(), fds.size(), timeout_ms) <= 0) return false;
    if (fds[1].revents != 0) signalled_ = SteadyClock::now();
    eventfd_t seen = 0;
    if (fds[2].revents != 0) ::eventfd_read(output_->changed(), &seen);
    return fds[0].revents != 0;
  }

  /// False at the end of the input.
  Result<bool> read_input() {
    const ssize_t count = ::read(STDIN_FILENO, buffer_.data(), buffer_.size());
    if (count >= 0) {
      unread_ = std::string_view(buffer_.data(), count);
      return count > 0;
    }
    if (errno == EAGAIN || errno == EINTR) return true;
    // How a socket and a terminal report that the other side has gone.
    if (errno == ECONNRESET || errno == EIO) return false;
    return fail_errno("cannot read stdin");
  }

  void take_line() {
    const size_t newline = unread_.find('\n');
    if (newline == std::string_view::npos) return extend_line(std::exchange(unread_, {}));
    end_line(unread_.substr(0, newline));
    unread_.remove_prefix(newline + 1);
  }

  void extend_line(std::string_view bytes) {
    if (!oversized_ && line_.size() + bytes.size() > max_message_bytes) {
      oversized_.emplace().feed(line_);
      std::string().swap(line_);
    }
    if (oversized_) return oversized_->feed(bytes);
    line_ += bytes;
  }

  void end_line(std::string_view last_bytes) {
    if (line_.empty() && !oversized_) return dispatch(last_bytes);
    extend_line(last_bytes);
    if (oversized_) {
      output_->expect_answer();
      output_->finish(Ending::malformed, format_error(oversized_->id(), message_too_large()));
      oversized_.reset();
    } else {
      dispatch(line_);
      std::string().swap(line_);
    }
  }

  void dispatch(std::string_view line) {
    if (trim(line).empty()) return;
    output_->expect_answer();
    dispatcher_.receive(line, {}, output_);
  }

  void deliver_last_answers() {
    const SteadyClock::time_point began = SteadyClock::now();
    bool stopped = false;
    for (auto state = output_->watch_state(); !state.idle && state.error == 0;
         state = output_->watch_state()) {
      const SteadyClock::time_point now = SteadyClock::now();
      const SteadyClock::time_point quiet_since = std::max(began, state.last_progress);
      if (!stopped && (signalled_ || now >= quiet_since + eof_grace)) {
        stopped = true;
        dispatcher_.stop_all();
      }
      const auto deadline =
          signalled_ ? *signalled_ + stop_timeout : quiet_since + (stopped ? eof_timeout : eof_grace);
      if (now >= deadline) return log::warning("stopping with answers undelivered");
      wait(false, static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(deadline - now).count()));
    }
  }

  Dispatcher dispatcher_;
  std::shared_ptr<StdioOutput> output_;
  int signals_;
  std::optional<SteadyClock::time_point> signalled_;

  std::vector<char> buffer_ = std::vector<char>(64 * kib);
  std::string_view unread_;
  /// The start of a line that spans reads. A line within one read is parsed where it lies.
  std::string line_;
  /// Takes the place of `line_` once the line is past the limit.
  std::optional<IdScanner> oversized_;
};

}  // namespace

Result<> serve_stdio(Service& service) {
  const int signalled = TRY(watch_stop_signals());
  Fd changed(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!changed) return fail_errno("cannot create an eventfd");
  return StdioServer(service, std::make_shared<StdioOutput>(std::move(changed)), signalled).run();
}

}  // namespace cordon::protocol
