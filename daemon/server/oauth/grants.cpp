#include "server/oauth/grants.h"

#include <algorithm>
#include <cstdint>

#include "base/crypto.h"
#include "base/log.h"
#include "base/text.h"
#include "permissions/grant_store.h"
#include "server/oauth/form.h"
#include "server/oauth/schema.h"

namespace cordon::oauth {
namespace {

constexpr size_t challenge_size = 43;
constexpr size_t max_verifier_size = 128;

bool is_unreserved(std::string_view text) {
  return form_encode(text) == text;
}

}  // namespace

std::string sha256_base64(std::string_view bytes) {
  const std::string hex = sha256_hex(bytes);
  std::string digest;
  for (size_t at = 0; at < hex.size(); at += 2)
    digest += static_cast<char>(parse_integer<uint8_t>(hex.substr(at, 2), 16).value_or(0));
  return to_base64(digest);
}

bool is_challenge(std::string_view text) {
  return text.size() == challenge_size && is_unreserved(text);
}

bool verifier_matches(std::string_view verifier, std::string_view challenge) {
  if (verifier.size() < challenge_size || verifier.size() > max_verifier_size || !is_unreserved(verifier))
    return false;
  std::string derived = sha256_base64(verifier).substr(0, challenge_size);
  std::ranges::replace(derived, '+', '-');
  std::ranges::replace(derived, '/', '_');
  return secrets_equal(derived, challenge);
}

namespace {

constexpr std::string_view access_prefix = "cordon_at_";
constexpr std::string_view refresh_prefix = "cordon_rt_";
constexpr size_t secret_bytes = 32;
constexpr size_t family_bytes = 16;
/// A client that refreshes in a loop loses its oldest tokens.
constexpr int64_t max_tokens_per_grant = 256;

/// All of a grant's refresh tokens start with one secret. So an old one is recognized however long ago it was
/// replaced, with no row kept for it.
std::string_view family_of(std::string_view token) {
  return token.starts_with(refresh_prefix) ? token.substr(refresh_prefix.size(), 2 * family_bytes) : "";
}

/// Such as "oauth:claude-code-3f9a1c20".
std::string new_caller(std::string_view client_name) {
  std::string slug;
  for (const char c : to_lower(client_name.substr(0, 24))) {
    if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9')) {
      slug += c;
    } else if (!slug.empty() && !slug.ends_with('-')) {
      slug += '-';
    }
  }
  if (!slug.empty() && !slug.ends_with('-')) slug += '-';
  return fmt::format("{}{}{}", caller_prefix, slug, random_hex(4));
}

std::unexpected<Refusal> invalid_grant(std::string_view why) {
  return refuse("invalid_grant", "{}", why);
}

/// Revokes a grant and refuses the request. The refusal is inside a successful Result, because an error would
/// roll the revocation back.
Result<Outcome<Tokens>> end_grant(state::Transaction& transaction, const std::string& state_folder,
                                  const std::string& caller, std::string_view why) {
  TRY(transaction.run("DELETE FROM grants WHERE caller = ?", {caller}));
  permissions::end_grants_of(state_folder, caller);
  log::warning("revoked {}: {}", caller, why);
  return Outcome<Tokens>(invalid_grant(fmt::format("{} Authorize again.", why)));
}

Outcome<Tokens> exchange(state::Database& database,
                         const std::function<Result<Outcome<Tokens>>(state::Transaction&)>& work) {
  Outcome<Tokens> outcome;
  TRY(database.write([&](state::Transaction& transaction) -> Result<> {
    auto result = work(transaction);
    if (!result) return std::unexpected(result.error());
    outcome = std::move(*result);
    return {};
  }));
  return outcome;
}

}  // namespace

Grants::Grants(const std::string& state_folder, Lifetimes lifetimes)
    : state_folder_(state_folder),
      lifetimes_(lifetimes),
      writer_(open_database(state_folder)),
      reader_(open_database(state_folder)) {}

