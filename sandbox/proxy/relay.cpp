#include "sandbox/proxy/relay.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "base/io.h"

namespace cordon::proxy {
namespace {

/// It reads only once all that it read before is sent, so a slow receiver slows the sender.
class Pump {
 public:
  Pump(int from, int to, Flow flow) : from_(from), to_(to), flow_(std::move(flow)) {}

  bool has_ended() const { return ended_; }

  pollfd awaited() const {
    if (ended_) return {.fd = -1};
    return flow_.pending.empty() ? pollfd{.fd = from_, .events = POLLIN}
                                 : pollfd{.fd = to_, .events = POLLOUT};
  }

  /// False if the connection is broken.
  bool step() {
    if (flow_.pending.empty() && !receive()) return false;
    if (flow_.pending.empty()) return true;
    const ssize_t count = ::send(to_, flow_.pending.data(), flow_.pending.size(), MSG_NOSIGNAL);
    if (count > 0) flow_.pending.erase(0, count);
    // A peer that no longer reads may have answered already, so the other direction goes on.
    if (count < 0 && errno != EAGAIN) ended_ = true;
    return true;
  }

 private:
  bool receive() {
    const ssize_t count = ::recv(from_, buffer_.data(), buffer_.size(), 0);
    if (count < 0) return errno == EAGAIN;
    if (count == 0) {
      ::shutdown(to_, SHUT_WR);
      ended_ = true;
      return true;
    }
    const std::string_view bytes(buffer_.data(), count);
    if (!flow_.filter) {
      flow_.pending = bytes;
      return true;
    }
    auto passed = flow_.filter(bytes);
    if (passed) flow_.pending = std::move(*passed);
    return passed.has_value();
  }

  int from_;
  int to_;
  Flow flow_;
  bool ended_ = false;
  std::array<char, 64 * kib> buffer_;
};

bool pump_to_end(Pump& up, Pump& down, int stop) {
  while (!up.has_ended() || !down.has_ended()) {
    std::array<pollfd, 3> ready{up.awaited(), down.awaited(), pollfd{.fd = stop, .events = POLLIN}};
    if (retry_interrupted([&] { return ::poll(ready.data(), ready.size(), -1); }) < 0) return false;
    if (ready[2].revents != 0) return false;
    if (ready[1].revents != 0 && !down.step()) return false;
    if (ready[0].revents != 0 && !up.step()) return false;
  }
  return true;
}

}  // namespace

void relay(int client, int server, int stop, Flow to_server, Flow to_client) {
  // TCP_NODELAY: the two ends have already chosen how to group their bytes, so waiting for more only delays.
  const int on = 1;
  for (const int socket : {client, server}) ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  Pump up(client, server, std::move(to_server));
  Pump down(server, client, std::move(to_client));
  if (pump_to_end(up, down, stop)) return;
  const linger reset{.l_onoff = 1, .l_linger = 0};
  for (const int socket : {client, server}) ::setsockopt(socket, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
}

}  // namespace cordon::proxy
