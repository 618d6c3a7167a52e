#include <algorithm>
#include <string>

#include "base/text.h"
#include "exchange.h"
#include "property.h"
#include "protocol/http_message.h"
#include "protocol/http_routes.h"
#include "server/oauth/clients.h"
#include "server/oauth/form.h"
#include "server/oauth/page.h"
#include "targets.h"

namespace cordon::fuzz {
namespace {

using protocol::HttpRequest;

constexpr std::string_view the_token = "0123456789abcdef";

/// The whole requests that come before the end or a refusal.
std::vector<HttpRequest> read_requests(const std::vector<std::string_view>& pieces) {
  std::vector<HttpRequest> requests;
  protocol::HttpParser parser;
  std::string unread;
  for (const std::string_view piece : pieces) {
    for (unread += piece;; parser.reset()) {
      auto complete = parser.read_head(unread);
      if (complete.value_or(false)) complete = parser.read_body(unread);
      if (!complete) return requests;
      if (!*complete) break;
      requests.push_back(std::move(parser.request()));
    }
  }
  return requests;
}

std::string spelled_out(const std::vector<HttpRequest>& requests) {
  std::string text;
  for (const HttpRequest& request : requests) {
    text += fmt::format("{} {} {}\n", request.method, request.target, request.keep_alive);
    for (const auto& [name, value] : request.headers) text += fmt::format("{}: {}\n", name, value);
    text += request.body + "\n";
  }
  return text;
}

void check_head(protocol::HttpStatus status, const protocol::HttpHeaders& headers) {
  const auto line_ends = [](const std::string& head) {
    return std::ranges::count_if(head, [](char c) { return c == '\r' || c == '\n'; });
  };
  const std::string head = protocol::format_head(status, headers);
  require(line_ends(head) == line_ends(protocol::format_head(status, {})) + 2 * std::ssize(headers),
          "a header is one line", head);
}

bool looks_local(std::string_view authority) {
  const std::string host = to_lower(authority.substr(0, authority.find_first_of(":/")));
  return host == "localhost" || host.starts_with('[') ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

void check_route(const HttpRequest& request, bool needs_token) {
  const protocol::ServerIdentity identity{"fuzz", "Fuzz", "1"};
  protocol::Router router{
      identity,
      protocol::HttpAccess::create({"https://app.example"}).value(),
      protocol::Credentials::create(std::string(needs_token ? the_token : ""), {}).value(),
      {.own_url = "http://127.0.0.1:8765", .trust_proxy_headers = needs_token}};
  check_head(protocol::HttpStatus::ok, router.access.cors_headers(request, needs_token));
  const auto destination = router.route(request, "127.0.0.1");
  if (!destination) {
    check_head(destination.error().status, destination.error().headers);
    const std::string& body = destination.error().body;
    return require(body.empty() || protocol::parse_json(body), "a refusal is JSON", body);
  }
  require(request.method == "POST" && request.target.contains("/mcp"), "only a POST to /mcp is let in");
  require(needs_token
              ? request.header("authorization").value_or("").ends_with(the_token)
              : looks_local(request.header("host").value_or("")) && !request.header("x-forwarded-for"),
          "a caller has the token, or none is needed and it is local");
  if (const auto origin = request.header("origin")) {
    require(to_lower(*origin).starts_with("https://app.example") ||
                looks_local(origin->substr(origin->find("//") + 2)),
            "a page is listed or local", *origin);
  }
  const std::string& base_url = destination->approach.base_url;
  require(base_url.find_first_of("\"\\<> \r\n") == std::string::npos, "the base URL is safe to quote",
          base_url);
  check_exchange({request.body}, protocol::delivery_of(request, *destination));
}

void check_oauth_refusal(const oauth::Refusal& refusal) {
  const std::string description = refusal.plain_description();
  require(
      std::ranges::all_of(description, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; }),
      "a description has the characters of RFC 6749", description);
  const auto markup = [](const oauth::Refusal& shown) {
    return std::ranges::count_if(oauth::error_page(shown).body, [](char c) { return c == '<' || c == '"'; });
  };
  static const auto usual = markup({"invalid_request", "Plain."});
  require(markup(refusal) == usual, "text adds no markup to a page", refusal.description);
}

void check_redirect(std::string_view uri) {
  const auto redirect = oauth::parse_redirect(uri);
  if (!redirect) return;
  require(std::ranges::all_of(uri, [](char c) { return c > ' ' && c <= '~'; }) &&
              uri.find_first_of("\"#<>\\") == std::string_view::npos,
          "a redirect has nothing on which browsers differ", uri);
  const std::string lower = to_lower(uri);
  require(!lower.starts_with("javascript:") && !lower.starts_with("data:"), "a redirect runs no code", uri);
  require(!lower.starts_with("http:") || looks_local(lower.substr(7)), "plain HTTP stays on the machine",
          uri);
  require(!oauth::redirect_matches("http://127.0.0.1/back", uri) || lower.starts_with("http://127.0.0.1"),
          "only the port of a loopback redirect may differ", uri);
}

void check_oauth(std::string_view text) {
  const auto form = oauth::Form::parse("a=1&b=" + oauth::form_encode(text) + "&c=2").value();
  require(form.get("a") == "1" && form.get("b") == text && form.get("c") == "2", "a value survives a form");
  if (const auto parsed = oauth::Form::parse(text)) {
    check_redirect(parsed->get("redirect_uri"));
    if (const auto document = oauth::parse_document_url(parsed->get("client_id")))
      require(!document->host.empty() && !split(document->url, '?')[0].contains("/../"),
              "a document's URL is plain", document->url);
  } else {
    check_oauth_refusal(parsed.error());
  }
  check_oauth_refusal({"invalid_request", std::string(text.substr(0, 32)) + "."});
  for (const std::string_view line : split(text, '\n')) check_redirect(line);
  if (const auto registration = oauth::parse_registration(text)) {
    require_printable(registration->client.name);
    for (const std::string& uri : registration->client.redirect_uris)
      require(registration->client.redirect_for(uri).has_value(), "a registered redirect can be used", uri);
  }
}

}  // namespace

/// The input is what arrives on a connection, or else what a client sends to an OAuth endpoint.
void check_http(std::string_view input) {
  const std::vector<HttpRequest> requests = read_requests({input});
  require_same(spelled_out(requests), spelled_out(read_requests(pieces_of(input))),
               "the requests are the same wherever the pieces end");
  for (const HttpRequest& request : requests) {
    for (const bool needs_token : {false, true}) check_route(request, needs_token);
  }
  if (requests.empty()) check_oauth(input);
}

}  // namespace cordon::fuzz
