// OAuth clients: what one says about itself, and the store of those that have registered.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/state/database.h"
#include "server/oauth/refusal.h"
#include "server/oauth/urls.h"

namespace cordon::oauth {

struct Client {
  enum class Source { registration, document, settings };

  std::string id;
  /// What the client calls itself, which nobody has verified. Shortened, and free of invisible characters.
  std::string name;
  /// Each has passed parse_redirect.
  std::vector<std::string> redirect_uris;
  /// SHA-256 in hex. Empty for a public client.
  std::string secret_hash;
  Source source = Source::registration;
  /// Whether the operator has set it up, or allowed it before.
  bool is_approved = false;

  /// Matches a request's `redirect_uri` against the registered ones. It may be left out if there is only one.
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

/// How many registered clients may wait for their first approval.
inline constexpr int64_t max_waiting_clients = 256;

/// The pre-registered client, and those that registered themselves. Thread-safe.
class Clients {
 public:
  Clients(const std::string& state_folder, std::optional<Client> preregistered);

  Result<std::optional<Client>> find(const std::string& id);

  /// Anyone may register, so past the limit this drops the oldest waiting client of the address that has the
  /// most. An approved client is never dropped.
  Result<> add(const Client& client, const std::string& address);

  /// Marks a client as approved. If add() dropped it while the consent page was open, it is stored again.
  Result<> approve(const Client& client);

 private:
  state::Database database_;
  const std::optional<Client> preregistered_;
};

}  // namespace cordon::oauth
