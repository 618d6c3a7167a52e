#include "activity/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file_lock.h"
#include "base/text.h"

namespace cordon::activity {
namespace {

std::string newer_file(const std::string& state_folder) {
  return state_folder + "/activity.jsonl";
}

std::string older_file(const std::string& state_folder) {
  return state_folder + "/activity.1.jsonl";
}

/// It follows no symlink and waits for no FIFO.
Fd open_log_file(const std::string& path, int flags) {
  return Fd(::open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600));
}

bool is_same_file(const Fd& one, const Fd& other) {
  struct stat first{};
  struct stat second{};
  return ::fstat(one.get(), &first) == 0 && ::fstat(other.get(), &second) == 0 &&
         first.st_ino == second.st_ino;
}

/// The lock keeps two daemons from both rotating, which would drop a file of events. One that was stopped
/// while it held the lock must not let the file grow for ever.
void rotate(const std::string& state_folder, const Fd& file, size_t size) {
  const std::string path = newer_file(state_folder);
  const auto lock = FileLock::borrowing(file.get(), path, {.timeout = no_wait});
  if ((lock || size > 2 * max_file_bytes) && is_same_file(file, open_log_file(path, O_PATH)))
    std::ignore = ::rename(path.c_str(), older_file(state_folder).c_str());
}

}  // namespace

Result<> append_lines(const std::string& state_folder, std::string lines) {
  const std::string path = newer_file(state_folder);
  const Fd file = open_log_file(path, O_RDWR | O_APPEND | O_CREAT);
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) return fail_errno("cannot open {}", path);
  // A full disk or a crash may have left half a line, which must not spoil the next.
  if (char last = 0;
      status.st_size > 0 && ::pread(file.get(), &last, 1, status.st_size - 1) == 1 && last != '\n')
    lines.insert(0, "\n");
  TRY(write_all(file.get(), lines));
  if (const size_t size = status.st_size + lines.size(); size >= max_file_bytes)
    rotate(state_folder, file, size);
  return {};
}

Result<> Reader::read_on(std::vector<Event>& events) {
  unfinished_ += TRY(read_all(file_.get(), 8 * max_file_bytes));
  const size_t whole = unfinished_.rfind('\n') + 1;
  for (const std::string_view line : split(std::string_view(unfinished_).substr(0, whole), '\n')) {
    if (auto event = TRY(parse_event(line))) events.push_back(std::move(*event));
  }
  unfinished_.erase(0, whole);
  return {};
}

Result<std::vector<Event>> Reader::read_new() {
  // The newer one first: if it is rotated in between, both are the same file and none is missed.
  Fd newer = open_log_file(newer_file(state_folder_), O_RDONLY);
  if (!newer && errno != ENOENT) return fail_errno("cannot open {}", newer_file(state_folder_));
  Fd older = open_log_file(older_file(state_folder_), O_RDONLY);

  std::vector<Event> events;
  if (file_) TRY(read_on(events));
  if (is_same_file(file_, newer)) return events;
  for (Fd* next : {&older, &newer}) {
    if (!*next || is_same_file(file_, *next)) continue;
    file_ = std::move(*next);
    unfinished_.clear();
    TRY(read_on(events));
  }
  return events;
}

}  // namespace cordon::activity
