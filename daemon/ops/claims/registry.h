// Stores a repository's live claims, and a journal of all that happened to them, in SQLite.

#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/state/database.h"
#include "ops/claims/claim.h"

namespace cordon::claims {

/// Milliseconds since 1970.
using Clock = std::function<int64_t()>;
int64_t system_now_ms();

/// The claims at one moment.
struct Snapshot {
  int64_t now_ms = 0;
  std::map<std::string, Claim, std::less<>> live;
  /// Past their hard stop, and not yet cleared away by a change.
  std::vector<Claim> expired;

  const Claim* find(std::string_view id) const;
  /// Says why find() does not know an id, as a sentence.
  std::string why_missing(std::string_view id) const;
  bool is_ancestor(std::string_view id, const Claim& of) const;
  /// Removes a claim. Its children pass to its parent, so that a later claim with the same id does not
  /// inherit them.
  void forget(const std::string& id);
};

/// One transaction on the registry. No claim changes without an entry in the journal.
class Change {
 public:
  const Snapshot& claims() const { return claims_; }

  /// `details` go into the journal's entry, after the time, the event and the claim's identity.
  Result<> save(const Claim& claim, std::string_view event, const boost::json::object& details = {});
  Result<> end(Claim claim, std::string_view event, boost::json::object details = {});
  /// Journals an event that changes no claim, such as a conflict.
  Result<> note(const Claim& claim, std::string_view event, const boost::json::object& details);

 private:
  friend class Registry;
  Change(state::Transaction& transaction, Snapshot claims)
      : transaction_(transaction), claims_(std::move(claims)) {}

  Result<> store(const Claim& claim);
  Result<> clear_expired();

  state::Transaction& transaction_;
  Snapshot claims_;
};

/// Safe across threads and processes.
class Registry {
 public:
  /// Touches no file.
  explicit Registry(const workspace::Workspace& workspace, Clock clock = system_now_ms);

  const std::string& folder() const { return folder_; }
  int64_t now_ms() const { return clock_(); }
  /// Fails where that cannot be told, so that a registry out of reach does not pass for an empty one.
  Result<bool> exists() const;

  /// Creates nothing. Where there is no registry, it costs one system call.
  Result<Snapshot> read();
  /// Runs `work` while no one else writes. All that it did is kept if it succeeds, and nothing otherwise.
  Result<> change(const std::function<Result<>(Change&)>& work);

  /// For the archive and the report.
  state::Database& database() { return database_; }
  Result<Snapshot> load(state::Transaction& transaction) const;

 private:
  std::string folder_;
  Clock clock_;
  state::Database database_;
};

}  // namespace cordon::claims
