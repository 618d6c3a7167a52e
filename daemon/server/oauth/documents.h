// Client ID metadata documents: a client whose ID is a URL describes itself there, and Cordon fetches that.

#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "policy/egress.h"
#include "server/oauth/clients.h"
#include "server/oauth/options.h"
#include "server/oauth/urls.h"

namespace cordon::oauth {

struct Fetched {
  std::string body;
  /// For how many seconds it may be reused.
  int64_t lifetime = 0;
};

/// The proxy's rules for a fetch: every public host, and of the others those that the operator named.
policy::EgressRules document_rules(const FetchRules& rules);

/// From the response's Cache-Control and Age headers: five minutes where they are silent, and at most a day.
int64_t cache_lifetime(std::string_view cache_control, std::string_view age);

/// One GET, bounded in size and time, that follows no redirect. It blocks. The error may describe this
/// machine's network, so it is for the log.
Result<Fetched> fetch_document(const DocumentUrl& url, const FetchRules& rules);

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
