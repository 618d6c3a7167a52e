#include "server/oauth/urls.h"

#include <algorithm>

#include "base/text.h"
#include "policy/hosts.h"
#include "protocol/url.h"
#include "server/oauth/form.h"

namespace cordon::oauth {
namespace {

constexpr size_t max_url_bytes = 512;

/// Schemes that run code, read local data, or hand the URL to the network or to another browser.
constexpr std::string_view unsafe_schemes =
    "about blob chrome data file filesystem firefox ftp ftps googlechrome googlechromes gopher intent jar "
    "javascript mailto microsoft-edge sftp smb sms ssh tel telnet vbscript view-source ws wss x-safari-http "
    "x-safari-https";

struct Parts {
  /// In lower case.
  std::string scheme;
  /// In lower case, and an IPv6 address with its brackets.
  std::string host;
  /// The scheme's own where none is given.
  uint16_t port = 0;
  std::string path;
  /// With its question mark.
  std::string query;

  uint16_t usual_port() const { return scheme == "https" ? 443 : 80; }
  std::string authority() const { return port == usual_port() ? host : fmt::format("{}:{}", host, port); }
  bool is_loopback_http() const {
    return scheme == "http" && (host == "127.0.0.1" || host == "[::1]" || host == "localhost");
  }
};

/// RFC 3986's grammar has no backslash, space or non-ASCII byte, on which browsers and libraries disagree.
Result<Parts> parts_of(std::string_view text) {
  if (text.size() > max_url_bytes) return fail(Code::invalid_argument, "is over {} bytes", max_url_bytes);
  const auto url = protocol::parse_url(text);
  if (!url)
    return fail(Code::invalid_argument,
                "is not an absolute URI, or has a host name that starts with an IP address");
  if (text.contains('#')) return fail(Code::invalid_argument, "must not have a fragment");
  if (url->has_userinfo()) return fail(Code::invalid_argument, "must not have a user name or a password");

  Parts parts{.scheme = to_lower(std::string(url->scheme())),
              .host = to_lower(std::string(url->encoded_host())),
              .path = std::string(url->encoded_path()),
              .query = std::string(text.substr(std::min(text.find('?'), text.size())))};
  parts.port =
      url->has_port() ? parse_integer<uint16_t>(std::string(url->port())).value_or(0) : parts.usual_port();
  if (url->has_port() && parts.port == 0 && url->port() != "0")
    return fail(Code::invalid_argument, "has no valid port");
  if ((parts.scheme == "http" || parts.scheme == "https") && !policy::parse_host(parts.host))
    return fail(Code::invalid_argument, "has no valid host");
  return parts;
}

std::string_view without_last_slash(std::string_view path) {
  return path.ends_with('/') ? path.substr(0, path.size() - 1) : path;
}

}  // namespace

Result<Redirect> parse_redirect(std::string_view uri) {
  const Parts parts = TRY(parts_of(uri));
  if (parts.scheme == "https") return Redirect{std::string(uri), Redirect::Kind::web, parts.authority()};
  if (parts.is_loopback_http())
    return Redirect{std::string(uri), Redirect::Kind::loopback, parts.authority()};
  if (parts.scheme == "http")
    return fail(Code::invalid_argument, "must use https, unless its host is 127.0.0.1, [::1] or localhost");
  if (std::ranges::count(split(unsafe_schemes, ' '), parts.scheme) > 0)
    return fail(Code::invalid_argument, "must not use the scheme {}", parts.scheme);
  return Redirect{std::string(uri), Redirect::Kind::app, parts.scheme + ":"};
}

bool redirect_matches(std::string_view registered, std::string_view requested) {
  if (registered == requested) return true;
  const auto a = parts_of(registered);
  const auto b = parts_of(requested);
  if (!a || !b || !a->is_loopback_http() || !b->is_loopback_http()) return false;
  const auto path = [](const Parts& parts) { return parts.path.empty() ? "/" : parts.path; };
  return a->host == b->host && path(*a) == path(*b) && a->query == b->query;
}

std::string_view endpoint_at_end(std::string_view path) {
  constexpr std::string_view mcp = "/mcp";
  const size_t slash = path.find_last_not_of("abcdefghijklmnopqrstuvwxyz");
  const bool ends_in_word = slash != std::string_view::npos && slash + 1 < path.size() && path[slash] == '/';
  if (path.ends_with(mcp)) return mcp;
  return ends_in_word && path.substr(0, slash).ends_with(mcp) ? path.substr(slash - mcp.size()) : "";
}

bool names_server(std::string_view resource, std::string_view base_url) {
  const auto named = parts_of(resource);
  const auto base = parts_of(base_url);
  if (!named || !base || origin_of(resource) != origin_of(base_url)) return false;
  const std::string_view path = without_last_slash(named->path);
  return path == base->path || path == base->path + std::string(endpoint_at_end(path));
}

bool is_private_channel(std::string_view base_url) {
  const auto parts = parts_of(base_url);
  if (!parts) return false;
  const auto host = policy::parse_host(parts->host);
  return parts->scheme == "https" || (host && policy::is_loopback(*host));
}

std::string origin_of(std::string_view url) {
  const auto parts = parts_of(url);
  return parts ? fmt::format("{}://{}", parts->scheme, parts->authority()) : std::string();
}

std::string_view path_of(std::string_view base_url) {
  return base_url.substr(std::min(base_url.find('/', base_url.find("//") + 2), base_url.size()));
}

bool is_document_id(std::string_view client_id) {
  return client_id.contains("://");
}

Result<DocumentUrl> parse_document_url(std::string_view client_id) {
  const Parts parts = TRY(parts_of(client_id));
  if (!client_id.starts_with("https://")) return fail(Code::invalid_argument, "must be an https URL");
  if (parts.path.size() <= 1) return fail(Code::invalid_argument, "must have a path");
  for (const std::string_view segment : split(parts.path, '/')) {
    if (const std::string name = form_decode(segment); name == "." || name == "..")
      return fail(Code::invalid_argument, "must not have . or .. in its path");
  }
  return DocumentUrl{std::string(client_id), policy::parse_host(parts.host).value_or(""), parts.port};
}

}  // namespace cordon::oauth
