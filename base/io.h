// Reading and writing descriptors, files and folders, with failures as values.

#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/fd.h"

namespace cordon {

inline constexpr size_t kib = 1024;
inline constexpr size_t mib = 1024 * kib;

/// Repeats a system call that a signal interrupted.
template <class Call>
auto retry_interrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

/// Reads to the end. More than `limit` bytes is `output_too_large`.
Result<std::string> read_all(int fd, size_t limit);

/// Writes every byte, waiting where the descriptor does not block.
Result<> write_all(int fd, std::string_view bytes);

/// Reads a regular file, relative to `folder` or AT_FDCWD, following symlinks. A FIFO or a device is
/// `not_a_file`. Workspace files are opened through Workspace instead.
Result<std::string> read_file_at(int folder, const std::string& path, size_t limit);

/// Follows symlinks. False also where a folder on the way cannot be searched.
bool path_exists(const std::string& path);

/// The names in a folder, without "." and "..", in no particular order.
Result<std::vector<std::string>> list_names(int folder);

/// Creates a folder and its missing parents with mode 0700.
Result<> make_private_folders(const std::string& path);

/// The absolute path of something that exists, with every symlink resolved.
Result<std::string> real_path(const std::string& path);

Result<Fd> duplicate(int fd);
Result<> set_nonblocking(int fd);

/// A pidfd. If that fails, the Fd is empty and errno is set.
Fd open_process(pid_t pid);

struct Pipe {
  Fd read;
  Fd write;
};
Result<Pipe> make_pipe();

}  // namespace cordon
