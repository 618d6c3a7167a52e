#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/oauth/refusal.h"
#include "server/oauth/urls.h"

namespace cordon::oauth {

struct Client {
  enum class Source { registration, document, settings };

  std::string id;
  /// The client's own claim, cut to length and with nothing invisible in it.
  std::string name;
  /// Each has passed parse_redirect.
  std::vector<std::string> redirect_uris;
  /// SHA-256 in hex. Empty for a public client.
  std::string secret_hash;
  Source source = Source::registration;
  /// Whether the operator has set it up, or allowed it before.
  bool is_approved = false;

  /// Where a request's `redirect_uri` leads. That may be empty if only one is registered.
  Outcome<Redirect> redirect_for(std::string_view requested) const;
};

/// What a client asks to be registered as. It has no ID or secret yet.
struct Registration {
  Client client;
  /// "none", "client_secret_basic" or "client_secret_post".
  std::string auth_method;
};

/// Reads RFC 7591 metadata. Fields, grant types and response types that Cordon does not know are dropped.
Outcome<Registration> parse_registration(std::string_view text);

/// Reads the client ID metadata document that was fetched from `url`.
Outcome<Client> parse_document(std::string_view text, const std::string& url);

}  // namespace cordon::oauth
