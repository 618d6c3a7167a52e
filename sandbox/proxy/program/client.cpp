#include "client.h"

#include <algorithm>

#include "git_services.h"
#include "requests.h"
#include "sandbox/proxy/formats/openings.h"
#include "sandbox/proxy/shim_format.h"

namespace cordon::proxy {
namespace {

enum class SocksReply : char {
  succeeded = 0,
  not_allowed = 2,
  unreachable = 4,
  refused = 5,
  unsupported = 7
};

std::string socks_reply(SocksReply reply) {
  return {socks_version, static_cast<char>(reply), 0, 1, 0, 0, 0, 0, 0, 0};
}

class Client {
 public:
  Client(Proxy& proxy, Connection& connection, Fd socket)
      : proxy_(proxy), connection_(connection), stream_(connection, std::move(socket)) {}

  Task<> serve() {
    std::string answer;
    try {
      co_await converse();
    } catch (const Failure& failure) {
      if (failure.status == 0 || (expects_ == Expects::nothing && failure.status != nobody_listens))
        connection_.abort();
      answer = answer_to(failure);
    }
    if (connection_.is_aborted()) co_return;
    // Closing with unread input resets the connection, and the client might then miss the answer.
    connection_.limit_time(std::chrono::seconds(2), true);
    co_await stream_.write(answer);
    stream_.finish_writing();
    for (bool has_more = true; has_more; has_more = co_await stream_.fill()) stream_.input.clear();
  }

 private:
  /// The language in which a refusal can still be given.
  enum class Expects { http, socks, nothing };

  std::string answer_to(const Failure& failure) const {
    using enum SocksReply;
    const int status = failure.status;
    if (expects_ == Expects::socks)
      return socks_reply(status == nobody_listens ? refused
                         : status == 403          ? not_allowed
                         : status == 400          ? unsupported
                                                  : unreachable);
    if (expects_ == Expects::nothing || status <= 0) return "";
    return own_response(status, "text/plain; charset=utf-8",
                        fmt::format("Cordon's proxy: {}\n", failure.what()));
  }

  template <class T>
  Task<T> receive(Parsed<T> (*parse)(std::string_view)) {
    for (;;) {
      auto parsed = parse(stream_.input);
      if (!parsed) throw Failure(400, std::string(parsed.error()));
      if (*parsed) co_return std::move(**parsed);
      const bool has_more = co_await stream_.fill();
      if (!has_more) throw Failure(0, "the client has gone");
    }
  }

  Task<> converse() {
    connection_.limit_time(step_time);
    if (const std::optional<Destination>& direct = connection_.admission().direct) {
      expects_ = Expects::nothing;
      co_return co_await tunnel(*direct, "");
    }
    const bool has_spoken = co_await stream_.fill();
    if (!has_spoken) co_return;
    if (stream_.input[0] == socks_version) co_return co_await serve_socks();

    Request request;
    // So that TLS or SOCKS4 is answered at once, although it holds no line.
    if (static_cast<unsigned char>(stream_.input[0]) < ' ')
      throw Failure(400, "this is neither HTTP nor SOCKS5");
    const bool has_head = co_await read_head(stream_, request.reader, 400);
    if (!has_head) co_return;
    const Head& head = request.reader.head();
    const std::optional<Site> no_site;
    if (head.target == shim::ssh_path) co_return co_await serve_ssh(proxy_, connection_, stream_, head);
    if (head.target == shim::signing_path)
      co_return co_await serve_signing(proxy_, connection_, stream_, request);
    if (head.method != "CONNECT")
      co_return co_await serve_requests(proxy_, connection_, stream_, request, no_site);
    const auto destination = policy::parse_destination(head.target, 0);
    if (!destination) throw Failure(400, "CONNECT takes host:port");
    request = Request();
    co_await tunnel(*destination, "HTTP/1.1 200 Connection established\r\n\r\n");
  }

