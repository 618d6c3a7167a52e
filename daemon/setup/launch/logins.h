// Where each client would send its model requests, and with which key. Only the user's variables and files
// decide that, never the project's.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandbox/proxy/credentials.h"
#include "setup/launch/users_client.h"

namespace cordon::launch {

struct Key {
  /// Where it was found, for a message.
  std::string origin;
  /// The secret itself, unless there is a `source`.
  std::string value;
  /// For one that is renewed, which the proxy then fetches again.
  std::optional<proxy::Source> source;
  /// The variable in which the client gets the placeholder.
  std::string variable;
  /// See proxy::Credential.
  std::string header;
};

struct Login {
  std::string url;
  /// Nothing for an endpoint of the user's own that takes none.
  std::optional<Key> key;
  /// The paths below `url` to which a POST only asks the model, separated by spaces.
  std::string_view model_paths;
  /// The variable that tells the client `url`. May be empty.
  std::string_view url_variable;
  /// What its settings must say to use this login.
  Document settings;
};

// Each gives at least one, or an error that says how to provide a key.
Result<std::vector<Login>> claude_logins(const UsersClient& user);
Result<std::vector<Login>> codex_logins(const UsersClient& user);
Result<std::vector<Login>> gemini_logins(const UsersClient& user);
Result<std::vector<Login>> opencode_logins(const UsersClient& user);

/// Claude Code notes the user's answer about a key under this part of it.
std::string claude_key_label(std::string_view key);

}  // namespace cordon::launch
