// The bearer tokens of `cordon token`, as they are stored.

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/error.h"
#include "base/state/database.h"

namespace cordon::tokens {

enum class Status { active, expired, revoked };

std::string_view name_of(Status status);

/// What is known of a named bearer token. Times are Unix seconds.
struct Token {
  std::string name;
  /// "token:laptop". The next token of that name is "token:laptop#2", so it inherits nothing.
  std::string caller;
  Status status = Status::active;
  int64_t created_at = 0;
  std::optional<int64_t> expires_at;
  std::optional<int64_t> last_used_at;
};

struct NewToken {
  std::string name;
  std::optional<int64_t> lifetime_seconds;
  /// Revokes an active token of that name, which is otherwise an error.
  bool replace = false;
};

struct Issued {
  Token token;
  /// What a client sends. Only its hash is kept.
  std::string secret;
};

/// Reads a time such as 90s, 15m, 12h, 30d, 2w or 1y, as seconds.
Result<int64_t> parse_lifetime(std::string_view text);

/// One workspace's named tokens, shared by all its processes. Thread-safe.
class Store {
 public:
  explicit Store(const std::string& state_folder, std::function<int64_t()> now = unix_seconds_now);

  Result<Issued> create(const NewToken& wanted);
  /// `not_found` unless a token of that name is active.
  Result<Token> revoke(std::string_view name);
  /// Oldest first, expired and revoked ones included.
  Result<std::vector<Token>> list();

  /// The active token with this secret.
  Result<std::optional<Token>> find(std::string_view secret);
  Result<bool> is_active(std::string_view caller);
  Result<> note_use(std::string_view caller);

  /// False only where it is certain that no token was ever made here.
  bool has_been_used() const;

 private:
  std::string state_folder_;
  std::string path_;
  state::Database database_;
  std::function<int64_t()> now_;
};

}  // namespace cordon::tokens
