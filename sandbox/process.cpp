#include "sandbox/process.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>
#include <tuple>

#include "base/io.h"
#include "sandbox/channel.h"
#include "sandbox/messages.h"

namespace cordon::sandbox {
namespace {

/// A failure is ignored. It means that init has gone, or that hundreds of earlier orders still wait for it.
void send_order(const Fd& control, Order order) {
  std::ignore = send_packet(control.get(), encode(order), {}, MSG_DONTWAIT);
}

std::optional<Connection> ends_of(int accepted) {
  sockaddr_in client{};
  sockaddr_in server{};
  socklen_t size = sizeof client;
  if (::getpeername(accepted, reinterpret_cast<sockaddr*>(&client), &size) != 0 ||
      client.sin_family != AF_INET ||
      ::getsockname(accepted, reinterpret_cast<sockaddr*>(&server), &size) != 0) {
    return std::nullopt;
  }
  return Connection{{client.sin_addr.s_addr, client.sin_port}, {server.sin_addr.s_addr, server.sin_port}};
}

/// Sends an order with a channel for its answer. Nothing if `stop` or the timeout comes first.
template <class Answer>
std::optional<Answer> ask_init(const Fd& control, const Order& order, int stop, int timeout_ms) {
  auto channel = make_channel();
  if (!channel || !send_packet(control.get(), encode(order), std::array{channel->second.get()},
                               timeout_ms < 0 ? 0 : MSG_DONTWAIT))
    return std::nullopt;
  channel->second.reset();
  std::array<pollfd, 2> watched{
      {{.fd = channel->first.get(), .events = POLLIN}, {.fd = stop, .events = POLLIN}}};
  retry_interrupted([&] { return ::poll(watched.data(), watched.size(), timeout_ms); });
  const auto packet = receive_packet(channel->first.get(), MSG_DONTWAIT);
  if (!packet) return std::nullopt;
  auto answer = decode<Answer>(packet->bytes);
  return answer ? std::optional(std::move(*answer)) : std::nullopt;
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
  if (report && report->kind == Report::Kind::overrun) handle_->overrun_ = report->overrun;
  if (!report || report->kind == Report::Kind::overrun) {
    handle_->end_tree();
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

void Process::end_after(std::chrono::milliseconds time) {
  send_order(handle_->control_, {.kind = Order::Kind::end_after, .milliseconds = time.count()});
}

bool Handle::is_peer_of(int accepted, int stop) const {
  const auto connection = ends_of(accepted);
  if (!connection) return false;
  const Order order{.kind = Order::Kind::recognize_connection, .connection = *connection};
  // Had the connection been reset meanwhile, init might have found a new one between the same ports.
  return ask_init<bool>(control_, order, stop, -1).value_or(false) && ends_of(accepted);
}

std::vector<uint16_t> Handle::listening_ports() const {
  // A command can stop its init.
  constexpr int timeout_ms = 1000;
  using Ports = std::vector<uint16_t>;
  return ask_init<Ports>(control_, {.kind = Order::Kind::list_ports}, -1, timeout_ms).value_or(Ports());
}

void Handle::kill() const {
  was_killed_ = true;
  end_tree();
}

void Handle::end_tree() const {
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
