#include "server/tokens/store.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/crypto.h"
#include "base/path.h"
#include "base/text.h"
#include "permissions/grant_store.h"

namespace cordon::tokens {
namespace {

constexpr auto token_migrations = std::to_array<std::string_view>({R"(
  CREATE TABLE tokens (
    caller TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    digest TEXT NOT NULL,   -- SHA-256, which is enough for 256 random bits
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    last_used_at INTEGER,
    revoked_at INTEGER
  ) STRICT
)"});

constexpr std::string_view select_tokens =
    "SELECT name, caller, created_at, expires_at, last_used_at, revoked_at, digest FROM tokens";
constexpr size_t digest_column = 6;
/// An SQL condition whose one parameter is the current time.
constexpr std::string_view where_active =
    "WHERE revoked_at IS NULL AND (expires_at IS NULL OR expires_at > ?)";

/// Lets a person, or a scanner for leaked secrets, tell what it is.
constexpr std::string_view secret_prefix = "cordon_";
constexpr size_t secret_bytes = 32;
constexpr size_t max_name_bytes = 64;
constexpr int64_t day = 86400;
constexpr int64_t max_lifetime = day * 365 * 100;

Token read_token(const state::Row& row, int64_t now) {
  const auto time = [&](size_t column) { return parse_integer<int64_t>(row.text(column)); };
  Token token{.name = row.text(0),
              .caller = row.text(1),
              .created_at = row.number(2),
              .expires_at = time(3),
              .last_used_at = time(4)};
  if (token.expires_at && *token.expires_at <= now) token.status = Status::expired;
  if (time(5)) token.status = Status::revoked;
  return token;
}

Result<> check_name(std::string_view name) {
  const auto is_plain = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; };
  const auto is_allowed = [&](char c) { return is_plain(c) || std::string_view("._-@").contains(c); };
  if (name.empty() || name.size() > max_name_bytes || !is_plain(name[0]) ||
      !std::ranges::all_of(name, is_allowed)) {
    return fail(Code::invalid_argument,
                "\"{}\" cannot name a token. Use up to {} ASCII letters, digits and . _ - @, starting with a "
                "letter or a digit.",
                excerpt(name, 80), max_name_bytes);
  }
  if (name == "default") {
    return fail(Code::invalid_argument, "\"default\" names the token of --auth-token. Choose another name.");
  }
  return {};
}

/// Gives the active token of that name, if there was one.
Result<std::optional<Token>> revoke_named(state::Transaction& transaction, std::string_view name,
                                          int64_t now) {
  const auto rows =
      TRY(transaction.run(fmt::format("{} {} AND name = ?", select_tokens, where_active), {now, name}));
  if (rows.empty()) return std::nullopt;
  Token token = read_token(rows[0], now);
  TRY(transaction.run("UPDATE tokens SET revoked_at = ? WHERE caller = ?", {now, token.caller}));
  token.status = Status::revoked;
  return token;
}

}  // namespace

std::string_view name_of(Status status) {
  constexpr auto names = std::to_array<std::string_view>({"active", "expired", "revoked"});
  return names.at(static_cast<size_t>(status));
}

Result<int64_t> parse_lifetime(std::string_view text) {
  constexpr std::string_view units = "smhdwy";
  constexpr auto seconds = std::to_array<int64_t>({1, 60, 3600, day, 7 * day, 365 * day});
  const size_t unit = text.empty() ? std::string_view::npos : units.find(text.back());
  const int64_t count = parse_integer<int64_t>(text.substr(0, text.size() - 1)).value_or(0);
  if (unit == std::string_view::npos || count <= 0 || count > max_lifetime / seconds.at(unit)) {
    return fail(Code::invalid_argument,
                "\"{}\" is not a lifetime. Give a whole number and one of s, m, h, d, w and y, such as 30d, "
                "up to 100y.",
                excerpt(text, 80));
  }
  return count * seconds.at(unit);
}

Store::Store(const std::string& state_folder, std::function<int64_t()> now)
    : state_folder_(state_folder),
      path_(join_path(state_folder, "tokens.db")),
      database_(path_, token_migrations),
      now_(std::move(now)) {}

Result<Issued> Store::create(const NewToken& wanted) {
  TRY(check_name(wanted.name));
  const int64_t now = now_();
  Issued issued{.token = {.name = wanted.name, .caller = "token:" + wanted.name, .created_at = now},
                .secret = std::string(secret_prefix) + random_hex(secret_bytes)};
  Token& token = issued.token;
  if (wanted.lifetime_seconds) token.expires_at = now + *wanted.lifetime_seconds;

  std::optional<Token> replaced;
  const auto insert = [&](state::Transaction& transaction) -> Result<> {
    replaced = TRY(revoke_named(transaction, token.name, now));
    if (replaced && !wanted.replace) {
      return fail(Code::invalid_argument,
                  "There is a token named {} already. Choose another name, or pass --replace to revoke it.",
                  token.name);
    }
    const size_t earlier = TRY(transaction.run("SELECT 1 FROM tokens WHERE name = ?", {token.name})).size();
    if (earlier > 0) token.caller += fmt::format("#{}", earlier + 1);
    TRY(transaction.run(
        "INSERT INTO tokens (caller, name, digest, created_at, expires_at) VALUES (?, ?, ?, ?, nullif(?, 0))",
        {token.caller, token.name, sha256_hex(issued.secret), now, token.expires_at.value_or(0)}));
    return {};
  };
  TRY(database_.write(insert));
  if (replaced) permissions::end_grants_of(state_folder_, replaced->caller);
  return issued;
}

Result<Token> Store::revoke(std::string_view name) {
  std::optional<Token> revoked;
  const auto update = [&](state::Transaction& transaction) -> Result<> {
    revoked = TRY(revoke_named(transaction, name, now_()));
    return {};
  };
  // A write would create the file, and once that exists the daemon demands a token.
  if (has_been_used()) TRY(database_.write(update));
  if (revoked) {
    permissions::end_grants_of(state_folder_, revoked->caller);
    return *revoked;
  }
  // Someone who wants to revoke a leaked token may well paste it here.
  const std::string shown =
      name.starts_with(secret_prefix) ? "that" : fmt::format("\"{}\"", excerpt(name, 80));
  return fail(Code::not_found, "No active token is named {}. `cordon token list` shows the names.", shown);
}

Result<std::vector<Token>> Store::list() {
  const auto rows = TRY(database_.select(fmt::format("{} ORDER BY rowid", select_tokens)));
  std::vector<Token> tokens;
  tokens.reserve(rows.size());
  for (const state::Row& row : rows) tokens.push_back(read_token(row, now_()));
  return tokens;
}

Result<std::optional<Token>> Store::find(std::string_view secret) {
  std::optional<Token> found;
  if (!secret.starts_with(secret_prefix)) return found;
  const std::string digest = sha256_hex(secret);
  const int64_t now = now_();
  const auto rows = TRY(database_.select(fmt::format("{} {}", select_tokens, where_active), {now}));
  // Compared here in constant time. SQLite would stop at the first byte that differs.
  for (const state::Row& row : rows) {
    if (secrets_equal(row.text(digest_column), digest)) found = read_token(row, now);
  }
  return found;
}

Result<bool> Store::is_active(std::string_view caller) {
  const std::string sql = fmt::format("SELECT 1 FROM tokens {} AND caller = ?", where_active);
  return !TRY(database_.select(sql, {now_(), caller})).empty();
}

Result<> Store::note_use(std::string_view caller) {
  TRY(database_.change("UPDATE tokens SET last_used_at = ? WHERE caller = ?", {now_(), caller}));
  return {};
}

bool Store::has_been_used() const {
  return ::access(path_.c_str(), F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

}  // namespace cordon::tokens
