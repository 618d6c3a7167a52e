// What commands get so that the user's credentials work for them: trust in the proxy, and placeholders.

#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "commands/layers/network/proxy_client.h"
#include "commands/layers/network/proxy_variables.h"

namespace cordon::network {

/// Thread-safe.
class Logins {
 public:
  /// The first three must outlive it. `more` are credentials beyond those of the user's file.
  Logins(const workspace::Workspace& workspace, const cell::Confinement& confinement, ProxyClient& proxy,
         std::vector<proxy::Credential> more);

  struct Known {
    std::vector<proxy::Credential> credentials;
    /// Why those of the file are missing.
    std::string problem;
  };
  /// It follows the user's changes.
  std::shared_ptr<const Known> known();

  /// Makes the usual programs trust the proxy's certificates for these hosts.
  Result<> add_trust(const cell::Layout& layout, const std::vector<std::string>& hosts, Variables& variables);

  /// Some tools do not even try without a token.
  Result<> add_placeholders(const cell::Layout& layout, const Known& known, Variables& variables);

 private:
  /// Gives the path at which commands see it. It is named for its text, so it never changes under them.
  Result<std::string> put_file(const cell::Layout& layout, std::string_view name, std::string_view text);

  const std::string file_;
  const std::string workspace_;
  const cell::Confinement& confinement_;
  ProxyClient& proxy_;
  const std::vector<proxy::Credential> more_;

  std::mutex known_mutex_;
  std::string stamp_;
  std::shared_ptr<const Known> known_;

  std::mutex mutex_;
  /// The host paths of those that are whole.
  std::set<std::string> files_;
  /// What the trust below was made for.
  uint64_t generation_ = 0;
  std::string own_source_;
  std::set<std::string> certified_;
  Variables trust_;
  std::string java_store_;
};

}  // namespace cordon::network
