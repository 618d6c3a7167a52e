#include "ops/verify/checkpoints.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "base/crypto.h"
#include "base/path.h"
#include "base/state/database.h"
#include "base/text.h"
#include "ops/formats/markdown.h"
#include "ops/verify/check.h"
#include "ops/verify/selection.h"
#include "workspace/files/walker.h"
#include "workspace/root/patch_lock.h"
#include "workspace/tree/walk.h"

namespace cordon::verify {
namespace {

/// `files` is the records of take_records(), sorted, and each followed by a NUL.
constexpr auto checkpoint_migrations = std::to_array<std::string_view>({
    "CREATE TABLE checkpoints (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, "
    "checkout TEXT NOT NULL, bytes INTEGER NOT NULL, files TEXT NOT NULL)",
});

constexpr std::string_view drop_old_checkpoints =
    "DELETE FROM checkpoints AS old WHERE (SELECT count(*) >= ? OR sum(bytes) > ? FROM checkpoints "
    "WHERE number > old.number)";

constexpr size_t digest_digits = 24;

state::Database checkpoint_database(const Place& place) {
  return {join_path(place.workspace.state_folder(), "checkpoints.db"), checkpoint_migrations};
}

/// "/" for a folder. Markdown goes by its bytes, so that a checkout which rewrites it is no change. Device
/// and inode numbers are left out, since they may not outlast a restart of the machine.
std::string fingerprint_of(const Place& place, const tree::Entry& entry) {
  if (entry.type == tree::Type::folder || entry.type == tree::Type::sealed) return "/";
  if (S_ISREG(entry.mode) && formats::is_markdown_name(entry.path)) {
    if (const auto bytes = read_checked(place, entry.path, formats::max_markdown_bytes))
      return sha256_hex(*bytes).substr(0, digest_digits);
  }
  if (entry.mode == 0) return "?";
  const tree::Stamp& stamp = entry.stamp;
  return fmt::format("{:x}.{:x}.{:x}", stamp.size, stamp.changed_ns / tree::second_ns,
                     stamp.changed_ns % tree::second_ns);
}

/// "FINGERPRINT PATH" for each file and folder, in no particular order.
Result<std::vector<std::string>> take_records(const Place& place, files::Notes& notes) {
  const auto lock = TRY(workspace::PatchLock::shared(place.workspace));
  const tree::Coverage coverage{.top = place.checkout, .skips_ignored = true, .tick = {}};
  tree::Walk walk(place.workspace, coverage, nullptr, notes);
  walk.add_top();
  const std::vector<tree::Entry> entries = TRY(walk.run(place.cancelled));
  std::vector<std::string> records(entries.size());
  TRY(in_parallel(
      entries.size(), place.cancelled,
      [&](size_t index) {
        records[index] = fmt::format("{} {}", fingerprint_of(place, entries[index]), entries[index].path);
      },
      files::max_walk_threads));
  return records;
}

/// A record, split for tree::compare().
struct Fingerprinted {
  std::string_view fingerprint;
  std::string_view path;

  bool operator==(const Fingerprinted&) const = default;
};

std::vector<Fingerprinted> sorted_by_path(const auto& records) {
  std::vector<Fingerprinted> sorted;
  sorted.reserve(records.size());
  for (const std::string_view record : records) {
    const size_t space = record.find(' ');
    sorted.push_back({record.substr(0, space), record.substr(space + 1)});
  }
  std::ranges::sort(sorted, {}, &Fingerprinted::path);
  return sorted;
}

}  // namespace

Result<Checkpoint> capture_checkpoint(const Place& place) {
  files::Notes notes;
  auto records = TRY(take_records(place, notes));
  std::ranges::sort(records);
  Checkpoint checkpoint{.warnings = notes.summary()};
  std::string stored;
  for (const std::string& record : records) {
    stored.append(record).push_back('\0');
    if (!record.starts_with('/')) ++checkpoint.files;
  }
  checkpoint.id = sha256_hex(place.checkout + '\0' + sha256_hex(stored)).substr(0, digest_digits);
  const auto store = [&](state::Transaction& transaction) -> Result<> {
    TRY(transaction.run("REPLACE INTO checkpoints (id, checkout, bytes, files) VALUES (?, ?, ?, ?)",
                        {checkpoint.id, place.checkout, int64_t{std::ssize(stored)}, stored}));
    TRY(transaction.run(drop_old_checkpoints, {int64_t{max_checkpoints}, int64_t{max_checkpoint_bytes}}));
    return {};
  };
  TRY(checkpoint_database(place).write(store));
  return checkpoint;
}

Result<ChangedPaths> changed_since(const Place& place, std::string_view checkpoint_id) {
  std::vector<state::Row> rows;
  const auto look_up = [&](state::Transaction& transaction) -> Result<> {
    rows = TRY(transaction.run("SELECT checkout, files FROM checkpoints WHERE id = ?", {checkpoint_id}));
    return {};
  };
  TRY(checkpoint_database(place).read(look_up));
  if (rows.empty()) {
    return fail(
        Code::not_found,
        "There is no checkpoint \"{}\". At most the latest {} are kept. Use the scope git_changed or all.",
        excerpt(checkpoint_id), max_checkpoints);
  }
  if (rows[0].text(0) != place.checkout) {
    return fail(Code::invalid_argument, "The checkpoint is of another checkout. Set repository to \"{}\".",
                excerpt(rows[0].text(0)));
  }
  std::vector<std::string_view> before = split(rows[0].text(1), '\0');
  before.pop_back();
  files::Notes notes;
  const auto records = TRY(take_records(place, notes));
  ChangedPaths changed;
  tree::compare(sorted_by_path(before), sorted_by_path(records), [&](const auto* was, const auto* now) {
    changed.emplace(was != nullptr ? was->path : now->path);
  });
  return changed;
}

}  // namespace cordon::verify
