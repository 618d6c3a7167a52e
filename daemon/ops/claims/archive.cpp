#include "ops/claims/archive.h"

#include <fcntl.h>
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::claims {
namespace {

constexpr std::string_view archive_header = "{\"format\":\"cordon-claims-journal\",\"version\":1}\n";
/// A busier day gets several files, which bounds the memory and the time that other writers wait.
constexpr size_t archive_target_bytes = 16 * mib;
constexpr int64_t events_per_query = 256;

using GzipFile = std::unique_ptr<gzFile_s, int (*)(gzFile)>;

Result<> sync_path(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || ::fsync(file.get()) != 0) return fail_errno("cannot sync {}", visible(path));
  return {};
}

Result<> write_gzip(const std::string& path, std::string_view text) {
  GzipFile file(::gzopen(path.c_str(), "wbe"), ::gzclose);
  if (!file || ::gzfwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
      ::gzclose(file.release()) != Z_OK) {
    return fail_errno("cannot write {}", visible(path));
  }
  TRY(sync_path(path));
  TRY(sync_path(std::string(parent_path(path))));
  return sync_path(std::string(parent_path(parent_path(path))));
}

/// The file's text, if it has that size and digest.
std::optional<std::string> read_gzip(const std::string& path, size_t bytes, std::string_view sha256) {
  const GzipFile file(::gzopen(path.c_str(), "rbe"), ::gzclose);
  if (!file) return std::nullopt;
  // One byte more makes zlib read and check the trailer.
  std::string text(bytes + 1, '\0');
  text.resize(::gzfread(text.data(), 1, text.size(), file.get()));
  int status = Z_OK;
  ::gzerror(file.get(), &status);
  return status == Z_OK && sha256_hex(text) == sha256 ? std::optional(std::move(text)) : std::nullopt;
}

/// Calls `visit` with (seq, time_ms, entry) in order, until it gives false.
Result<> each_hot_event(state::Transaction& transaction,
                        const std::function<bool(const state::Row&)>& visit) {
  constexpr std::string_view query =
      "SELECT seq, time_ms, entry FROM journal WHERE seq > ? ORDER BY seq LIMIT ?";
  for (int64_t after = 0;;) {
    const std::vector<state::Row> rows = TRY(transaction.run(query, {after, events_per_query}));
    if (rows.empty() || !std::ranges::all_of(rows, visit)) return {};
    after = rows.back().number(0);
  }
}

/// Archives the oldest events of a single day before `first_hot_day`. With no such events it succeeds with a
/// count of 0.
Result<ArchivedDay> archive_oldest(const std::string& folder, state::Transaction& transaction,
                                   int64_t first_hot_day) {
  ArchivedDay archived;
  std::string text(archive_header);
  int64_t last_seq = 0;
  int64_t latest_ms = 0;
  const auto take = [&](const state::Row& row) {
    const int64_t day = row.number(1) / day_ms;
    if (day >= first_hot_day || text.size() >= archive_target_bytes) return false;
    if (archived.events == 0) {
      archived.day = format_time(row.number(1) / second_ms).substr(0, 10);
      archived.file = fmt::format("{}.{}.jsonl.gz", archived.day, row.number(0));
    } else if (day != latest_ms / day_ms) {
      return false;
    }
    last_seq = row.number(0);
    latest_ms = std::max(latest_ms, row.number(1));
    text += fmt::format("{{\"seq\":{},{}\n", last_seq, std::string_view(row.text(2)).substr(1));
    ++archived.events;
    return true;
  };
  TRY(each_hot_event(transaction, take));
  if (archived.events == 0) return archived;

  // A file counts only once the database lists it, so one that a crash left behind is simply written again.
  const std::string path = join_path(folder, archived.file);
  const std::string sha256 = sha256_hex(text);
  TRY(make_private_folders(folder));
  TRY(write_gzip(path, text));
  if (!read_gzip(path, text.size(), sha256)) {
    return fail(Code::internal_error,
                "{} does not read back as it was written, so the journal keeps that day.", visible(path));
  }
  TRY(transaction.run("INSERT INTO archives VALUES (?, ?, ?, ?, ?)",
                      {last_seq, archived.file, latest_ms, std::ssize(text), sha256}));
  TRY(transaction.run("DELETE FROM journal WHERE seq <= ?", {last_seq}));
  return archived;
}

}  // namespace

Result<Maintenance> archive_old_days(Registry& registry, int64_t hot_days) {
  const int64_t first_hot_day = registry.now_ms() / day_ms - hot_days;
  Maintenance done;
  ArchivedDay latest;
  const auto step = [&](state::Transaction& transaction) -> Result<> {
    latest = TRY(archive_oldest(registry.folder() + "/archive", transaction, first_hot_day));
    if (latest.events == 0)
      done.hot_events = TRY(transaction.run("SELECT count(*) FROM journal")).at(0).number(0);
    return {};
  };
  while (TRY(registry.exists())) {
    TRY(registry.database().write(step));
    if (latest.events == 0) break;
    done.archived.push_back(latest);
  }
  return done;
}

Result<std::vector<std::string>> walk_journal(const Registry& registry, state::Transaction& transaction,
                                              int64_t since_ms,
                                              const std::function<void(std::string_view)>& visit) {
  std::vector<std::string> warnings;
  const std::vector<state::Row> archives = TRY(transaction.run(
      "SELECT name, bytes, sha256 FROM archives WHERE latest_ms >= ? ORDER BY last_seq", {since_ms}));
  for (const state::Row& archive : archives) {
    const std::string path = fmt::format("{}/archive/{}", registry.folder(), archive.text(0));
    const auto text = read_gzip(path, archive.number(1), archive.text(2));
    if (!text) {
      warnings.push_back(fmt::format("{} is missing or damaged, so its events are left out.", visible(path)));
      continue;
    }
    for (const std::string_view line : split(std::string_view(*text).substr(archive_header.size()), '\n')) {
      if (!line.empty()) visit(line);
    }
  }
  TRY(each_hot_event(transaction, [&](const state::Row& row) {
    if (row.number(1) >= since_ms) visit(row.text(2));
    return true;
  }));
  return warnings;
}

}  // namespace cordon::claims
