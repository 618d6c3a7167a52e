#include "history/store/sweep.h"

#include <algorithm>
#include <unordered_set>

#include "base/clock.h"

namespace cordon::history {
namespace {

/// The contents that stay, and the disk space that they take.
class Marks {
 public:
  explicit Marks(std::map<std::string, uint64_t> sizes) : sizes_(std::move(sizes)) {}

  /// What marking a version would add, if it is the first with its content.
  uint64_t cost_of(const std::string& key) const {
    const auto found = sizes_.find(key);
    return found == sizes_.end() || keys_.contains(key) ? 0 : found->second;
  }

  void add(std::string key) {
    bytes += cost_of(key);
    keys_.insert(std::move(key));
  }

  bool has(const std::string& key) const { return keys_.contains(key); }

  /// In order, in which packs are quickest to search.
  std::vector<std::string> git_blobs() const {
    const std::string prefix = Contents::key_of({Content::Place::git_blob});
    std::vector<std::string> ids;
    for (const std::string& key : keys_) {
      if (key.starts_with(prefix)) ids.push_back(key.substr(prefix.size()));
    }
    std::ranges::sort(ids);
    return ids;
  }

  uint64_t bytes = 0;

 private:
  std::map<std::string, uint64_t> sizes_;
  std::unordered_set<std::string> keys_;
};

/// Marks an entry's contents, unless that would take the total past `limit`.
Result<bool> mark_entry(Store& store, const Entry& entry, uint64_t limit, Marks& marks) {
  constexpr uint64_t bytes_for_a_row = 150;
  uint64_t rows = bytes_for_a_row + entry.report.size() + entry.title.size();
  std::unordered_set<std::string> keys;
  TRY(store.for_each_change(entry.id, [&](const PathChange& change) {
    rows += bytes_for_a_row;
    for (const auto& side : {change.before, change.after}) {
      if (side && side->is_file()) keys.insert(Contents::key_of(side->content));
    }
    return Result<>();
  }));
  uint64_t cost = rows;
  for (const std::string& key : keys) cost += marks.cost_of(key);
  if (marks.bytes + cost > limit) return false;
  marks.bytes += rows;
  for (const std::string& key : keys) marks.add(key);
  return true;
}

}  // namespace

Result<size_t> sweep(Store& store, uint64_t limit) {
  if (store.identity() == 0) return 0;
  Marks marks(TRY(store.contents().sizes()));
  uint64_t baseline = 0;
  TRY(store.for_each_listing([&](const std::string& /*folder*/, const Listing& listing) {
    for (const Known& known : listing.names) {
      if (known.version.is_file()) marks.add(Contents::key_of(known.version.content));
      if (known.version.content.place == Content::Place::copy) baseline += known.version.content.size;
    }
  }));

  const int64_t newest = TRY(store.next_id()) - 1;
  int64_t oldest = newest + 1;
  size_t dropped = 0;
  for (int64_t before = oldest; before > 1;) {
    const std::vector<Entry> page = TRY(store.entries("id < ? ORDER BY id DESC LIMIT 500", {before}));
    before = page.empty() ? 0 : page.back().id;
    for (const Entry& entry : page) {
      const bool may_stay =
          entry.id == newest || (dropped == 0 && unix_seconds_now() - entry.time <= kept_seconds);
      if (may_stay && TRY(mark_entry(store, entry, entry.id == newest ? UINT64_MAX : limit, marks))) {
        oldest = entry.id;
      } else {
        ++dropped;
      }
    }
  }
  if (dropped > 0) TRY(store.drop_entries_before(oldest));
  TRY(store.contents().keep_only([&](const std::string& key) { return marks.has(key); }, marks.git_blobs()));
  TRY(store.note_swept(baseline, marks.bytes));
  return dropped;
}

Result<> sweep_if_due(Store& store) {
  constexpr int64_t leeway_seconds = int64_t{12} * 60 * 60;
  const Totals totals = TRY(store.totals());
  const std::vector<Entry> oldest = TRY(store.entries("1 ORDER BY id LIMIT 2"));
  const bool is_old =
      oldest.size() > 1 && unix_seconds_now() - oldest.front().time > kept_seconds + leeway_seconds;
  if (is_old || totals.used > std::max(totals.quota, totals.swept + totals.quota / 10))
    TRY(sweep(store, totals.quota / 10 * 8));
  return {};
}

}  // namespace cordon::history
