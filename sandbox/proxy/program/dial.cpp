#include "dial.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "sandbox/proxy/route.h"

namespace cordon::proxy {
namespace {

using policy::HostVerdict;

/// A command that connects to the machine's name means the sandbox.
HostVerdict verdict_for(const policy::EgressRules& rules, const Destination& destination) {
  static const std::string own_name = [] {
    utsname names{};
    ::uname(&names);
    return to_lower(names.nodename);
  }();
  const bool is_named = rules.is_unfiltered ||
                        std::ranges::count(rules.operator_hosts, destination.host) > 0 ||
                        std::ranges::count(rules.users_own, destination) > 0;
  return destination.host == own_name && !is_named ? HostVerdict::inside
                                                   : policy::judge_host(rules, destination);
}

Task<> forbid(Proxy& proxy, Connection& connection, const NoRoute& refusal) {
  if (refusal.fix.empty()) throw Failure(502, refusal.evidence);
  co_await proxy.refuse(connection, 403, "HOST_NOT_ALLOWED", refusal.evidence, refusal.fix);
}

/// A look-up cannot be interrupted, so it runs on another thread, which may outlast the connection.
Task<Route> look_up(Proxy& proxy, Connection& connection, const Destination& destination, bool is_tunnel) {
  struct Search {
    Fd ended{::eventfd(0, EFD_CLOEXEC)};
    std::mutex mutex;
    std::expected<Route, NoRoute> route;
  };
  const auto search = std::make_shared<Search>();
  const bool is_posted =
      proxy.look_ups().post([search, rules = connection.admission().rules, &proxy, destination, is_tunnel] {
        const std::scoped_lock lock(search->mutex);
        search->route = find_route(rules, proxy.variables(), destination, is_tunnel);
        ::eventfd_write(search->ended.get(), 1);
      });
  if (!is_posted) throw Failure(502, "there is no thread for a look-up");
  co_await connection.wait_readable(search->ended.get());
  const auto route = [&] {
    const std::scoped_lock lock(search->mutex);
    return std::move(search->route);
  }();
  if (!route) co_await forbid(proxy, connection, route.error());
  Question question{.kind = Question::Kind::is_own_port, .destination = destination};
  if (route->is_local && !connection.admission().rules.is_unfiltered) {
    const auto reply = co_await proxy.ask_daemon(connection, question);
    const NoRoute refusal = cordons_own_port(destination);
    if (!reply || reply->bytes != sandbox::encode(false)) co_await forbid(proxy, connection, refusal);
  }
  co_return *route;
}

Task<Result<Fd>> open_socket(Proxy& proxy, Connection& connection, int family, bool is_inside) {
  if (!is_inside) co_return open_host_socket(family);
  Question question{.kind = Question::Kind::socket_inside, .family = family};
  auto reply = co_await proxy.ask_daemon(connection, question);
  if (!reply || reply->fds.empty()) co_return fail(Code::sandbox_unavailable, "the sandbox has ended");
  co_return std::move(reply->fds[0]);
}

/// Connects to whichever address answers first. The attempts start in order, a moment apart.
Task<Result<Fd>> connect_any(Proxy& proxy, Connection& connection, const Route& route, bool is_inside) {
  constexpr itimerspec head_start{.it_value = {.tv_nsec = 250'000'000}};
  constexpr size_t max_addresses = 16;
  const Fd events(::epoll_create1(EPOLL_CLOEXEC));
  const Fd timer(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
  const auto watch = [&](int fd, uint32_t what) {
    epoll_event event{.events = what | EPOLLET, .data = {.fd = fd}};
    if (::epoll_ctl(events.get(), EPOLL_CTL_ADD, fd, &event) != 0)
      throw Failure(502, "the proxy has no descriptor left");
  };
  watch(timer.get(), EPOLLIN);
  std::map<int, Fd> attempts;
  std::optional<Error> first_error;
  for (size_t next = 0; next < std::min(route.addresses.size(), max_addresses) || !attempts.empty();) {
    if (next < std::min(route.addresses.size(), max_addresses)) {
      const Address& address = route.addresses[next++];
      auto socket = co_await open_socket(proxy, connection, family_of(address), is_inside);
      const Result<> started =
          socket ? start_connecting(socket->get(), address, route.port) : std::unexpected(socket.error());
      if (!started) {
        first_error = first_error.value_or(started.error());
        continue;
      }
      const int fd = socket->get();
      watch(fd, EPOLLOUT);
      attempts[fd] = std::move(*socket);
      ::timerfd_settime(timer.get(), 0, &head_start, nullptr);
    }
    epoll_event ready{};
    while (::epoll_wait(events.get(), &ready, 1, 0) != 1) co_await connection.wait_readable(events.get());
    auto attempt = attempts.extract(int{ready.data.fd});
    if (attempt.empty()) continue;
    const Result<> finished = finish_connecting(attempt.key());
    if (finished) co_return std::move(attempt.mapped());
    first_error = first_error.value_or(finished.error());
  }
  co_return std::unexpected(first_error.value_or(system_error(EHOSTUNREACH, "cannot connect")));
}

Task<> open_tunnel(Link& link, const Destination& destination) {
  const std::string request =
      fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", destination.text(), *link.proxy_headers);
  link.proxy_headers.reset();
  co_await link.stream->write(request);
  MessageReader response(MessageReader::Kind::response_without_body);
  const bool has_answered = co_await read_head(*link.stream, response, 502);
  const int status = has_answered ? response.head().status : 0;
  if (status / 100 != 2)
    throw Failure(502, fmt::format("the machine's own proxy opened no tunnel: it answered {}", status));
}

Task<> secure(Proxy& proxy, Connection& connection, Link& link, const Destination& destination) {
  const std::string problem = co_await link.stream->start_tls(proxy.tls().towards_server(destination.host));
  if (problem.empty()) co_return;
  const std::string evidence =
      fmt::format("TLS with {} failed, so nothing was sent: {}.", destination.text(), problem);
  co_await proxy.refuse(connection, 502, "SERVER_NOT_VERIFIED", evidence,
                        "If the server has an authority of its own, the user can name that in SSL_CERT_FILE "
                        "when they start Cordon.");
}

}  // namespace

Task<> refuse_for_a_grant(Proxy& proxy, Connection& connection, const Destination& destination,
                          std::string message) {
  Question question{.kind = Question::Kind::blocked, .destination = destination};
  co_await proxy.ask_daemon(connection, question);
  throw Failure(403, message);
}

Task<HostVerdict> admit(Proxy& proxy, Connection& connection, const Destination& destination) {
  if (connection.admission().is_foreign) throw Failure(403, std::string(foreign_connection));
  const HostVerdict verdict = verdict_for(connection.admission().rules, destination);
  if (verdict == HostVerdict::needs_grant) {
    std::string message = fmt::format("this command has no network permission for {}.", destination.host);
    co_await refuse_for_a_grant(proxy, connection, destination, std::move(message));
  }
  if (verdict == HostVerdict::needs_operator) {
    const NoRoute refusal = left_to_the_operator(destination.host);
    co_await forbid(proxy, connection, refusal);
  }
  co_return verdict;
}

Task<Link> dial(Proxy& proxy, Connection& connection, const Destination& destination, Carrying carrying) {
  connection.limit_time(step_time);
  // Clients disagree about NO_PROXY, so the proxy leads back to the sandbox's own servers.
  const bool is_inside = verdict_for(connection.admission().rules, destination) == HostVerdict::inside;
  Route route{{loopbacks.begin(), loopbacks.end()}, destination.port};
  if (const auto literal = policy::parse_address(destination.host)) route.addresses.assign(1, *literal);
  if (!is_inside)
    route = co_await look_up(proxy, connection, destination, carrying != Carrying::plain_requests);

  auto socket = co_await connect_any(proxy, connection, route, is_inside);
  if (!socket && is_inside && socket.error().system_error == ECONNREFUSED) {
    const std::string evidence = fmt::format("Nothing listened at {} in the sandbox.", destination.text());
    co_await proxy.refuse(
        connection, nobody_listens, "LOOPBACK_IS_PRIVATE", evidence,
        "The sandbox has a loopback of its own. To reach a server on the machine's, ask the user to run "
        "`cordon forward PORT`, or to start Cordon with --allow-host ADDRESS.");
  }
  if (!socket) {
    throw Failure(
        502, fmt::format("{}: {}{}", destination.text(),
                         route.proxy_headers ? "the machine's own proxy: " : "", socket.error().message));
  }
  Link link;
  link.stream = std::make_unique<Stream>(connection, std::move(*socket));
  link.proxy_headers = route.proxy_headers;
  if (link.proxy_headers && carrying != Carrying::plain_requests) co_await open_tunnel(link, destination);
  if (carrying == Carrying::tls) co_await secure(proxy, connection, link, destination);
  connection.lift_limit();
  co_return link;
}

Task<bool> read_head(Stream& stream, MessageReader& reader, int status) {
  for (std::string no_body;;) {
    stream.input.erase(0, or_fail(reader.put(stream.input, no_body), status));
    if (reader.has_head()) co_return true;
    const bool has_more = co_await stream.fill();
    if (!has_more) co_return false;
  }
}

Task<> read_body(Stream& stream, MessageReader& reader, std::string& body, int status) {
  for (const size_t before = body.size();;) {
    stream.input.erase(0, or_fail(reader.put(stream.input, body), status));
    if (body.size() > before || reader.is_done()) co_return;
    if (body.empty()) body.shrink_to_fit();
    const bool has_more = co_await stream.fill();
    if (!has_more) or_fail(reader.finish(), status);
  }
}

}  // namespace cordon::proxy
