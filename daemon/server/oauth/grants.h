// What the operator has allowed each client, and the codes and tokens that prove it.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/state/database.h"
#include "server/oauth/options.h"
#include "server/oauth/refusal.h"

namespace cordon::oauth {

/// The SHA-256 in Base64, with padding.
std::string sha256_base64(std::string_view bytes);

/// PKCE (RFC 7636), with the method S256 alone.
bool is_challenge(std::string_view text);

/// False too for a verifier that is malformed, or short enough to guess.
bool verifier_matches(std::string_view verifier, std::string_view challenge);

/// A grant's holder appears in the audit log and elsewhere under a caller name with this prefix.
inline constexpr std::string_view caller_prefix = "oauth:";

/// What the operator allowed.
struct Consent {
  Client client;
  Redirect redirect;
  /// The PKCE challenge, for S256.
  std::string challenge;
  /// The server's base URL.
  std::string audience;
};

/// Who presents a code or a token, and to which base URL.
struct Bearer {
  std::string client_id;
  std::string audience;
};

struct Tokens {
  std::string access;
  std::string refresh;
};

/// A grant as `cordon token list` shows it.
struct Grant {
  std::string caller;
  std::string client_name;
  std::string redirect_uri;
  int64_t created = 0;
  int64_t refreshed = 0;
  int64_t expires = 0;
};

/// Each grant is one consent, its code, and every token that descends from it. Threads and processes may
/// share them. Times are Unix seconds.
class Grants {
 public:
  explicit Grants(const std::string& state_folder, Lifetimes lifetimes = {});

  /// Gives the authorization code.
  Result<std::string> begin(const Consent& consent, int64_t now);

  /// Exchanges a code for tokens. A code works once. If it comes again with the right verifier, it has been
  /// stolen, so the grant is revoked. `redirect_uri` may be empty.
  Outcome<Tokens> redeem(const Bearer& bearer, std::string_view code, std::string_view verifier,
                         std::string_view redirect_uri, int64_t now);

  /// Exchanges a refresh token for new tokens. The old one still works for `refresh_grace`, so that a client
  /// can retry and its other processes can catch up. After that it is refused. Only with a grace of 0 does
  /// its use revoke the grant.
  Outcome<Tokens> refresh(const Bearer& bearer, std::string_view token, int64_t now);

  /// The caller of a live access token. It never waits for a writer.
  Result<std::optional<std::string>> identify(std::string_view token, std::string_view audience, int64_t now);

  /// False once the grant is revoked.
  Result<bool> exists(std::string_view caller);

  /// Ends an access token, or a refresh token's whole grant. Another client's token is refused.
  Outcome<> revoke_token(std::string_view client_id, std::string_view token);

  /// The live grants, oldest first.
  Result<std::vector<Grant>> list(int64_t now);

  /// Whether there was such a grant.
  Result<bool> revoke(std::string_view caller);

 private:
  Result<Tokens> issue(state::Transaction& transaction, const std::string& caller, std::string_view family,
                       int64_t now) const;

  std::string state_folder_;
  const Lifetimes lifetimes_;
  state::Database writer_;
  state::Database reader_;
};

}  // namespace cordon::oauth
