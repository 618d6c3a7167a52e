#include "audit/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <tuple>

#include "base/broker.h"
#include "base/file_lock.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/root.h"

namespace cordon::audit {
namespace {

/// A writer holds the lock for microseconds. One that was stopped there must not hang the others for ever.
constexpr std::chrono::seconds lock_time_limit{10};

Result<> check_is_own_file(const struct stat& status) {
  if (S_ISLNK(status.st_mode)) return fail(Code::not_a_file, "it is a symlink. Name the file itself");
  if (!S_ISREG(status.st_mode)) return fail(Code::not_a_file, "it is not a regular file");
  if (status.st_uid != ::geteuid()) {
    return fail(Code::permission_denied, "it belongs to user {}, and Cordon runs as user {}", status.st_uid,
                ::geteuid());
  }
  if (status.st_nlink > 1)
    return fail(Code::permission_denied, "it has another hard link, through which it could be changed");
  return {};
}

/// Deals with a log that others can read or write. An empty one, as `touch` or a rotation leaves it, is made
/// private. One with records is refused, because others may have changed them already.
Result<> keep_private(int fd, const struct stat& status) {
  if ((status.st_mode & (S_IRWXG | S_IRWXO)) == 0) return {};
  if (status.st_size > 0) {
    return fail(Code::permission_denied, "its mode {:o} lets other users at it. Run `chmod 600` on it",
                status.st_mode & ALLPERMS);
  }
  if (::fchmod(fd, 0600) != 0) return fail_errno("cannot make it private");
  return {};
}

/// Judges by the first record, so that a mistyped name never adds lines to some other file.
Result<> check_format(int fd) {
  constexpr std::string_view opening = R"({"audit":)";
  std::array<char, 32> buffer{};
  const ssize_t count = ::pread(fd, buffer.data(), buffer.size(), 0);
  if (count < 0) return fail_errno("cannot read it");
  std::string_view start(buffer.data(), count);
  if (opening.starts_with(start)) return {};
  start = start.starts_with(opening) ? start.substr(opening.size()) : "";
  const auto version = parse_integer<uint64_t>(start.substr(0, start.find_first_of(",\n")));
  if (!version)
    return fail(Code::invalid_argument, "it holds something other than Cordon's records. Name a new file");
  if (*version <= format_version) return {};
  return fail(
      Code::invalid_argument,
      "a newer Cordon wrote it in format {}, and this one knows format {}. Upgrade, or name a new file",
      *version, format_version);
}

}  // namespace

Result<> File::open() {
  if (folder_.empty()) {
    const std::string named(parent_path(path_));
    TRY(make_private_folders(named));
    folder_ = TRY(real_path(named));
  }
  Fd folder = sandbox::open_without_symlinks(folder_, O_PATH | O_DIRECTORY);
  if (!folder && errno == ENOENT) {
    const Result<> made = make_private_folders(folder_);
    // A confined daemon's broker makes the folder along with the file.
    errno = made ? 0 : made.error().system_error;
    if (!made && !retry_with_broker(AT_FDCWD, join_path(folder_, base_name(path_)), O_RDWR)) return made;
    folder = sandbox::open_without_symlinks(folder_, O_PATH | O_DIRECTORY);
  }
  if (!folder) return fail_errno("cannot open its folder");
  const std::string name(base_name(path_));
  struct stat status{};
  // The file's type is checked before opening as well as after, since opening a device can have effects of
  // its own.
  if (::fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0)
    TRY(check_is_own_file(status));
  Fd fd =
      sandbox::open_beneath(folder.get(), name, O_RDWR | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY, 0600);
  if (!fd || ::fstat(fd.get(), &status) != 0) return fail_errno("cannot open it");
  TRY(check_is_own_file(status));
  TRY(check_format(fd.get()));
  TRY(keep_private(fd.get(), status));
  fd_ = std::move(fd);
  return {};
}

bool File::still_has_the_name() const {
  struct stat ours{};
  struct stat named{};
  return ::fstat(fd_.get(), &ours) == 0 &&
         ::lstat(join_path(folder_, base_name(path_)).c_str(), &named) == 0 && ours.st_dev == named.st_dev &&
         ours.st_ino == named.st_ino;
}

Result<> File::append(std::string_view line) {
  if (!still_has_the_name()) TRY(open());
  const FileLock lock = TRY(FileLock::borrowing(fd_.get(), "it", {.timeout = lock_time_limit}));
  return append_locked(line);
}

Result<> File::append_locked(std::string_view line) {
  struct stat status{};
  if (::fstat(fd_.get(), &status) != 0) return fail_errno("cannot examine it");
  TRY(check_is_own_file(status));
  TRY(keep_private(fd_.get(), status));
  // A writer that was killed may have left half a line, which must not spoil this one.
  char last = '\n';
  if (status.st_size > 0 && ::pread(fd_.get(), &last, 1, status.st_size - 1) < 0)
    return fail_errno("cannot read it");
  const auto written = write_all(fd_.get(), fmt::format("{}{}\n", last == '\n' ? "" : "\n", line));
  if (written) return {};
  // A full disk takes the first part of a line. Only ever shrink: a rotation may have emptied the file.
  if (::lseek(fd_.get(), 0, SEEK_END) > status.st_size) std::ignore = ::ftruncate(fd_.get(), status.st_size);
  return std::unexpected(system_error(written.error().system_error, "cannot write it"));
}

}  // namespace cordon::audit
