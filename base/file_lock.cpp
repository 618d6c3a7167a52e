#include "base/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon {
namespace {

struct flock one_byte(off_t byte, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

/// Where it does not block, a lock that someone else holds is EWOULDBLOCK.
bool ask_for_lock(int file, const LockRequest& request, bool blocks) {
  return retry_interrupted([&] {
           if (!request.byte)
             return ::flock(file, (request.shared ? LOCK_SH : LOCK_EX) | (blocks ? 0 : LOCK_NB));
           struct flock range = one_byte(*request.byte, request.shared ? F_RDLCK : F_WRLCK);
           const int result = ::fcntl(file, blocks ? F_OFD_SETLKW : F_OFD_SETLK, &range);
           // fcntl(2) allows either errno for a conflict.
           if (result != 0 && !blocks && errno == EACCES) errno = EWOULDBLOCK;
           return result;
         }) == 0;
}

// The kernel does not say who holds a lock that belongs to an open file. So a holder signs it: it also takes
// a shared lock on a byte far beyond the file's end, whose offset gives its pid. Both end together.
constexpr off_t pid_limit = off_t{1} << 22;

/// Where the signatures of the lock on `byte` start.
off_t first_signature(std::optional<off_t> byte) {
  constexpr off_t locks_told_apart = 1024;
  return (off_t{1} << 62) + ((byte ? (*byte % locks_told_apart) + 1 : 0) * pid_limit);
}

void set_signature(int file, std::optional<off_t> byte, short type) {
  struct flock range = one_byte(first_signature(byte) + ::getpid(), type);
  ::fcntl(file, F_OFD_SETLK, &range);
}

std::optional<pid_t> signer_of(int file, std::optional<off_t> byte) {
  const off_t first = first_signature(byte);
  struct flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = first, .l_len = pid_limit};
  if (::fcntl(file, F_OFD_GETLK, &range) != 0 || range.l_type == F_UNLCK || range.l_start <= first)
    return std::nullopt;
  return static_cast<pid_t>(range.l_start - first);
}

bool is_suspended(pid_t process) {
  const std::string status =
      read_file_at(AT_FDCWD, fmt::format("/proc/{}/stat", process), 4 * kib).value_or("");
  // The state follows the name, which is in brackets and may hold any character.
  const size_t name_end = status.rfind(") ");
  return name_end != std::string::npos && status[name_end + 2] == 'T';
}

Error busy_error(std::string_view name, std::optional<pid_t> holder) {
  std::string message = fmt::format("another process keeps {} locked", visible(name));
  if (holder == ::getpid()) {
    message = fmt::format("another call to this Cordon (process {}) keeps {} locked. Try again", *holder,
                          visible(name));
  } else if (holder && is_suspended(*holder)) {
    message = fmt::format(
        "another Cordon (process {0}) keeps {1} locked, and is suspended. Ask the user to resume its client "
        "with `fg`, or to run `kill -CONT {0}`",
        *holder, visible(name));
  } else if (holder) {
    message = fmt::format("another Cordon (process {}) keeps {} locked. Try again, or ask the user to end it",
                          *holder, visible(name));
  }
  return {Code::workspace_busy, std::move(message), EWOULDBLOCK};
}

/// The kernel has no timed wait for these locks, so a wait with a timeout tries again at growing intervals.
Result<> acquire_lock(int file, std::string_view name, const LockRequest& request) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  std::chrono::microseconds pause = 20us;
  std::chrono::milliseconds next_look_at_holder = 1s;
  while (!ask_for_lock(file, request, !request.timeout)) {
    if (const int error = errno; error != EWOULDBLOCK || !request.timeout)
      return std::unexpected(system_error(error, "cannot lock " + visible(name)));
    const auto waited = std::chrono::steady_clock::now() - start;
    const bool is_over = waited >= *request.timeout || request.cancelled.stop_requested();
    if (is_over || waited >= next_look_at_holder) {
      const std::optional<pid_t> holder = signer_of(file, request.byte);
      if (is_over || (holder && is_suspended(*holder))) return std::unexpected(busy_error(name, holder));
      next_look_at_holder += 250ms;
    }
    std::this_thread::sleep_for(pause);
    pause = std::min<std::chrono::microseconds>(pause * 2, 2ms);
  }
  // Nobody waits for a lock that is only ever tried.
  if (request.timeout != no_wait) set_signature(file, request.byte, F_RDLCK);
  return {};
}

}  // namespace

Result<FileLock> FileLock::on_file(const std::string& path, const LockRequest& request) {
  Fd file = TRY(open_lock_file(path));
  return adopting(file, path, request);
}

Result<FileLock> FileLock::on_folder(const std::string& path, const LockRequest& request) {
  Fd folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return fail_errno("cannot use the folder {}", visible(path));
  return adopting(folder, path, request);
}

Result<FileLock> FileLock::adopting(Fd& file, std::string_view name, const LockRequest& request) {
  TRY(acquire_lock(file.get(), name, request));
  FileLock lock;
  lock.owned_ = std::move(file);
  return lock;
}

Result<FileLock> FileLock::borrowing(int file, std::string_view name, const LockRequest& request) {
  TRY(acquire_lock(file, name, request));
  FileLock lock;
  lock.borrowed_ = file;
  lock.byte_ = request.byte;
  return lock;
}

FileLock& FileLock::operator=(FileLock&& other) noexcept {
  FileLock(std::move(other)).swap(*this);
  return *this;
}

FileLock::~FileLock() {
  if (borrowed_ < 0) return;
  set_signature(borrowed_, byte_, F_UNLCK);
  if (byte_) {
    struct flock range = one_byte(*byte_, F_UNLCK);
    ::fcntl(borrowed_, F_OFD_SETLK, &range);
  } else {
    ::flock(borrowed_, LOCK_UN);
  }
}

void FileLock::swap(FileLock& other) noexcept {
  std::swap(owned_, other.owned_);
  std::swap(borrowed_, other.borrowed_);
  std::swap(byte_, other.byte_);
}

Result<Fd> open_lock_file(const std::string& path) {
  const auto try_open = [&] {
    return Fd(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  };
  Fd file = try_open();
  if (!file && errno == ENOENT) {
    TRY(make_private_folders(std::string(parent_path(path))));
    file = try_open();
  }
  if (!file) return fail_errno("cannot lock {}", visible(path));
  return file;
}

Result<bool> is_byte_locked(int file, off_t byte, std::string_view name) {
  struct flock range = one_byte(byte, F_WRLCK);
  if (::fcntl(file, F_OFD_GETLK, &range) != 0)
    return fail_errno("cannot read the locks of {}", visible(name));
  return range.l_type != F_UNLCK;
}

}  // namespace cordon
