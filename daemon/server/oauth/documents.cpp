#include "server/oauth/documents.h"

#include <algorithm>

#include "base/log.h"
#include "server/oauth/fetch.h"

namespace cordon::oauth {

Outcome<Client> Documents::find(const std::string& client_id, int64_t now) {
  constexpr size_t max_cached_documents = 64;
  const auto url = parse_document_url(client_id);
  if (!url) return refuse("invalid_client", "The client ID {}.", url.error().message);
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(cache_, [&](const auto& entry) { return entry.second.expires <= now; });
    if (const auto found = cache_.find(client_id); found != cache_.end()) return found->second.client;
  }

  const auto fetched = fetch_document(*url, rules_);
  if (!fetched) {
    log::warning("cannot fetch the OAuth client's metadata at {}: {}", client_id, fetched.error().message);
    return refuse("invalid_client", "Cordon cannot fetch the client's metadata document. Its log says why.");
  }
  Client client = TRY(parse_document(fetched->body, client_id));

  const std::scoped_lock lock(mutex_);
  cache_[client_id] = {client, now, now + fetched->lifetime};
  if (cache_.size() > max_cached_documents)
    cache_.erase(
        std::ranges::min_element(cache_, {}, [](const auto& entry) { return entry.second.fetched; }));
  return client;
}

}  // namespace cordon::oauth
