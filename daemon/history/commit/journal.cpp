#include "history/commit/journal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>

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

Result<> Journal::discard(Phase phase) const {
  if (::unlinkat(folder_.get(), phase_name(phase), 0) != 0 && errno != ENOENT) return unwritable(errno);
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

Result<Record> Journal::read_named(const std::string& name) const {
  const Fd file(::openat(folder_.get(), name.c_str(), O_RDONLY | O_CLOEXEC));
  Result<Record> result = file ? read_record(file.get()) : fail_errno("cannot open it");
  if (!result)
    result.error().message = fmt::format("{}/{}: {}", visible(path_), name, result.error().message);
  return result;
}

Result<Record> Journal::read(Phase phase) const {
  return read_named(phase_name(phase));
}

Result<> Journal::hand_over_finished(const std::function<Result<>(const Record&)>& take) const {
  const auto names = list_names(folder_.get());
  if (!names) return unwritable(names.error().system_error);
  // A name is ID-TIME-BYTES-KEY.
  std::map<uint64_t, std::string> finished;
  for (const std::string& name : *names) {
    if (const auto id = parse_integer<uint64_t>(split(name, '-').front()); id && name.contains('-'))
      finished[*id] = name;
  }
  for (const auto& [id, name] : finished) {
    const Result<Record> record = read_named(name);
    if (!record && record.error().system_error != EBADMSG) return std::unexpected(record.error());
    const Report unreadable{
        .id = std::to_string(id),
        .warnings = {record ? "" : fmt::format("Cannot read {}.", record.error().message)}};
    TRY(take(record.value_or(
        Record{{unreadable, parse_integer<int64_t>(split(name, '-').at(1)).value_or(0)}, {.token = name}})));
    if ((record
             ? ::unlinkat(folder_.get(), name.c_str(), 0)
             : ::renameat2(folder_.get(), name.c_str(), folder_.get(), ("damaged-" + name).c_str(), 0)) != 0)
      return unwritable(errno);
  }
  return {};
}

Result<> Journal::erase() const {
  if (::rmdir(path_.c_str()) != 0 && errno != ENOTEMPTY && errno != EEXIST) return unwritable(errno);
  return {};
}

}  // namespace cordon::history
