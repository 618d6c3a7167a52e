#include "base/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>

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

/// The kernel has no timed wait for these locks, so a wait with a timeout tries again at growing intervals.
Result<> acquire_lock(int file, std::string_view name, const LockRequest& request) {
  using std::chrono::steady_clock;
  const auto start = request.timeout ? steady_clock::now() : steady_clock::time_point();
  std::chrono::microseconds pause{20};
  while (!ask_for_lock(file, request, !request.timeout)) {
    if (const int error = errno; error != EWOULDBLOCK || !request.timeout)
      return std::unexpected(system_error(error, "cannot lock " + visible(name)));
    if (steady_clock::now() - start >= *request.timeout) {
      return std::unexpected(Error{Code::permission_denied,
                                   fmt::format("another process keeps {} locked", visible(name)),
                                   EWOULDBLOCK});
    }
    std::this_thread::sleep_for(pause);
    pause = std::min<std::chrono::microseconds>(pause * 2, std::chrono::milliseconds(10));
  }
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
