#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/file_lock.h"

namespace cordon::delegate {

/// The right to change one task. It is a lock on a byte of a file, so the kernel ends it with its process,
/// and it tells a live task from an interrupted one without a clock or a process id.
class Lease {
 public:
  /// Nothing while another thread or process has it.
  static Result<std::optional<Lease>> try_take(const std::string& state_folder, std::string_view task_id);
  /// Takes and creates nothing.
  static Result<bool> is_taken(const std::string& state_folder, std::string_view task_id);

 private:
  explicit Lease(FileLock lock) : lock_(std::move(lock)) {}
  FileLock lock_;
};

}  // namespace cordon::delegate