  Task<> serve_socks() {
    expects_ = Expects::socks;
    const SocksGreeting greeting = co_await receive(parse_socks_greeting);
    stream_.input.erase(0, greeting.size);
    const std::string choice{socks_version, greeting.offers_no_authentication ? '\0' : '\xff'};
    co_await stream_.write(choice);
    if (!greeting.offers_no_authentication) co_return;
    const SocksRequest request = co_await receive(parse_socks_request);
    stream_.input.erase(0, request.size);
    const std::string opened = socks_reply(SocksReply::succeeded);
    co_await tunnel(request.destination, opened);
  }

  /// A command that began before a credential was added does not trust the proxy for its host.
  bool has_credential(const Destination& destination) {
    const bool is_trusted = std::ranges::count(connection_.admission().certified, destination.host) > 0;
    return std::ranges::any_of(proxy_.credentials_for(destination.host), [&](const Credential& one) {
      return (is_trusted || one.is_plain) && std::ranges::count(one.hosts, destination) > 0;
    });
  }

  Task<> tunnel(const Destination& destination, std::string_view opened) {
    using enum policy::HostVerdict;
    const policy::HostVerdict verdict = co_await admit(proxy_, connection_, destination);
    const bool looks_inside =
        verdict == downloads_only || (verdict == allowed && has_credential(destination));
    Link link;
    if (!looks_inside) link = co_await dial(proxy_, connection_, destination, Carrying::anything);
    co_await stream_.write(opened);
    expects_ = Expects::nothing;
    if (looks_inside) co_return co_await intercept(destination);
    // Some servers speak first.
    Task<> sending =
        verdict == inside ? copy(stream_, *link.stream) : check_and_copy(destination, *link.stream);
    co_await relay(connection_, std::move(sending), copy(*link.stream, stream_));
  }

  /// Gives whether the client speaks TLS. Many sites share one address, so the name in it decides which one
  /// answers, and must be the one that was allowed.
  Task<bool> check_server_name(const Destination& destination) {
    for (bool has_more = true; has_more && stream_.input.size() < 2 && may_be_tls(stream_.input);)
      has_more = co_await stream_.fill();
    if (stream_.input.size() < 2 || !may_be_tls(stream_.input)) co_return false;
    const policy::EgressRules& rules = connection_.admission().rules;
    if (rules.is_unfiltered) co_return true;
    Destination named = destination;
    named.host = co_await receive(parse_server_name);
    // A client that has looked the name up by itself asks for an address.
    if (named.host.empty() || named == destination ||
        (policy::parse_address(destination.host) &&
         policy::judge_host(rules, named) == policy::HostVerdict::allowed))
      co_return true;
    const std::string evidence = fmt::format("A connection to {} was blocked, because its TLS names {}.",
                                             destination.host, named.host);
    co_await proxy_.refuse(connection_, 0, "HOST_NOT_ALLOWED", evidence,
                           "Connect to the host that you mean, by its name.");
    co_return false;
  }

  Task<> check_and_copy(const Destination& destination, Stream& server) {
    co_await check_server_name(destination);
    co_await copy(stream_, server);
  }

  Task<> intercept(const Destination& destination) {
    // Clients open connections before they need them.
    connection_.lift_limit();
    std::optional<Site> site(std::in_place);
    site->destination = destination;
    site->is_tls = co_await check_server_name(destination);
    std::string problem;
    if (site->is_tls) problem = co_await stream_.start_tls(proxy_.tls().towards_client(destination.host));
    if (problem.contains("unknown ca") || problem.contains("certificate")) {
      const std::string evidence =
          fmt::format("A program refused the proxy's certificate for {}.", destination.host);
      co_await proxy_.tell(
          connection_, "PROXY_NOT_TRUSTED", evidence,
          "Cordon ends TLS for this host. Have the program trust the authorities in $SSL_CERT_FILE.");
    }
    if (!problem.empty()) throw Failure(0, problem);
    expects_ = Expects::http;
    Request request;
    const bool has_head = co_await read_head(stream_, request.reader, 400);
    if (has_head) co_await serve_requests(proxy_, connection_, stream_, request, site);
  }

  Proxy& proxy_;
  Connection& connection_;
  Stream stream_;
  Expects expects_ = Expects::http;
};

}  // namespace

Task<> serve_client(Proxy& proxy, Connection& connection, Fd socket) {
  Client client(proxy, connection, std::move(socket));
  co_await client.serve();
}

}  // namespace cordon::proxy
