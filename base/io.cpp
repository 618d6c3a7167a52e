#include "base/io.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <memory>

#include "base/broker.h"

namespace cordon {
namespace {

/// Sets errno where it gives false.
bool make_or_find_folder(const std::string& path) {
  if (::mkdir(path.c_str(), 0700) == 0) return true;
  return errno == EEXIST && Fd(::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

}  // namespace

Result<std::string> read_all(int fd, size_t limit) {
  std::string bytes;
  std::array<char, 64 * kib> buffer;
  for (;;) {
    const ssize_t count = retry_interrupted([&] { return ::read(fd, buffer.data(), buffer.size()); });
    if (count < 0) return fail_errno("cannot read");
    if (count == 0) return bytes;
    if (bytes.size() + count > limit) return fail(Code::output_too_large, "larger than {} bytes", limit);
    // A string that grows by doubling would take up to three times a large file.
    if (struct stat status{}; bytes.size() == buffer.size() && ::fstat(fd, &status) == 0)
      bytes.reserve(std::min<size_t>(status.st_size, limit));
    bytes.append(buffer.data(), count);
  }
}

Result<> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = retry_interrupted([&] { return ::write(fd, bytes.data(), bytes.size()); });
    if (count >= 0) {
      bytes.remove_prefix(count);
      continue;
    }
    if (errno != EAGAIN) return fail_errno("cannot write");
    pollfd writable{.fd = fd, .events = POLLOUT};
    if (retry_interrupted([&] { return ::poll(&writable, 1, -1); }) < 0) return fail_errno("cannot write");
  }
  return {};
}

Result<std::string> read_file_at(int folder, const std::string& path, size_t limit) {
  Fd file(::openat(folder, path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!file) file = retry_with_broker(folder, path, O_RDONLY);
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) return fail_errno("cannot open {}", path);
  if (!S_ISREG(status.st_mode)) return fail(Code::not_a_file, "{} is not a regular file", path);
  auto bytes = read_all(file.get(), limit);
  if (!bytes) bytes.error().message = fmt::format("{}: {}", path, bytes.error().message);
  return bytes;
}

bool path_exists(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

Result<std::vector<std::string>> list_names(int folder) {
  Fd own(::openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!own) return fail_errno("cannot open a folder");
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(::fdopendir(own.get()), ::closedir);
  if (!stream) return fail_errno("cannot list a folder");
  own.release();

  std::vector<std::string> names;
  for (;;) {
    errno = 0;
    const dirent* entry = ::readdir(stream.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) return fail_errno("cannot list a folder");
  return names;
}

Result<> make_private_folders(const std::string& path) {
  if (make_or_find_folder(path)) return {};
  const size_t slash = path.rfind('/');
  if (errno == ENOENT && slash != std::string::npos && slash > 0) {
    TRY(make_private_folders(path.substr(0, slash)));
    if (make_or_find_folder(path)) return {};
  }
  return fail_errno("cannot create {}", path);
}

Result<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> real{};
  if (::realpath(path.c_str(), real.data()) == nullptr) return fail_errno("cannot find {}", path);
  return std::string(real.data());
}

Result<Fd> duplicate(int fd) {
  Fd copy(::fcntl(fd, F_DUPFD_CLOEXEC, 3));
  if (!copy) return fail_errno("cannot duplicate a descriptor");
  return copy;
}

Result<> set_nonblocking(int fd) {
  const int flags = ::fcntl(fd, F_GETFL);
  if (flags < 0 || ::fcntl(fd, F_SETFL, flags | O_NONBLOCK) != 0) return fail_errno("cannot set O_NONBLOCK");
  return {};
}

Fd open_process(pid_t pid) {
  return Fd(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
}

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("cannot create a pipe");
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

}  // namespace cordon
