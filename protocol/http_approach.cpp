#include "protocol/http_approach.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "protocol/sockets.h"

namespace cordon::protocol {
namespace {

/// What the nearest proxy says. Each part may be empty.
struct Hop {
  std::string client;
  std::string scheme;
  std::string host;
};

bool is_made_of(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || punctuation.contains(c);
  });
}

/// "a:1" gives "a", and "[::1]:1" gives "[::1]".
std::string_view without_port(std::string_view authority) {
  const size_t colon = authority.rfind(':');
  return colon == std::string_view::npos || authority.ends_with(']') ? authority : authority.substr(0, colon);
}

/// "scheme://host[:port]". It goes into headers, pages and tokens, so only plain names and addresses pass.
std::optional<std::string> plain_origin(std::string_view scheme, std::string_view authority) {
  if (scheme != "http" && scheme != "https") return std::nullopt;
  const std::string_view host = without_port(authority);
  const bool valid = host.starts_with('[') ? host.contains(':') && parse_address(host).has_value()
                                           : !host.empty() && host.size() <= 253 && is_made_of(host, ".-_");
  if (!valid) return std::nullopt;
  std::string origin = fmt::format("{}://{}", scheme, to_lower(host));
  if (host.size() == authority.size()) return origin;
  const auto port = parse_integer<uint16_t>(authority.substr(host.size() + 1));
  if (!port) return std::nullopt;
  if (*port != (scheme == "https" ? 443 : 80)) origin += fmt::format(":{}", *port);
  return origin;
}

/// Each proxy appends to these lists, so all but the last item may be the client's own words.
std::string last_item(const std::optional<std::string>& list) {
  return list ? std::string(trim(split(*list, ',').back())) : "";
}

/// Reads the X-Forwarded-* headers, or else Forwarded, and never mixes the two: a proxy that writes one kind
/// passes the other on as the client sent it.
Hop nearest_hop(const HttpRequest& request) {
  Hop hop{last_item(request.header("x-forwarded-for")), last_item(request.header("x-forwarded-proto")),
          last_item(request.header("x-forwarded-host"))};
  if (!hop.client.empty() || !hop.scheme.empty() || !hop.host.empty()) return hop;

  const std::string element = last_item(request.header("forwarded"));
  for (const std::string_view pair : split(element, ';')) {
    const size_t equals = pair.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string name = to_lower(trim(pair.substr(0, equals)));
    std::string_view value = trim(pair.substr(equals + 1));
    if (value.size() >= 2 && value.starts_with('"') && value.ends_with('"')) {
      value = value.substr(1, value.size() - 2);
    }
    if (name == "for") hop.client = value;
    if (name == "proto") hop.scheme = value;
    if (name == "host") hop.host = value;
  }
  return hop;
}

}  // namespace

Result<std::string> base_url_of(std::string_view server_url) {
  const std::string_view url = trim(server_url);
  const size_t separator = url.find("://");
  const std::string_view rest = separator == std::string_view::npos ? "" : url.substr(separator + 3);
  const std::string_view authority = rest.substr(0, rest.find('/'));
  std::string_view path = rest.substr(authority.size());
  while (path.ends_with('/')) path.remove_suffix(1);
  if (path.ends_with("/mcp")) path.remove_suffix(std::string_view("/mcp").size());

  const std::optional<std::string> origin = plain_origin(to_lower(url.substr(0, separator)), authority);
  if (origin && is_made_of(path, "/.-_~")) return *origin + std::string(path);
  // The URL is not quoted, since a password may be what is wrong with it.
  return fail(Code::invalid_argument,
              "--server-url must be an http or https URL with no user, query or fragment, such as "
              "https://cordon.example");
}

Approach Frontage::approach_of(const HttpRequest& request, std::string_view peer) const {
  const Hop hop = trust_proxy_headers ? nearest_hop(request) : Hop();
  std::optional<SocketAddress> client = parse_address(hop.client);
  if (!client) client = parse_address(without_port(hop.client));
  Approach approach{.address = client ? client->ip() : std::string(peer), .base_url = public_url};
  if (!public_url.empty()) return approach;

  std::string scheme = to_lower(hop.scheme);
  if (scheme != "http" && scheme != "https") scheme = own_url.substr(0, own_url.find(':'));
  std::optional<std::string> origin = plain_origin(scheme, hop.host);
  if (!origin) origin = plain_origin(scheme, request.header("host").value_or(""));
  approach.base_url = origin.value_or(own_url);
  return approach;
}

}  // namespace cordon::protocol
