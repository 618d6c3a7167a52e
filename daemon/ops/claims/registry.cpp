#include "ops/claims/registry.h"

#include <algorithm>
#include <chrono>

#include <boost/json/serialize.hpp>

#include "base/clock.h"
#include "base/text.h"

namespace cordon::claims {
namespace {

constexpr auto registry_migrations = std::to_array<std::string_view>({R"sql(
  CREATE TABLE claims (id TEXT PRIMARY KEY, claim TEXT NOT NULL);
  CREATE TABLE journal (seq INTEGER PRIMARY KEY AUTOINCREMENT, time_ms INTEGER NOT NULL, entry TEXT NOT NULL);
  CREATE TABLE archives (
    last_seq INTEGER PRIMARY KEY, name TEXT NOT NULL, latest_ms INTEGER NOT NULL, bytes INTEGER NOT NULL,
    sha256 TEXT NOT NULL);
  CREATE TRIGGER entries_stay_as_written BEFORE UPDATE ON journal
    BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;
  CREATE TRIGGER entries_stay_until_archived BEFORE DELETE ON journal
    WHEN old.seq > (SELECT coalesce(max(last_seq), 0) FROM archives)
    BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;
)sql"});

constexpr const char* registry_file = "/claims.db";

}  // namespace

int64_t system_now_ms() {
  using namespace std::chrono;
  return duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
}

const Claim* Snapshot::find(std::string_view id) const {
  const auto found = live.find(id);
  return found == live.end() ? nullptr : &found->second;
}

std::string Snapshot::why_missing(std::string_view id) const {
  const auto over = std::ranges::find(expired, id, &Claim::id);
  if (over == expired.end())
    return fmt::format("There is no live claim {}: it was released, passed its hard stop, or is misspelled.",
                       excerpt(id));
  return fmt::format("The claim {} passed its hard stop at {}. Acquire it again.", excerpt(id),
                     format_time(over->hard_stop_ms / second_ms));
}

bool Snapshot::is_ancestor(std::string_view id, const Claim& of) const {
  const Claim* above = find(of.parent_id);
  for (size_t steps = 0; above != nullptr && steps < live.size(); ++steps, above = find(above->parent_id)) {
    if (above->id == id) return true;
  }
  return false;
}

void Snapshot::forget(const std::string& id) {
  const auto gone = live.extract(id);
  if (!gone) return;
  for (auto& [other, claim] : live) {
    if (claim.parent_id == id) claim.parent_id = gone.mapped().parent_id;
  }
}

Result<> Change::store(const Claim& claim) {
  const std::string text = boost::json::serialize(stored_form(claim));
  TRY(transaction_.run("INSERT OR REPLACE INTO claims VALUES (?, ?)", {claim.id, text}));
  return {};
}

Result<> Change::note(const Claim& claim, std::string_view event, const boost::json::object& details) {
  boost::json::object entry{
      {"time_ms", claims_.now_ms}, {"event", event}, {"claim_id", claim.id}, {"agent", claim.agent}};
  entry.insert(details.begin(), details.end());
  const std::string text = boost::json::serialize(entry);
  TRY(transaction_.run("INSERT INTO journal (time_ms, entry) VALUES (?, ?)", {claims_.now_ms, text}));
  return {};
}

Result<> Change::save(const Claim& claim, std::string_view event, const boost::json::object& details) {
  TRY(store(claim));
  claims_.live[claim.id] = claim;
  return note(claim, event, details);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): a reference could be to the claim that goes.
Result<> Change::end(Claim claim, std::string_view event, boost::json::object details) {
  TRY(transaction_.run("DELETE FROM claims WHERE id = ?", {claim.id}));
  std::vector<const Claim*> children;
  for (const auto& [id, other] : claims_.live) {
    if (other.parent_id == claim.id) children.push_back(&other);
  }
  claims_.forget(claim.id);
  for (const Claim* child : children) TRY(store(*child));
  details["held_ms"] = std::max<int64_t>(std::min(claims_.now_ms, claim.hard_stop_ms) - claim.acquired_ms, 0);
  return note(claim, event, details);
}

Result<> Change::clear_expired() {
  if (claims_.expired.empty()) return {};
  for (const Claim& claim : claims_.expired) TRY(end(claim, "expired"));
  // Loading has given their children new parents.
  for (const auto& [id, claim] : claims_.live) TRY(store(claim));
  return {};
}

Registry::Registry(const workspace::Workspace& workspace, Clock clock)
    : folder_(workspace.repository_state_folder()),
      clock_(std::move(clock)),
      database_(folder_ + registry_file, registry_migrations) {}

Result<bool> Registry::exists() const {
  const std::string path = folder_ + registry_file;
  if (::access(path.c_str(), F_OK) == 0) return true;
  if (errno == ENOENT || errno == ENOTDIR) return false;
  return fail_errno("cannot read the claims in {}", visible(path));
}

Result<Snapshot> Registry::load(state::Transaction& transaction) const {
  const std::vector<state::Row> rows = TRY(transaction.run("SELECT id, claim FROM claims"));
  Snapshot snapshot{.now_ms = clock_()};
  for (const state::Row& row : rows) {
    try {
      const Claim& claim = snapshot.live[row.text(0)] = read_claim(parse_stored(row.text(1)));
      if (claim.hard_stop_ms <= snapshot.now_ms) snapshot.expired.push_back(claim);
    } catch (const std::exception&) {
      return fail(Code::internal_error,
                  "The claim {} in {}{} is damaged. Move that file aside to start afresh.",
                  excerpt(row.text(0)), visible(folder_), registry_file);
    }
  }
  for (const Claim& claim : snapshot.expired) snapshot.forget(claim.id);
  return snapshot;
}

Result<Snapshot> Registry::read() {
  Snapshot snapshot{.now_ms = clock_()};
  const auto take = [&](state::Transaction& transaction) -> Result<> {
    snapshot = TRY(load(transaction));
    return {};
  };
  if (TRY(exists())) TRY(database_.read(take));
  return snapshot;
}

Result<> Registry::change(const std::function<Result<>(Change&)>& work) {
  return database_.write([&](state::Transaction& transaction) -> Result<> {
    Change change(transaction, TRY(load(transaction)));
    TRY(change.clear_expired());
    return work(change);
  });
}

}  // namespace cordon::claims
