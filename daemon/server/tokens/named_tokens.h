// Checking a request's bearer token against the store.

#pragma once

#include <future>
#include <map>
#include <string>

#include "protocol/authority.h"
#include "server/tokens/store.h"

namespace cordon::tokens {

/// A workspace's named tokens, for the HTTP server. It keeps no copy of them, so a change counts at once.
class NamedTokens : public protocol::Authority {
 public:
  /// Unless `always_in_force`, requests need a token only once the workspace has had one.
  NamedTokens(const std::string& state_folder, bool always_in_force)
      : store_(state_folder),
        recording_store_(state_folder),
        in_force_(always_in_force || store_.has_been_used()) {}

  Result<std::optional<std::string>> identify(std::string_view secret,
                                              const protocol::Approach& approach) override;
  /// True for an expired token too.
  bool has_revoked(std::string_view caller) override;
  bool is_in_force() override;

 private:
  void record_use(const Token& token);

  Store store_;
  /// A write can wait for the disk or for a lock, so it has a connection and a thread of its own.
  Store recording_store_;
  std::map<std::string, std::future<void>> recordings_;
  bool in_force_;
};

}  // namespace cordon::tokens
