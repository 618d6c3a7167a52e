#include "server/oauth/schema.h"

#include <array>

namespace cordon::oauth {
namespace {

constexpr auto migrations = std::to_array<std::string_view>({R"(
  CREATE TABLE clients (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    redirect_uris TEXT NOT NULL,  -- separated by spaces
    secret_hash TEXT NOT NULL,
    address TEXT NOT NULL,        -- who registered it; empty once it is approved
    approved INTEGER NOT NULL DEFAULT 0
  );
  CREATE INDEX waiting_clients ON clients (approved, address);

  CREATE TABLE grants (
    caller TEXT PRIMARY KEY,
    client_id TEXT NOT NULL,
    client_name TEXT NOT NULL,
    audience TEXT NOT NULL,
    redirect_uri TEXT NOT NULL,
    challenge TEXT NOT NULL,
    code_hash TEXT NOT NULL UNIQUE,
    family_hash TEXT UNIQUE,      -- NULL until the code is redeemed
    created INTEGER NOT NULL,
    refreshed INTEGER NOT NULL,
    expires INTEGER NOT NULL
  );

  -- An access token and the refresh token that was issued with it.
  CREATE TABLE tokens (
    access_hash TEXT NOT NULL UNIQUE,
    refresh_hash TEXT NOT NULL UNIQUE,
    caller TEXT NOT NULL,
    access_expires INTEGER NOT NULL,
    replaced INTEGER              -- when the refresh token was rotated out
  );
  CREATE INDEX tokens_of_grant ON tokens (caller);
  CREATE TRIGGER end_of_grant AFTER DELETE ON grants BEGIN
    DELETE FROM tokens WHERE caller = old.caller;
  END;
)"});

}  // namespace

state::Database open_database(const std::string& state_folder) {
  return {state_folder + "/oauth.db", migrations};
}

}  // namespace cordon::oauth
