#include "history/store/store.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/shortage.h"

namespace cordon::history {
namespace {

constexpr auto history_migrations = std::to_array<std::string_view>({R"sql(
CREATE TABLE entries(
  id INTEGER PRIMARY KEY, kind INTEGER, time INTEGER, caller TEXT, run TEXT, undone_by INTEGER,
  key_digest TEXT, request_digest TEXT, fields TEXT);
CREATE INDEX entries_by_key ON entries(key_digest) WHERE key_digest != '';
CREATE INDEX entries_by_run ON entries(run);
CREATE TABLE changes(entry INTEGER, path TEXT, fields TEXT, PRIMARY KEY (entry, path)) WITHOUT ROWID;
CREATE TABLE listings(folder TEXT PRIMARY KEY, frame TEXT);
CREATE TABLE contents(key TEXT PRIMARY KEY, form INTEGER, bytes INTEGER, frame TEXT);
CREATE TABLE totals(quota INTEGER, used INTEGER, swept INTEGER, baseline INTEGER);
INSERT INTO totals VALUES (0, 0, 0, 0);
)sql",
                                                                     R"sql(
CREATE TABLE pages(folder TEXT, start TEXT, until TEXT, frame TEXT, PRIMARY KEY (folder, start));
INSERT INTO pages SELECT folder, '', '', frame FROM listings;
DROP TABLE listings;
ALTER TABLE pages RENAME TO listings;
)sql"});

constexpr int64_t rows_in_a_page = 2000;
constexpr size_t names_in_a_page = 256;

/// Replaces the pages that `listing` was read from.
Result<> store_pages(state::Transaction& transaction, const std::string& folder,
                     const std::optional<Listing>& listing) {
  const Listing none;
  const Listing& whole = listing ? *listing : none;
  TRY(transaction.run("DELETE FROM listings WHERE folder = ?1 AND start >= ?2 AND (?3 = '' OR start < ?3)",
                      {folder, whole.start, whole.end}));
  const std::vector<Known>& names = whole.names;
  const size_t pages = listing ? (names.size() / names_in_a_page) + 1 : 0;
  for (size_t i = 0; i < pages; ++i) {
    const auto first = names.begin() + static_cast<ptrdiff_t>(names.size() * i / pages);
    const auto last = names.begin() + static_cast<ptrdiff_t>(names.size() * (i + 1) / pages);
    const Listing page{{first, last}, whole.is_rebuildable, whole.is_in_rebuildable};
    TRY(transaction.run("INSERT INTO listings VALUES (?, ?, ?, ?)",
                        {folder, i == 0 ? whole.start : first->name, i + 1 == pages ? whole.end : last->name,
                         compress(encode(page))}));
  }
  return {};
}

Result<Listing> decode_page(const std::string& frame) {
  const std::string fields = TRY(decompress(frame));
  return decode<Listing>(fields);
}

Result<std::vector<Entry>> select_entries(state::Transaction& transaction, std::string_view condition,
                                          std::initializer_list<state::Parameter> parameters) {
  std::vector<Entry> entries;
  const auto rows =
      TRY(transaction.run(fmt::format("SELECT * FROM entries WHERE {}", condition), parameters));
  for (const state::Row& row : rows) {
    Entry& entry = entries.emplace_back(TRY(decode<Entry>(row.text(8))));
    entry.id = row.number(0);
    entry.kind = static_cast<Entry::Kind>(row.number(1));
    entry.time = row.number(2);
    entry.caller = row.text(3);
    entry.run = row.text(4);
    entry.undone_by = row.number(5);
    entry.key_digest = row.text(6);
    entry.request_digest = row.text(7);
  }
  return entries;
}

/// Marks what `undo` took back as undone, or as standing again. To undo an undo brings back what that took
/// back.
Result<> mark_undone(state::Transaction& transaction, const Entry& undo, bool stands) {
  struct Step {
    int64_t id;
    int64_t undone_by;
  };
  std::vector<Step> steps;
  const auto add_steps = [&](const Entry& entry, bool it_stands) {
    if (entry.is_partial) return;
    // Steps are taken from the back: the newest is undone first, and the oldest is brought back first.
    for (const int64_t id : entry.undoes) steps.push_back({id, it_stands ? entry.id : 0});
    if (!it_stands) std::reverse(steps.end() - std::ssize(entry.undoes), steps.end());
  };
  add_steps(undo, stands);
  while (!steps.empty()) {
    const Step step = steps.back();
    steps.pop_back();
    TRY(transaction.run("UPDATE entries SET undone_by = ? WHERE id = ?", {step.undone_by, step.id}));
    const std::vector<Entry> found = TRY(select_entries(transaction, "id = ?", {step.id}));
    if (!found.empty()) add_steps(found.front(), step.undone_by == 0);
  }
  return {};
}

/// Gives how many bytes it added.
Result<uint64_t> insert_addition(state::Transaction& transaction, const Batch::Addition& addition) {
  Entry& entry = *addition.entry;
  if (entry.id == 0)
    entry.id = TRY(transaction.run("SELECT ifnull(max(id), 0) + 1 FROM entries")).at(0).number(0);
  const std::string fields = encode(entry);
  TRY(transaction.run("REPLACE INTO entries VALUES (?, ?, ?, ?, ?, 0, ?, ?, ?)",
                      {entry.id, static_cast<int64_t>(entry.kind), entry.time, entry.caller, entry.run,
                       entry.key_digest, entry.request_digest, fields}));
  uint64_t bytes = fields.size();
  for (const PathChange& change : addition.changes) {
    const std::string sides = encode(PathChange{"", change.before, change.after});
    TRY(transaction.run("REPLACE INTO changes VALUES (?, ?, ?)", {entry.id, change.path, sides}));
    bytes += change.path.size() + sides.size();
  }
  TRY(mark_undone(transaction, entry, true));
  return bytes;
}

}  // namespace

Store::Store(const std::string& state_folder)
    : folder_(state_folder + "/history"),
      database_path_(folder_ + "/history.db"),
      database_(database_path_, history_migrations, true),
      contents_(folder_, database_) {}

Result<FileLock> Store::lock(const std::stop_token& cancelled) {
  auto lock = FileLock::on_file(folder_ + "/lock", {.cancelled = cancelled});
  if (!lock && lock.error().code != Code::no_space && !is_busy(lock.error()) &&
      !is_shortage(lock.error().system_error))
    lock.error().code = Code::runtime_dir_unwritable;
  return lock;
}

uint64_t Store::identity() const {
  struct statx status{};
  // A new file may well get the inode of the one that was deleted.
  if (::statx(AT_FDCWD, database_path_.c_str(), 0, STATX_INO | STATX_BTIME, &status) != 0) return 0;
  return status.stx_ino ^ (uint64_t{status.stx_btime.tv_nsec} << 32);
}

Result<> Store::save(Batch& batch) {
  const auto work = [&](state::Transaction& transaction) -> Result<> {
    uint64_t bytes = batch.orphaned_bytes + TRY(contents_.save(transaction));
    for (const auto& [folder, listing] : batch.listings) TRY(store_pages(transaction, folder, listing));
    for (const Batch::Addition& addition : batch.additions)
      bytes += TRY(insert_addition(transaction, addition));
    TRY(transaction.run("UPDATE totals SET used = used + ?, baseline = max(baseline + ?, 0)",
                        {static_cast<int64_t>(bytes), batch.baseline_growth}));
    return {};
  };
  return batch.is_durable ? database_.write(work) : database_.write_lazily(work);
}

Result<std::vector<Entry>> Store::entries(std::string_view condition,
                                          std::initializer_list<state::Parameter> parameters) {
  std::vector<Entry> found;
  TRY(database_.read([&](state::Transaction& transaction) -> Result<> {
    found = TRY(select_entries(transaction, condition, parameters));
    return {};
  }));
  return found;
}

Result<Entry> Store::entry(int64_t id) {
  std::vector<Entry> found = TRY(entries("id = ?", {id}));
  if (found.empty())
    return fail(Code::not_found, "The history has no entry {}. `cordon history` lists them.", id);
  return std::move(found.front());
}

Result<int64_t> Store::next_id() {
  const auto rows = TRY(database_.select("SELECT max(id) FROM entries"));
  return rows.empty() ? 1 : rows[0].number(0) + 1;
}

Result<> Store::for_each_change(int64_t id, const std::function<Result<>(PathChange)>& visit) {
  for (std::string after;;) {
    const auto rows = TRY(database_.select(
        "SELECT path, fields FROM changes WHERE entry = ? AND path > ? ORDER BY path LIMIT ?",
        {id, after, rows_in_a_page}));
    for (const state::Row& row : rows) {
      PathChange change = TRY(decode<PathChange>(row.text(1)));
      change.path = row.text(0);
      TRY(visit(std::move(change)));
    }
    if (std::ssize(rows) < rows_in_a_page) return {};
    after = rows.back().text(0);
  }
}

Result<> Store::drop_entries_before(int64_t id) {
  return database_.write([&](state::Transaction& transaction) -> Result<> {
    TRY(transaction.run("DELETE FROM entries WHERE id < ?", {id}));
    TRY(transaction.run("DELETE FROM changes WHERE entry < ?", {id}));
    return {};
  });
}

Result<bool> Store::has_listings() {
  return !TRY(database_.select("SELECT 1 FROM listings LIMIT 1")).empty();
}

Result<bool> Store::has_listing(const std::string& folder) {
  return !TRY(database_.select("SELECT 1 FROM listings WHERE folder = ? LIMIT 1", {folder})).empty();
}

Result<std::optional<Listing>> Store::listing(const std::string& folder, std::string_view first,
                                              std::string_view last) {
  const auto rows = TRY(database_.select(
      "SELECT start, until, frame FROM listings WHERE folder = ?1 AND (?3 = '' OR start <= ?3) AND "
      "start >= (SELECT max(start) FROM listings WHERE folder = ?1 AND start <= ?2) ORDER BY start",
      {folder, first, last}));
  if (rows.empty()) return std::nullopt;
  Listing listing = TRY(decode_page(rows.front().text(2)));
  for (const state::Row& row : rows | std::views::drop(1)) {
    Listing page = TRY(decode_page(row.text(2)));
    std::ranges::move(page.names, std::back_inserter(listing.names));
  }
  listing.start = rows.front().text(0);
  listing.end = rows.back().text(1);
  return listing;
}

Result<> Store::for_each_listing(
    const std::function<void(const std::string& folder, const Listing&)>& visit) {
  for (std::pair<std::string, std::string> after;;) {
    const auto rows =
        TRY(database_.select("SELECT folder, start, frame FROM listings WHERE (folder, start) > (?, ?) ORDER "
                             "BY folder, start LIMIT ?",
                             {after.first, after.second, rows_in_a_page}));
    for (const state::Row& row : rows) {
      const Listing page = TRY(decode_page(row.text(2)));
      visit(row.text(0), page);
    }
    if (std::ssize(rows) < rows_in_a_page) return {};
    after = {rows.back().text(0), rows.back().text(1)};
  }
}

Result<Totals> Store::totals() {
  const auto rows = TRY(database_.select("SELECT * FROM totals"));
  if (rows.empty()) return Totals();
  const auto column = [&](size_t index) { return static_cast<uint64_t>(rows[0].number(index)); };
  return Totals{column(0) == 0 ? default_quota : column(0), column(1), column(2), column(3)};
}

Result<> Store::set_quota(uint64_t quota) {
  if (TRY(totals()).quota != quota)
    TRY(database_.change("UPDATE totals SET quota = ?", {static_cast<int64_t>(quota)}));
  return {};
}

Result<> Store::note_swept(uint64_t baseline, uint64_t used) {
  TRY(database_.change("UPDATE totals SET baseline = ?, used = ?2, swept = ?2",
                       {static_cast<int64_t>(baseline), static_cast<int64_t>(used)}));
  database_.checkpoint();
  return {};
}

}  // namespace cordon::history
