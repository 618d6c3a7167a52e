// Trying a credential on its server, from the user's terminal.

#pragma once

#include <string>

#include "base/error.h"
#include "sandbox/proxy/credentials.h"
#include "sandbox/proxy/users_programs.h"

namespace cordon::logins {

struct Trial {
  std::string url;
  /// HTTP's, with the credential and without.
  long status = 0;
  long anonymous_status = 0;

  bool is_refused() const { return status == 401 || status == 403; }
  /// Otherwise the server gave no sign of having read it.
  bool is_accepted() const {
    return !is_refused() && (anonymous_status == 401 || anonymous_status == 403 ||
                             (status / 100 == 2 && anonymous_status / 100 != 2));
  }
};

/// GETs `path`, or what the preset knows to need a login. Fails if the source does, or the connection.
Result<Trial> try_credential(const proxy::Credential& credential, std::string path,
                             const proxy::Account& account);

}  // namespace cordon::logins
