#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "server/oauth/client.h"
#include "server/oauth/options.h"

namespace cordon::oauth {

/// Clients whose ID is the URL of their metadata, with a small cache of valid documents. Thread-safe.
class Documents {
 public:
  explicit Documents(FetchRules rules) : rules_(std::move(rules)) {}

  /// It may block on the network.
  Outcome<Client> find(const std::string& client_id, int64_t now);

 private:
  struct Entry {
    Client client;
    int64_t fetched = 0;
    int64_t expires = 0;
  };

  const FetchRules rules_;
  std::mutex mutex_;
  std::map<std::string, Entry> cache_;
};

}  // namespace cordon::oauth
