#include "history/journal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/io.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"

namespace cordon::history {
namespace {

constexpr std::array phases{Phase::staging, Phase::swapping, Phase::committed};

const char* phase_name(Phase phase) {
  constexpr std::array names{"staging", "swapping", "committed"};
  return names.at(static_cast<size_t>(phase));
}

std::string journal_path(const std::string& state_folder) {
  return state_folder + "/patches";
}

std::string archived_name(const Archived& entry) {
  return fmt::format("{}-{}-{}-{}", entry.id, entry.time, entry.bytes, entry.key_digest);
}

std::optional<Archived> parse_archived_name(std::string_view name) {
  const auto parts = split(name, '-');
  if (parts.size() != 4) return std::nullopt;
  const auto id = parse_integer<uint64_t>(parts[0]);
  const auto time = parse_integer<int64_t>(parts[1]);
  const auto bytes = parse_integer<uint64_t>(parts[2]);
  if (!id || !time || !bytes) return std::nullopt;
  return Archived{*id, *time, *bytes, std::string(parts[3])};
}

}  // namespace

std::unexpected<Error> Journal::unwritable(int number) const {
  Error error = system_error(number, fmt::format("cannot keep the patch journal in {}", visible(path_)));
  if (error.code != Code::no_space && !is_shortage(number)) error.code = Code::runtime_dir_unwritable;
  return std::unexpected(std::move(error));
}

Result<Journal> Journal::open(const std::string& state_folder) {
  Journal journal(Fd(), journal_path(state_folder));
  const auto open_folder = [](const std::string& path) {
    return Fd(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  };
  journal.folder_ = open_folder(journal.path_);
  if (journal.folder_) return journal;
  if (errno != ENOENT) return journal.unwritable(errno);

  if (const auto made = make_private_folders(journal.path_); !made)
    return journal.unwritable(made.error().system_error);
  // A record is only as durable as the new folders above it.
  for (const std::string_view above :
       {std::string_view(state_folder), parent_path(state_folder), parent_path(parent_path(state_folder))}) {
    const Fd folder = open_folder(std::string(above));
    if (!folder || (::fsync(folder.get()) != 0 && errno != EINVAL)) return journal.unwritable(errno);
  }
  journal.folder_ = open_folder(journal.path_);
  if (!journal.folder_) return journal.unwritable(errno);
  return journal;
}

bool Journal::exists(const std::string& state_folder) {
  return path_exists(journal_path(state_folder));
}

bool Journal::may_have_unfinished(const std::string& state_folder) {
  return std::ranges::any_of(phases, [&](Phase phase) {
    const std::string path = join_path(journal_path(state_folder), phase_name(phase));
    return ::access(path.c_str(), F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR && errno != EACCES);
  });
}

Result<> Journal::begin(const Record& record) const {
  const Fd file(
      ::openat(folder_.get(), phase_name(Phase::staging), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return unwritable(errno);
  if (const auto written = write_all(file.get(), encode_record(record)); !written) {
    return unwritable(written.error().system_error);
  }
  if (::fsync(file.get()) != 0) return unwritable(errno);
  return sync();
}

Result<> Journal::advance(Phase from, Phase to) const {
  if (::renameat2(folder_.get(), phase_name(from), folder_.get(), phase_name(to), 0) != 0)
    return unwritable(errno);
  return {};
}

Result<> Journal::sync() const {
  if (::fsync(folder_.get()) != 0 && errno != EINVAL) return unwritable(errno);
  return {};
}

Result<> Journal::discard() const {
  if (::unlinkat(folder_.get(), phase_name(Phase::staging), 0) != 0 && errno != ENOENT)
    return unwritable(errno);
  return {};
}

Result<> Journal::archive(const Summary& summary) const {
  const char* name = phase_name(Phase::committed);
  struct stat status{};
  if (::fstatat(folder_.get(), name, &status, 0) != 0) return unwritable(errno);
  const Archived entry{parse_integer<uint64_t>(summary.report.id).value_or(0), summary.time,
                       static_cast<uint64_t>(status.st_size), summary.idempotency.key_digest};
  if (::renameat2(folder_.get(), name, folder_.get(), archived_name(entry).c_str(), 0) != 0)
    return unwritable(errno);
  return {};
}

Result<std::optional<Phase>> Journal::unfinished() const {
  for (const Phase phase : phases) {
    struct stat status{};
    if (::fstatat(folder_.get(), phase_name(phase), &status, 0) == 0) return phase;
    if (errno != ENOENT) return unwritable(errno);
  }
  return std::nullopt;
}

template <class T>
Result<T> Journal::read_with(const std::string& name, Result<T> (*reader)(int)) const {
  const Fd file(::openat(folder_.get(), name.c_str(), O_RDONLY | O_CLOEXEC));
  Result<T> result = file ? reader(file.get()) : fail_errno("cannot open it");
  if (!result)
    result.error().message = fmt::format("{}/{}: {}", visible(path_), name, result.error().message);
  return result;
}

Result<Record> Journal::read(Phase phase) const {
  return read_with(phase_name(phase), read_record);
}

Result<Record> Journal::read(const Archived& entry) const {
  return read_with(archived_name(entry), read_record);
}

Result<Summary> Journal::summary(const Archived& entry) const {
  return read_with(archived_name(entry), read_summary);
}

Result<std::vector<Archived>> Journal::archived() const {
  const auto names = list_names(folder_.get());
  if (!names) return unwritable(names.error().system_error);
  std::vector<Archived> entries;
  for (const std::string& name : *names) {
    if (auto entry = parse_archived_name(name)) entries.push_back(std::move(*entry));
  }
  std::ranges::sort(entries, {}, &Archived::id);
  return entries;
}

Result<> Journal::prune(const Retention& retention, int64_t now) const {
  const std::vector<Archived> entries = TRY(archived());
  uint64_t total = 0;
  for (const Archived& entry : entries) total += entry.bytes;
  for (size_t i = 0;
       i + 1 < entries.size() && (total > retention.bytes || now - entries[i].time > retention.seconds);
       ++i) {
    if (::unlinkat(folder_.get(), archived_name(entries[i]).c_str(), 0) != 0) return unwritable(errno);
    total -= entries[i].bytes;
  }
  return {};
}

Result<> Journal::erase() const {
  const std::vector<Archived> entries = TRY(archived());
  for (const Archived& entry : entries) {
    if (::unlinkat(folder_.get(), archived_name(entry).c_str(), 0) != 0) return unwritable(errno);
  }
  if (::rmdir(path_.c_str()) != 0 && errno != ENOTEMPTY && errno != EEXIST) return unwritable(errno);
  return {};
}

}  // namespace cordon::history
