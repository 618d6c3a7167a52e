// Getting a secret from its source, and the header that carries it. Only the monitor and `cordon credentials`
// get one. The daemon only gives up those in its environment.

#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "sandbox/proxy/credentials.h"
#include "sandbox/proxy/users_programs.h"

namespace cordon::proxy {

struct Secret {
  /// From Git's credential helper. Otherwise empty.
  std::string user;
  std::string value;
};

/// A failure names its cause, and never quotes what may be the secret.
Result<Secret> fetch_secret(const Credential& credential, const Destination& host, const Account& account);

/// See Source::key.
Result<std::string> pick_value(std::string_view bytes, const std::string& key);
/// The same, if it can be a secret.
Result<std::string> pick_secret(std::string_view bytes, const std::string& key);

struct Authorization {
  std::string name;
  std::string value;
  /// The secret in each form that a server might give back.
  std::vector<std::string> forms;
};

Authorization authorization_for(const Credential& credential, const Secret& secret, bool is_for_git);

/// Moves variables out of this process, into a file in memory that the broker inherits. Call it before
/// anything copies the environment, and while no other thread reads that.
Result<> withhold_variables(const std::vector<Credential>& credentials, Fd& withheld);

/// Adds what withhold_variables() took. `withheld` may be -1.
void restore_variables(int withheld, Variables& variables);

}  // namespace cordon::proxy
