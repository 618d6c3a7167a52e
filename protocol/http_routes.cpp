#include "protocol/http_routes.h"

#include <algorithm>
#include <array>

#include <boost/json/serialize.hpp>

#include "base/text.h"
#include "protocol/http_monitoring.h"
#include "protocol/methods.h"

namespace cordon::protocol {

namespace json = boost::json;

namespace {

constexpr std::string_view server_card_path = "/.well-known/mcp.json";

/// The headers that tell clients apart, so that one cannot cancel another's request with the same id.
constexpr std::array<std::string_view, 4> sender_headers{"mcp-session-id", "user-agent", "origin",
                                                         "x-forwarded-for"};

/// "Text/Plain; charset=x" gives "text/plain".
std::string media_type(std::string_view value) {
  return to_lower(trim(value.substr(0, value.find(';'))));
}

HttpResponse server_card(std::string_view auth_kind, const ServerIdentity& identity) {
  const json::object card{{"serverInfo", server_info(identity)},
                          {"supportedVersions", supported_versions_json()},
                          {"capabilities", server_capabilities(identity)},
                          {"transport", json::object{{"type", "streamable-http"}, {"endpoint", mcp_path}}},
                          {"auth", json::object{{"type", auth_kind}}}};
  return {.body = json::serialize(card)};
}

/// Answers a CORS preflight, which carries no token. The browser sends the real request only if
/// cors_headers() names the page's origin.
HttpResponse preflight(const std::string& methods) {
  return {HttpStatus::no_content,
          {{"Allow", methods},
           {"Access-Control-Allow-Methods", methods},
           {"Access-Control-Allow-Headers",
            "Authorization, Content-Type, Last-Event-ID, MCP-Protocol-Version, Mcp-Method, Mcp-Name, "
            "Mcp-Session-Id"},
           {"Access-Control-Max-Age", "600"}}};
}

std::optional<HttpResponse> check_post(const HttpRequest& head) {
  // Also a guard: a page can post a form or plain text to any address without asking, but not JSON.
  if (media_type(head.header("content-type").value_or("")) != "application/json") {
    return http_refusal(HttpStatus::unsupported_media_type, "Send \"Content-Type: application/json\"");
  }
  if (!equals_ignoring_case(head.header("content-encoding").value_or("identity"), "identity")) {
    return http_refusal(HttpStatus::unsupported_media_type, "Send the body without a Content-Encoding");
  }
  if (const AcceptedForms forms = accepted_forms(head); !forms.json && !forms.event_stream) {
    return http_refusal(HttpStatus::not_acceptable, "Send \"Accept: application/json, text/event-stream\"");
  }
  if (!equals_ignoring_case(head.header("expect").value_or("100-continue"), "100-continue")) {
    return http_refusal(HttpStatus::expectation_failed, "Expect can only be 100-continue");
  }
  return std::nullopt;
}

std::expected<Caller, HttpResponse> route_mcp(const HttpRequest& head, const Approach& approach,
                                              Credentials& credentials) {
  const std::string methods = "POST, OPTIONS";
  if (head.method == "OPTIONS") return std::unexpected(preflight(methods));
  Caller caller = TRY(credentials.check(head, approach));
  if (head.method != "POST") {
    return std::unexpected(http_refusal(
        HttpStatus::method_not_allowed,
        "Use POST: this server keeps no sessions and has no stream of its own", {{"Allow", methods}}));
  }
  if (auto refusal = check_post(head)) return std::unexpected(std::move(*refusal));
  return caller;
}

HttpResponse route_server_card(const HttpRequest& head, std::string_view auth_kind,
                               const ServerIdentity& identity) {
  const std::string methods = "GET, HEAD, OPTIONS";
  if (head.method == "OPTIONS") return preflight(methods);
  if (head.method == "GET" || head.method == "HEAD") return server_card(auth_kind, identity);
  return http_refusal(HttpStatus::method_not_allowed, "Use GET", {{"Allow", methods}});
}

}  // namespace

std::expected<Destination, HttpResponse> Router::route(const HttpRequest& head, std::string_view peer) {
  if (!head.http_1_0 && !head.header("host")) {
    return std::unexpected(http_refusal(HttpStatus::bad_request, "The Host header is missing"));
  }
  const std::string path = head.path();
  Destination destination{.pages = credentials.serving(path), .approach = frontage.approach_of(head, peer)};
  if (destination.pages != nullptr) return destination;
  if (monitoring != nullptr && monitoring->serves(path)) destination.pages = monitoring;
  // A probe may name any Host, since its answer tells no more than a refusal would.
  if (destination.pages != nullptr && path != metrics_path) return destination;

  if (auto refusal = access.check_source(head, credentials.required())) {
    return std::unexpected(std::move(*refusal));
  }
  if (destination.pages != nullptr) {
    if (!credentials.opens_metrics(head))
      destination.caller = TRY(credentials.check(head, destination.approach));
    return destination;
  }
  if (path == server_card_path) return std::unexpected(route_server_card(head, credentials.kind(), identity));
  if (std::ranges::count(endpoints, path) == 0) {
    return std::unexpected(http_refusal(
        HttpStatus::not_found, fmt::format("Not found. MCP is served at {}", join(endpoints, ", "))));
  }
  destination.approach.endpoint = path;
  destination.caller = TRY(route_mcp(head, destination.approach, credentials));
  return destination;
}

AcceptedForms accepted_forms(const HttpRequest& request) {
  const std::string accept = request.header("accept").value_or("*/*");
  AcceptedForms forms;
  for (const std::string_view range : split(accept, ',')) {
    const std::string type = media_type(range);
    forms.json |= type == "*/*" || type == "application/*" || type == "application/json";
    forms.event_stream |= type == "*/*" || type == "text/*" || type == "text/event-stream";
  }
  return forms;
}

Delivery delivery_of(const HttpRequest& request, const Destination& destination) {
  // The address has no port, since a cancellation comes on another connection.
  Delivery delivery{.sender = {.name = destination.approach.address,
                               .may_be_several = true,
                               .caller = destination.caller.name},
                    .headers = MirroredHeaders{.version = request.header("mcp-protocol-version"),
                                               .method = request.header("mcp-method"),
                                               .name = request.header("mcp-name")},
                    .anonymous = destination.caller.name.empty(),
                    .has_stream = accepted_forms(request).event_stream,
                    .session_id = request.header("mcp-session-id").value_or(""),
                    .revoked = destination.caller.revoked};
  for (const std::string_view name : sender_headers) {
    delivery.sender.name.append("\n").append(request.header(name).value_or(""));
  }
  return delivery;
}

HttpStatus status_of(Ending ending) {
  switch (ending) {
    case Ending::answered:
      return HttpStatus::ok;
    case Ending::accepted:
    case Ending::cancelled:
      return HttpStatus::accepted;
    case Ending::malformed:
      return HttpStatus::bad_request;
    case Ending::unknown_method:
      return HttpStatus::not_found;
    case Ending::overloaded:
      return HttpStatus::service_unavailable;
  }
  std::unreachable();
}

}  // namespace cordon::protocol