Result<std::string> Grants::begin(const Consent& consent, int64_t now) {
  std::string code = random_hex(secret_bytes);
  const std::string caller = new_caller(consent.client.name);
  const auto stored = writer_.write([&](state::Transaction& transaction) -> Result<> {
    TRY(transaction.run("DELETE FROM grants WHERE expires < ?", {now}));
    TRY(transaction.run(
        "INSERT INTO grants VALUES (?, ?, ?, ?, ?, ?, ?, NULL, ?, ?, ?)",
        {caller, consent.client.id, consent.client.name, consent.audience, consent.redirect.uri,
         consent.challenge, sha256_hex(code), now, now, now + lifetimes_.code}));
    return {};
  });
  if (!stored) return std::unexpected(stored.error());
  log::info("allowed {}, which returns to {}", caller, consent.redirect.place);
  return code;
}

Outcome<Tokens> Grants::redeem(const Bearer& bearer, std::string_view code, std::string_view verifier,
                               std::string_view redirect_uri, int64_t now) {
  return exchange(writer_, [&](state::Transaction& transaction) -> Result<Outcome<Tokens>> {
    const auto rows = TRY(transaction.run(R"(
      SELECT caller, challenge, redirect_uri, audience, family_hash IS NOT NULL FROM grants
      WHERE code_hash = ? AND client_id = ? AND expires >= ?)",
                                          {sha256_hex(code), bearer.client_id, now}));
    if (rows.empty())
      return Outcome<Tokens>(invalid_grant("The code is unknown, expired or another client's."));
    const state::Row& grant = rows.front();
    const std::string& caller = grant.text(0);

    std::string_view fault;
    if (grant.text(3) != bearer.audience) fault = "The code was issued for another server URL.";
    if (!redirect_uri.empty() && redirect_uri != grant.text(2))
      fault = "The code was sent to another redirect URI.";
    if (!verifier_matches(verifier, grant.text(1))) fault = "The code_verifier does not match the challenge.";
    if (grant.number(4) != 0) {
      // One who has only seen the code, in a browser's history say, must not be able to end the grant.
      if (!fault.empty()) return Outcome<Tokens>(invalid_grant(fault));
      fault = "The code was used twice.";
    }
    if (!fault.empty()) return end_grant(transaction, state_folder_, caller, fault);
    return Outcome<Tokens>(TRY(issue(transaction, caller, random_hex(family_bytes), now)));
  });
}

Outcome<Tokens> Grants::refresh(const Bearer& bearer, std::string_view token, int64_t now) {
  const std::string_view family = family_of(token);
  return exchange(writer_, [&](state::Transaction& transaction) -> Result<Outcome<Tokens>> {
    const auto grants = TRY(transaction.run(
        "SELECT caller FROM grants WHERE family_hash = ? AND client_id = ? AND audience = ? AND expires >= ?",
        {sha256_hex(family), bearer.client_id, bearer.audience, now}));
    if (grants.empty()) {
      return Outcome<Tokens>(invalid_grant(
          "The refresh token is unknown, expired or revoked, or is for another client or server URL."));
    }
    const std::string& caller = grants.front().text(0);
    const auto rows = TRY(transaction.run(
        "SELECT replaced IS NULL FROM tokens WHERE refresh_hash = ? AND (replaced IS NULL OR replaced > ?)",
        {sha256_hex(token), now - lifetimes_.refresh_grace}));
    if (rows.empty()) {
      constexpr std::string_view why = "A refresh token was used after it was replaced.";
      if (lifetimes_.refresh_grace == 0) return end_grant(transaction, state_folder_, caller, why);
      // The processes of one client share a grant, and one that was idle still holds an old token. Ending the
      // grant would sign out all the others, and kill their commands.
      log::warning(
          "refused an old refresh token of {0}. Unless an idle process of that client sent it, it was "
          "stolen: "
          "run `cordon token revoke {0}`",
          caller);
      return Outcome<Tokens>(invalid_grant(why));
    }

    // Retries within `refresh_grace` leave several valid refresh tokens. The first of them to be used
    // replaces them all, so a copy that is not kept in use runs out.
    if (rows.front().number(0) != 0)
      TRY(transaction.run("UPDATE tokens SET replaced = ? WHERE caller = ? AND replaced IS NULL",
                          {now, caller}));
    return Outcome<Tokens>(TRY(issue(transaction, caller, family, now)));
  });
}

