// Locks between threads and processes, held by the kernel so that they end with their holder.

#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/fd.h"

namespace cordon {

inline constexpr std::chrono::milliseconds no_wait{0};
inline constexpr std::chrono::milliseconds usual_lock_wait{30'000};
/// For the command line, where a person can interrupt the wait. Never for a daemon.
inline constexpr std::nullopt_t no_deadline = std::nullopt;

struct LockRequest {
  bool shared = false;
  /// Locks this one byte, so that a file can hold many locks. Otherwise the lock is on the whole file or
  /// folder. The kernel keeps the two kinds apart, so all who share a lock must ask in the same way.
  std::optional<off_t> byte;
  /// How long to wait for another holder before failing with is_busy(), in words that name the holder. A
  /// holder that is suspended, as by Ctrl-Z, is waited for only a second.
  std::optional<std::chrono::milliseconds> timeout = usual_lock_wait;
  /// Ends the wait as the timeout does.
  std::stop_token cancelled{};
};

/// A lock that is held until this is destroyed. It belongs to the open file and not to the process, so two
/// threads that each open the file exclude each other.
class FileLock {
 public:
  /// Opens the file with open_lock_file().
  static Result<FileLock> on_file(const std::string& path, const LockRequest& request = {});
  /// The folder must exist.
  static Result<FileLock> on_folder(const std::string& path, const LockRequest& request = {});
  /// Takes `file` over if it succeeds. The lock then lasts until every copy of the descriptor is closed,
  /// including any that were passed to other processes. `name` is for messages.
  static Result<FileLock> adopting(Fd& file, std::string_view name, const LockRequest& request = {});
  /// For a file that the caller keeps open for longer than the lock.
  static Result<FileLock> borrowing(int file, std::string_view name, const LockRequest& request = {});

  /// Holds nothing.
  FileLock() = default;
  FileLock(FileLock&& other) noexcept { swap(other); }
  FileLock& operator=(FileLock&& other) noexcept;
  ~FileLock();

  explicit operator bool() const { return fd() >= 0; }
  int fd() const { return owned_ ? owned_.get() : borrowed_; }

 private:
  void swap(FileLock& other) noexcept;

  Fd owned_;
  int borrowed_ = -1;
  std::optional<off_t> byte_;
};

/// Opens a file that exists to be locked. If it or its folder is missing, creates it for its owner alone.
Result<Fd> open_lock_file(const std::string& path);

/// Whether a lock was not taken because someone else holds it.
inline bool is_busy(const Error& error) {
  return error.system_error == EWOULDBLOCK;
}

/// Whether a byte is locked through some other open file. Takes no lock.
Result<bool> is_byte_locked(int file, off_t byte, std::string_view name);

}  // namespace cordon
