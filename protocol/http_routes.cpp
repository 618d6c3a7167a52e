#include "protocol/http_routes.h"

#include <array>

#include <boost/json/serialize.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>

#include "base/text.h"
#include "protocol/methods.h"

namespace cordon::protocol {

namespace json = boost::json;

namespace {

constexpr std::string_view server_card_path = "/.well-known/mcp.json";

/// What tells clients apart where there are no sessions.
constexpr std::array<std::string_view, 4> sender_headers{"mcp-session-id", "user-agent", "origin",
                                                         "x-forwarded-for"};

std::string path_of_target(std::string_view target) {
  const auto url = target.starts_with('/') ? boost::urls::parse_origin_form(target)
                                           : boost::urls::parse_absolute_uri(target);
  std::string path = url ? std::string(url->encoded_path()) : "";
  if (path.ends_with('/')) path.pop_back();
  return path;
}

/// "Text/Plain; charset=x" gives "text/plain".
std::string media_type(std::string_view value) {
  return to_lower(trim(value.substr(0, value.find(';'))));
}

HttpResponse server_card(const HttpAccess& access, const ServerIdentity& identity) {
  const json::object card{{"serverInfo", server_info(identity)},
                          {"supportedVersions", supported_versions_json()},
                          {"capabilities", server_capabilities()},
                          {"transport", json::object{{"type", "streamable-http"}, {"endpoint", mcp_path}}},
                          {"auth", json::object{{"type", access.requires_token() ? "bearer" : "none"}}}};
  return {.body = json::serialize(card)};
}

/// A browser sends no credentials with this. It goes on only if cors_headers() names its origin.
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

std::optional<HttpResponse> route_mcp(const HttpRequest& head, const HttpAccess& access) {
  const std::string methods = "POST, OPTIONS";
  if (head.method == "OPTIONS") return preflight(methods);
  if (auto refusal = access.check_credentials(head)) return refusal;
  if (head.method == "POST") return check_post(head);
  return http_refusal(HttpStatus::method_not_allowed,
                      "Use POST: this server keeps no sessions and has no stream of its own",
                      {{"Allow", methods}});
}

HttpResponse route_server_card(const HttpRequest& head, const HttpAccess& access,
                               const ServerIdentity& identity) {
  const std::string methods = "GET, HEAD, OPTIONS";
  if (head.method == "OPTIONS") return preflight(methods);
  if (head.method == "GET" || head.method == "HEAD") return server_card(access, identity);
  return http_refusal(HttpStatus::method_not_allowed, "Use GET", {{"Allow", methods}});
}

}  // namespace

std::optional<HttpResponse> route(const HttpRequest& head, const HttpAccess& access,
                                  const ServerIdentity& identity) {
  if (!head.http_1_0 && !head.header("host")) {
    return http_refusal(HttpStatus::bad_request, "The Host header is missing");
  }
  if (auto refusal = access.check_source(head)) return refusal;
  const std::string path = path_of_target(head.target);
  if (path == mcp_path) return route_mcp(head, access);
  if (path == server_card_path) return route_server_card(head, access, identity);
  return http_refusal(HttpStatus::not_found, fmt::format("Not found. The MCP endpoint is {}", mcp_path));
}

AcceptedForms accepted_forms(const HttpRequest& request) {
  const std::string accept = request.header("accept").value_or("*/*");
  AcceptedForms forms;
  for (const std::string_view range : split(accept, ',')) {
    const std::string type = media_type(range);
    forms.json |= type == "*/*" || type == "application/*" || type == "application/json";
    forms.event_stream |= type == "*/*" || type == "text/*" || type == "text/event-stream";
  }
  // A stream is sent in chunks, which HTTP/1.0 lacks.
  forms.event_stream &= !request.http_1_0;
  return forms;
}

Delivery delivery_of(const HttpRequest& request, std::string_view peer, const HttpAccess& access) {
  Delivery delivery{.sender = {.name = std::string(peer), .may_be_several = true},
                    .headers = MirroredHeaders{.version = request.header("mcp-protocol-version"),
                                               .method = request.header("mcp-method"),
                                               .name = request.header("mcp-name")},
                    .anonymous = !access.requires_token(),
                    .has_stream = accepted_forms(request).event_stream,
                    .session_id = request.header("mcp-session-id").value_or("")};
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
