#include "ops/verify/checkpoints.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "base/crypto.h"
#include "base/path.h"
#include "base/state/database.h"
#include "base/text.h"
#include "ops/formats/markdown.h"
#include "ops/verify/selection.h"
#include "workspace/files/walker.h"
#include "workspace/root/patch_lock.h"

namespace cordon::verify {
namespace {

/// `files` is the records of take_records(), each followed by a NUL.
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

std::string fingerprint_of(const Place& place, int folder, const files::Entry& entry) {
  if (entry.type == files::EntryType::file && formats::is_markdown_name(entry.key)) {
    if (const auto bytes = read_checked(place, entry.key, formats::max_markdown_bytes))
      return sha256_hex(*bytes).substr(0, digest_digits);
  }
  struct stat status{};
  if (::fstatat(folder, std::string(entry.name()).c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return "?";
  return fmt::format("{:x}.{:x}.{:x}", status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

/// "FINGERPRINT PATH" for each file and folder, sorted.
Result<std::vector<std::string>> take_records(const Place& place, files::Notes& notes) {
  const auto lock = workspace::PatchLock::shared(place.workspace);
  std::array<std::vector<std::string>, files::max_walk_threads> found;
  files::WalkPlan plan{.start = place.checkout, .wants = [](const files::Entry& /*entry*/) { return true; }};
  plan.visit = [&](size_t thread, int folder, std::span<files::Entry> batch) {
    for (const files::Entry& entry : batch) {
      found.at(thread).push_back(
          fmt::format("{} {}", entry.is_folder() ? "/" : fingerprint_of(place, folder, entry), entry.path()));
    }
  };
  TRY(files::walk(place.workspace, plan, notes, place.cancelled));
  std::vector<std::string> records;
  for (auto& some : found) std::ranges::move(some, std::back_inserter(records));
  std::ranges::sort(records);
  return records;
}

}  // namespace

Result<Checkpoint> capture_checkpoint(const Place& place) {
  files::Notes notes;
  const auto records = TRY(take_records(place, notes));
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
  const std::vector<std::string_view> now(records.begin(), records.end());
  std::vector<std::string_view> differing;
  std::ranges::set_symmetric_difference(before, now, std::back_inserter(differing));
  ChangedPaths changed;
  for (const std::string_view record : differing) changed.emplace(record.substr(record.find(' ') + 1));
  return changed;
}

}  // namespace cordon::verify
