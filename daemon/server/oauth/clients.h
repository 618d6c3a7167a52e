#pragma once

#include <optional>
#include <string>

#include "base/state/database.h"
#include "server/oauth/client.h"

namespace cordon::oauth {

/// How many registered clients may wait for their first approval.
inline constexpr int64_t max_waiting_clients = 256;

/// The pre-registered client, and those that registered themselves. Thread-safe.
class Clients {
 public:
  Clients(const std::string& state_folder, std::optional<Client> preregistered);

  Result<std::optional<Client>> find(const std::string& id);

  /// Anyone may register, so past the limit this drops the oldest waiting client of the address that has the
  /// most. An approved client is never dropped.
  Result<> add(const Client& client, const std::string& address);

  /// Keeps a registered client for good, even if it was dropped since it was found.
  Result<> approve(const Client& client);

 private:
  state::Database database_;
  const std::optional<Client> preregistered_;
};

}  // namespace cordon::oauth
