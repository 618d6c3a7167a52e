// Every decision that OAuth makes about a URL, as pure functions.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace cordon::oauth {

/// A redirect URI that a code may be sent to.
struct Redirect {
  enum class Kind { web, loopback, app };

  std::string uri;
  Kind kind = Kind::web;
  /// What the person should check: the host and port, or an app's scheme.
  std::string place;
};

/// Takes https, http to the loopback, and an app's own scheme. The message completes "The redirect URI ...".
Result<Redirect> parse_redirect(std::string_view uri);

/// The same text, except that a loopback URI may have any port (RFC 8252, 7.3).
bool redirect_matches(std::string_view registered, std::string_view requested);

/// The "/mcp" or "/mcp/NAME" that a path ends in. Empty where there is none.
std::string_view endpoint_at_end(std::string_view path);

/// Whether an RFC 8707 `resource` is the server at `base_url`, or one of its MCP endpoints.
bool names_server(std::string_view resource, std::string_view base_url);

/// Whether it is safe to send a password to this URL: https, or http to the loopback.
bool is_private_channel(std::string_view base_url);

/// Scheme, host and port as a browser's Origin header spells them. Empty for a malformed URL.
std::string origin_of(std::string_view url);

/// What follows the host and port.
std::string_view path_of(std::string_view base_url);

/// Whether the client ID is meant as the URL of a metadata document.
bool is_document_id(std::string_view client_id);

/// A client ID that a metadata document may be fetched from.
struct DocumentUrl {
  std::string url;
  /// From policy::parse_host.
  std::string host;
  uint16_t port = 0;
};

/// The message completes "The client ID ...".
Result<DocumentUrl> parse_document_url(std::string_view client_id);

}  // namespace cordon::oauth
