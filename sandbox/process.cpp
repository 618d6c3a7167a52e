#include "sandbox/process.h"

#include <sys/socket.h>
#include <sys/syscall.h>

#include <csignal>
#include <tuple>

#include "sandbox/channel.h"
#include "sandbox/messages.h"

namespace cordon::sandbox {
namespace {

/// A failure is ignored. It means that init has gone, or that hundreds of earlier orders still wait for it.
void send_order(const Fd& control, Order order) {
  std::ignore = send_packet(control.get(), encode(order), {}, MSG_DONTWAIT);
}

}  // namespace

Handle::Handle(Fd control, Fd life, Fd mounts)
    : control_(std::move(control)), life_(std::move(life)), mounts_(std::move(mounts)) {}

Process::Process(std::shared_ptr<const Handle> handle, StreamEnds ends, std::function<void()> afterwards)
    : handle_(std::move(handle)), streams_(std::move(ends)), afterwards_(std::move(afterwards)) {}

Process::~Process() {
  if (!handle_) return;
  kill();
  if (afterwards_) afterwards_();
}

std::optional<Event> Process::next_event() {
  const auto packet = receive_packet(events_fd(), MSG_DONTWAIT);
  if (!packet && packet.error().system_error == EAGAIN) return std::nullopt;
  const auto report = packet ? decode<Report>(packet->bytes) : std::unexpected(packet.error());
  if (!report) {
    kill();
    return Closed{};
  }
  if (report->kind == Report::Kind::exited) return report->exited;
  return report->activity;
}

void Process::request_activity() {
  send_order(handle_->control_, {.kind = Order::Kind::report_activity});
}

void Process::signal_all(int signal) {
  send_order(handle_->control_, {.kind = Order::Kind::signal_all, .signal = signal});
}

void Handle::kill() const {
  if (mounts_) {
    ::shutdown(life_.get(), SHUT_WR);
    return;
  }
  for (const int signal : {signal_that_ends_init(Tier::landlock), SIGCONT}) {
    // From Landlock ABI 6 on, the confined daemon may not signal init. Closing init's channel ends it as
    // well: on such a kernel the command cannot signal init either, so it cannot have stopped it.
    if (::syscall(SYS_pidfd_send_signal, life_.get(), signal, nullptr, 0) != 0 && errno == EPERM)
      ::shutdown(control_.get(), SHUT_WR);
  }
}

}  // namespace cordon::sandbox
