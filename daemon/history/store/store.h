// A workspace's `history/` folder: the database of entries, their changes and the baseline, beside the
// contents.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/file_lock.h"
#include "base/state/database.h"
#include "history/store/contents.h"
#include "history/store/entry.h"
#include "history/store/listing.h"

namespace cordon::history {

inline constexpr uint64_t default_quota = uint64_t{5} * 1024 * mib;
inline constexpr int64_t kept_seconds = int64_t{30} * 24 * 60 * 60;

/// A larger file gets no copy.
constexpr uint64_t max_kept_bytes(uint64_t quota) {
  return quota / 10;
}

/// In bytes.
struct Totals {
  /// The one that a daemon was last started with, so that no other program prunes by another.
  uint64_t quota = default_quota;
  /// All the disk space that the store takes. It is estimated between sweeps.
  uint64_t used = 0;
  /// The same at the end of the last sweep.
  uint64_t swept = 0;
  /// The files of the baseline that have a copy, uncompressed.
  uint64_t baseline = 0;
};

/// What is stored together or not at all, with the contents that have been added.
struct Batch {
  /// Nothing stands for a folder that has gone.
  std::vector<std::pair<std::string, std::optional<Listing>>> listings;
  struct Addition {
    /// One without an id gets the next. One that is stored already is replaced, and keeps its changes.
    Entry* entry;
    std::vector<PathChange> changes;
  };
  std::vector<Addition> additions;
  int64_t baseline_growth = 0;
  /// Of Git's files that only the store holds from now on.
  uint64_t orphaned_bytes = 0;
  /// Whether it must be on the disk when save() returns.
  bool is_durable = false;
};

/// Entries and totals may be read at any time. Everything else needs the lock.
class Store {
 public:
  /// Touches no file.
  explicit Store(const std::string& state_folder);

  const std::string& folder() const { return folder_; }
  /// Keeps every other thread and process out.
  Result<FileLock> lock(const std::stop_token& cancelled = {});
  /// Changes when the database is deleted or replaced. 0 while there is none.
  uint64_t identity() const;
  Contents& contents() { return contents_; }

  Result<> save(Batch& batch);

  /// `condition` is SQL over the columns of `entries`, and may end with an order and a limit.
  Result<std::vector<Entry>> entries(std::string_view condition,
                                     std::initializer_list<state::Parameter> parameters = {});
  Result<Entry> entry(int64_t id);
  Result<int64_t> next_id();
  /// In the order of their paths.
  Result<> for_each_change(int64_t id, const std::function<Result<>(PathChange)>& visit);
  Result<> drop_entries_before(int64_t id);

  Result<bool> has_listings();
  Result<bool> has_listing(const std::string& folder);
  /// With at least the names from `first` to `last`. An empty `last` stands for no bound.
  Result<std::optional<Listing>> listing(const std::string& folder, std::string_view first = "",
                                         std::string_view last = "");
  /// A large folder is visited several times, with other names.
  Result<> for_each_listing(const std::function<void(const std::string& folder, const Listing&)>& visit);

  Result<Totals> totals();
  Result<> set_quota(uint64_t quota);
  /// After a sweep: notes the exact totals, and shrinks the files.
  Result<> note_swept(uint64_t baseline, uint64_t used);

 private:
  std::string folder_;
  std::string database_path_;
  state::Database database_;
  Contents contents_;
};

/// A condition for Store::entries(), which takes one path as ?1: the entry changed it, or something below it.
inline constexpr std::string_view changes_path =
    "(EXISTS (SELECT 1 FROM changes WHERE entry = id AND path = ?1) OR "
    "EXISTS (SELECT 1 FROM changes WHERE entry = id AND path > ?1 || '/' AND path < ?1 || '0'))";

}  // namespace cordon::history
