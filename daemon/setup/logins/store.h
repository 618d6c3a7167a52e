// Turning what a person asks for into a credential, and changing the file that lists them.

#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "sandbox/proxy/credentials.h"
#include "sandbox/proxy/users_programs.h"
#include "workspace/root/workspace.h"

namespace cordon::logins {

/// The words of `cordon credentials add`. A preset fills in those that are empty.
struct Wish {
  std::string name;
  /// Without one, a name that is a preset's chooses it.
  std::string preset;
  std::vector<std::string> hosts;
  std::string from;
  std::string key;
  std::string user;
  std::string header;
  std::vector<std::string> only;
  std::vector<std::string> reads;
  std::vector<std::string> variables;
  std::string workspace;
};

/// The surroundings in which the proxy will run a source. An agent may have put programs in the repository
/// around the current folder, so none is taken from there.
proxy::Account account_of(const workspace::UserFolders& user);

/// Tries the source, since the placeholder must look like the secret.
Result<proxy::Credential> make_credential(const Wish& wish, const proxy::Account& account);

/// Fails if the name is taken, unless `may_replace`.
Result<> store_credential(const workspace::UserFolders& user, proxy::Credential credential, bool may_replace);
Result<> remove_credential(const workspace::UserFolders& user, const std::string& name);
Result<proxy::Credential> find_credential(const workspace::UserFolders& user, const std::string& name);

}  // namespace cordon::logins
