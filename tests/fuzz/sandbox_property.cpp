#include <optional>
#include <string>

#include "base/text.h"
#include "commands/cell/broker.h"
#include "policy/hosts.h"
#include "property.h"
#include "sandbox/channel.h"
#include "sandbox/messages.h"
#include "sandbox/proxy/framing.h"
#include "sandbox/proxy/handshake.h"
#include "targets.h"

namespace cordon::fuzz {
namespace {

template <class... Messages>
void check_messages(std::string_view bytes) {
  const auto check = [&]<class Message>(Message message) {
    std::string_view rest = bytes;
    if (!sandbox::decode_from(rest, message)) return;
    const std::string encoded = sandbox::encode(message);
    require_same(encoded, bytes.substr(0, bytes.size() - rest.size()), "a message has one encoding");
    require(sandbox::decode<Message>(bytes).has_value() == rest.empty(), "bytes after a message are refused");
    require(!sandbox::decode<Message>(encoded.substr(0, encoded.size() - 1)),
            "a message cut short is refused");
  };
  (check(Messages{}), ...);
}

/// A handshake is complete at exactly the size that it reports, whatever follows it.
template <class Parse>
auto parse_handshake(std::string_view bytes, Parse parse) {
  auto parsed = parse(bytes).value_or(std::nullopt);
  if (!parsed) return parsed;
  require(parsed->size <= bytes.size(), "a handshake lies within its bytes");
  const auto exact = parse(bytes.substr(0, parsed->size)).value_or(std::nullopt);
  require(exact && exact->size == parsed->size, "what follows a handshake is not needed");
  for (const size_t size : {size_t{1}, parsed->size / 2, parsed->size - 1}) {
    const auto early = parse(bytes.substr(0, size));
    require(early && !*early, "the start of a handshake asks for more", bytes.substr(0, size));
  }
  return parsed;
}

template <class Filter>
std::optional<std::string> filtered(Filter filter, const std::vector<std::string_view>& pieces) {
  std::string passed;
  for (const std::string_view piece : pieces) {
    const auto more = filter(piece);
    if (!more) return std::nullopt;
    passed += *more;
  }
  return passed;
}

template <class Filter>
std::optional<std::string> check_filter(const Filter& filter, std::string_view bytes) {
  auto passed = filtered(filter, {bytes});
  require(passed == filtered(filter, pieces_of(bytes)), "a stream passes the same in pieces");
  require(!passed || filtered(filter, {*passed}) == passed, "what was passed passes again unchanged");
  return passed;
}

void check_forwarding(const proxy::Request& request, std::string_view rest) {
  const std::string head = proxy::forwarded_head(*request.plain, request.destination, "");
  const auto again = proxy::parse_http_request(head).value_or(std::nullopt);
  require(again && again->plain && again->size == head.size(), "one whole head is sent on", head);
  require_same(again->destination.text(), request.destination.text(), "a further proxy reads the same host");
  require(again->plain->body_bytes == request.plain->body_bytes, "it reads the same length", head);
  require(!to_lower(head).contains("\nproxy-authorization:"), "the proxy's credentials stay behind", head);

  const auto body = check_filter(proxy::OneBody(request.plain->body_bytes), rest);
  if (const auto length = request.plain->body_bytes)
    require(body == rest.substr(0, *length), "the body passes, and nothing after it");
}

}  // namespace

/// The input is what a command sends to the proxy, what a server answers, or a message of the helper or the
/// broker.
void check_sandbox(std::string_view input) {
  using namespace sandbox;
  check_messages<CellPlan, Errand, Enclosure, Execution, Readiness, Order, Report, Mount, Error>(input);
  check_messages<cell::BrokerRequest, cell::StartedCell>(input);

  const auto greeting = parse_handshake(input, proxy::parse_socks_greeting);
  const auto socks = parse_handshake(input.substr(greeting ? greeting->size : 0), proxy::parse_socks_request);
  const auto http = parse_handshake(input, proxy::parse_http_request);
  for (const auto& request : {socks, http}) {
    require(!request || (!request->destination.host.empty() && request->destination.port != 0),
            "a request names a host and a port");
  }
  if (http && http->plain && policy::parse_host(http->destination.host))
    check_forwarding(*http, input.substr(http->size));
  parse_handshake(input, proxy::parse_http_response);
  check_filter(proxy::ClosingResponse(), input);
}

}  // namespace cordon::fuzz
