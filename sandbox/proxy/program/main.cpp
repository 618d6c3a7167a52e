// cordon-proxy: the only way out of the sandbox, and the only process that holds a credential.
//
// The broker starts it. It splits into the monitor, and a child that confines itself and then serves the
// connections that the daemon hands it.

#include <sys/prctl.h>

#include <csignal>
#include <list>

#include <boost/asio/co_spawn.hpp>

#include "client.h"
#include "monitor.h"
#include "sandbox/messages.h"
#include "sandbox/self.h"

namespace cordon::proxy {
namespace {

/// Further clients are dropped.
constexpr size_t max_connections_each = 2048;
constexpr size_t max_connections = 8192;

Task<> serve_order(Proxy& proxy, Connection& connection, std::vector<Fd> sockets) {
  if (sockets.size() == 1) co_return co_await serve_client(proxy, connection, std::move(sockets[0]));
  Stream one(connection, std::move(sockets.at(0)));
  Stream other(connection, std::move(sockets.at(1)));
  co_await relay(connection, copy(one, other), copy(other, one));
}

class Dispatcher {
 public:
  explicit Dispatcher(Proxy& proxy) : proxy_(proxy), daemon_(loop_, proxy.daemon()) {}

  [[noreturn]] void run() {
    await_order();
    loop_.run();
    ::_exit(1);
  }

 private:
  void await_order() {
    daemon_.async_wait(Descriptor::wait_read, [this](boost::system::error_code /*error*/) {
      auto packet = sandbox::receive_packet(proxy_.daemon());
      if (!packet && packet.error().system_error != EMFILE) ::_exit(0);
      auto order = packet ? sandbox::decode<Order>(packet->bytes) : std::unexpected(packet.error());
      if (order) obey(std::move(*order), std::move(packet->fds));
      await_order();
    });
  }

  void obey(Order order, std::vector<Fd> fds) {
    if (order.kind == Order::Kind::certify && !fds.empty()) {
      const Result<Trust> trust = proxy_.tls().certify(order.admission.certified);
      sandbox::send_reply(fds[0].get(),
                          trust ? Result<sandbox::Packet>(sandbox::Packet{sandbox::encode(*trust)})
                                : std::unexpected(trust.error()));
    } else if (order.kind == Order::Kind::close) {
      const auto [first, last] = connections_.equal_range(order.owner);
      for (auto entry = first; entry != last; ++entry) entry->second->abort();
    } else if (connections_.size() < max_connections &&
               connections_.count(order.owner) < max_connections_each) {
      const uint64_t owner = order.owner;
      const auto entry = connections_.emplace(owner, std::make_shared<Connection>(loop_, std::move(order)));
      asio::co_spawn(loop_.get_executor(), serve_order(proxy_, *entry->second, std::move(fds)),
                     [this, entry](const std::exception_ptr& /*failure*/) { connections_.erase(entry); });
    }
  }

  Proxy& proxy_;
  asio::io_context loop_{1};
  Descriptor daemon_;
  std::multimap<uint64_t, std::shared_ptr<Connection>> connections_;
};

Result<> start(Fd daemon) {
  if (::prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0) return fail_errno("cannot become untraceable");
  std::signal(SIGPIPE, SIG_IGN);
  sandbox::Packet first = TRY(sandbox::receive_packet(daemon.get()));
  Plan plan = TRY(sandbox::decode<Plan>(first.bytes));
  Fd withheld = first.fds.empty() ? Fd() : std::move(first.fds[0]);
  auto [monitors_end, monitor] = TRY(sandbox::make_channel());
  const pid_t child = ::fork();
  if (child < 0) return fail_errno("cannot fork");
  if (child > 0) {
    ::prctl(PR_SET_NAME, "cordon-monitor", 0, 0, 0);
    daemon.reset();
    monitor.reset();
    run_monitor(plan, withheld, monitors_end);
    return {};
  }

  ::prctl(PR_SET_NAME, "cordon-proxy", 0, 0, 0);
  monitors_end.reset();
  withheld.reset();
  // OpenSSL and the resolver read their settings there.
  for (const auto& [name, value] : plan.account.variables) ::setenv(name.c_str(), value.c_str(), 1);
  const std::vector<sandbox::PathRule> rules = sandbox::system_rules(plan.account.home);
  Proxy proxy(std::move(plan), std::move(daemon), std::move(monitor));
  TRY(sandbox::confine_self(rules));
  Dispatcher(proxy).run();
}

}  // namespace
}  // namespace cordon::proxy

int main() {
  try {
    return cordon::proxy::start(cordon::Fd(cordon::sandbox::helper_channel_fd)) ? 0 : 1;
  } catch (...) {
    return 1;
  }
}