Result<Tokens> Grants::issue(state::Transaction& transaction, const std::string& caller,
                             std::string_view family, int64_t now) const {
  Tokens tokens{fmt::format("{}{}", access_prefix, random_hex(secret_bytes)),
                fmt::format("{}{}{}", refresh_prefix, family, random_hex(secret_bytes))};
  TRY(transaction.run("UPDATE grants SET family_hash = ?, refreshed = ?, expires = ? WHERE caller = ?",
                      {sha256_hex(family), now, now + lifetimes_.grant, caller}));
  TRY(transaction.run(
      "INSERT INTO tokens VALUES (?, ?, ?, ?, NULL)",
      {sha256_hex(tokens.access), sha256_hex(tokens.refresh), caller, now + lifetimes_.access_token}));
  TRY(transaction.run(R"(
    DELETE FROM tokens WHERE rowid IN
      (SELECT rowid FROM tokens WHERE caller = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?))",
                      {caller, max_tokens_per_grant}));
  return tokens;
}

Result<std::optional<std::string>> Grants::identify(std::string_view token, std::string_view audience,
                                                    int64_t now) {
  if (!token.starts_with(access_prefix)) return std::nullopt;
  // The look-up is by hash, so its timing tells nothing about a token.
  const auto rows = TRY(reader_.select(R"(
      SELECT caller FROM tokens JOIN grants USING (caller)
      WHERE access_hash = ? AND audience = ? AND access_expires >= ?)",
                                       {sha256_hex(token), audience, now}));
  if (rows.empty()) return std::nullopt;
  return rows.front().text(0);
}

Result<bool> Grants::exists(std::string_view caller) {
  return !TRY(reader_.select("SELECT 1 FROM grants WHERE caller = ?", {caller})).empty();
}

Outcome<> Grants::revoke_token(std::string_view client_id, std::string_view token) {
  const std::string family_hash = sha256_hex(family_of(token));
  const std::string access_hash = sha256_hex(token);
  bool is_anothers = false;
  const auto written = writer_.write([&](state::Transaction& transaction) -> Result<> {
    const auto owners = TRY(transaction.run(R"(
      SELECT client_id FROM grants
      WHERE family_hash = ? OR caller IN (SELECT caller FROM tokens WHERE access_hash = ?))",
                                            {family_hash, access_hash}));
    is_anothers = !owners.empty() && owners.front().text(0) != client_id;
    if (is_anothers) return {};
    const auto ended =
        TRY(transaction.run("DELETE FROM grants WHERE family_hash = ? RETURNING caller", {family_hash}));
    for (const state::Row& row : ended) permissions::end_grants_of(state_folder_, row.text(0));
    TRY(transaction.run("UPDATE tokens SET access_expires = 0 WHERE access_hash = ?", {access_hash}));
    return {};
  });
  if (!written) return std::unexpected(written.error());
  // Answering 200 would make the sender believe that the token is revoked.
  if (is_anothers) return invalid_grant("The token was issued to another client, and stays valid.");
  return {};
}

Result<std::vector<Grant>> Grants::list(int64_t now) {
  const auto rows = TRY(reader_.select(R"(
      SELECT caller, client_name, redirect_uri, created, refreshed, expires FROM grants
      WHERE expires >= ? ORDER BY rowid)",
                                       {now}));
  std::vector<Grant> grants;
  grants.reserve(rows.size());
  for (const state::Row& row : rows)
    grants.push_back({row.text(0), row.text(1), row.text(2), row.number(3), row.number(4), row.number(5)});
  return grants;
}

Result<bool> Grants::revoke(std::string_view caller) {
  const bool was_there =
      !TRY(writer_.change("DELETE FROM grants WHERE caller = ? RETURNING 1", {caller})).empty();
  if (was_there) permissions::end_grants_of(state_folder_, caller);
  return was_there;
}

}  // namespace cordon::oauth
