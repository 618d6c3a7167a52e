#include "history/commit/disk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>
#include <climits>
#include <cstdio>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "history/store/paths.h"
#include "sandbox/root.h"

namespace cordon::history {
namespace {

constexpr const char* access_list = "system.posix_acl_access";

bool leads_nowhere(int number) {
  return number == ENOENT || number == ENOTDIR || number == ELOOP;
}

bool not_allowed(int number) {
  return number == EPERM || number == EACCES || number == EINVAL || number == ENOTSUP;
}

std::unexpected<Error> step_failed(int number, std::string_view action, std::string_view path) {
  return std::unexpected(system_error(number, fmt::format("cannot {} {}", action, excerpt(path))));
}

/// Runs a call that tells its size when given no buffer.
template <class Call>
std::optional<std::string> sized_value(Call call) {
  for (;;) {
    const ssize_t size = call(nullptr, 0);
    if (size <= 0) return size == 0 ? std::optional<std::string>("") : std::nullopt;
    std::string value(size, '\0');
    const ssize_t length = call(value.data(), value.size());
    if (length >= 0) return value.substr(0, length);
    if (errno != ERANGE) return std::nullopt;
  }
}

Result<> read_extended(int file, const std::string& path, Attributes& attributes) {
  const auto names = sized_value([&](char* buffer, size_t size) { return ::flistxattr(file, buffer, size); });
  if (!names) return not_allowed(errno) ? Result<>() : step_failed(errno, "read the attributes of", path);
  for (const std::string_view listed : split(*names, '\0')) {
    // These vouch for the old contents, so the kernel drops or renews them on any write.
    if (listed.empty() || listed == "security.capability" || listed == "security.ima" ||
        listed == "security.evm") {
      continue;
    }
    const std::string name(listed);
    auto value =
        sized_value([&](char* buffer, size_t size) { return ::fgetxattr(file, name.c_str(), buffer, size); });
    if (value) {
      attributes.extended[name] = std::move(*value);
    } else if (errno != ENODATA && !not_allowed(errno)) {
      return step_failed(errno, "read the attributes of", path);
    }
  }
  return {};
}

/// The owner goes first, since changing it resets some of the rest. The mode goes last, since a read-only
/// file takes no attributes. False with errno set on a failure that is not merely a refusal.
bool write_attributes(int file, const Attributes& attributes, std::vector<std::string>& lost) {
  const auto tolerate = [&](int result, std::string_view what) {
    if (result != 0 && !not_allowed(errno)) return false;
    if (result != 0) lost.emplace_back(what);
    return true;
  };
  struct stat status{};
  if (::fstat(file, &status) != 0) return false;
  if (status.st_gid != attributes.group && !tolerate(::fchown(file, -1, attributes.group), "group"))
    return false;
  if (status.st_uid != attributes.owner && !tolerate(::fchown(file, attributes.owner, -1), "owner"))
    return false;
  // The folder's default access list must not open up a file that had none.
  if (::fremovexattr(file, access_list) != 0 && errno != ENODATA && !not_allowed(errno)) return false;
  for (const auto& [name, value] : attributes.extended) {
    if (!tolerate(::fsetxattr(file, name.c_str(), value.data(), value.size(), 0), visible(name)))
      return false;
  }
  // As with any write by an ordinary user: new contents must not run with the old ones' privileges.
  if ((attributes.mode & (S_ISUID | S_ISGID)) != 0) lost.emplace_back("setuid or setgid bit");
  return tolerate(::fchmod(file, attributes.mode & ~(S_ISUID | S_ISGID)), "mode");
}

Found::Kind kind_of(mode_t mode) {
  if (S_ISREG(mode)) return Found::Kind::file;
  if (S_ISDIR(mode)) return Found::Kind::folder;
  return S_ISLNK(mode) ? Found::Kind::symlink : Found::Kind::other;
}

/// Reads at most one byte more than `size`. That is enough for a file that grows meanwhile to differ from
/// what was planned.
Result<std::string> read_contents(int file, size_t size, const std::string& path) {
  std::string bytes(size + 1, '\0');
  size_t filled = 0;
  while (filled < bytes.size()) {
    const ssize_t count = retry_interrupted(
        [&] { return ::pread(file, &bytes[filled], bytes.size() - filled, static_cast<off_t>(filled)); });
    if (count < 0) return step_failed(errno, "read", path);
    if (count == 0) break;
    filled += count;
  }
  bytes.resize(filled);
  return bytes;
}

}  // namespace

Fd Disk::open(const std::string& path, int flags, mode_t mode) const {
  if (outer_git_.empty() || !is_within(path, outer_git))
    return sandbox::open_beneath(root_, path, flags, mode);
  const Fd top = sandbox::open_without_symlinks(outer_git_, O_PATH | O_DIRECTORY);
  return top ? sandbox::open_beneath(top.get(), std::string(relative_to(path, outer_git)), flags, mode)
             : Fd();
}

Disk::Entry Disk::locate(const std::string& path) const {
  Entry entry{.name = std::string(base_name(path))};
  entry.folder = open(std::string(parent_path(path)), O_PATH | O_DIRECTORY);
  return entry;
}

Result<Found> Disk::look(const std::string& path, Fd& file) const {
  const Entry entry = locate(path);
  struct stat status{};
  // Only a regular file is opened, and without blocking in case it has just become a FIFO.
  bool reached =
      entry.folder && ::fstatat(entry.folder.get(), entry.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0;
  if (reached && S_ISREG(status.st_mode)) {
    file = sandbox::open_beneath(entry.folder.get(), entry.name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    reached = file ? ::fstat(file.get(), &status) == 0 : errno == EACCES;
  }
  if (!reached && !leads_nowhere(errno)) return step_failed(errno, "open", path);
  if (!reached) return Found{errno == ELOOP ? Found::Kind::behind_symlink : Found::Kind::missing};

  Found found{.kind = kind_of(status.st_mode), .links = status.st_nlink};
  found.file.attributes = {
      .mode = status.st_mode & 07777, .is_new = false, .owner = status.st_uid, .group = status.st_gid};
  if (found.kind == Found::Kind::symlink) {
    std::array<char, PATH_MAX> target;
    const ssize_t size = ::readlinkat(entry.folder.get(), entry.name.c_str(), target.data(), target.size());
    if (size < 0) return step_failed(errno, "read the symlink", path);
    found.file = {std::string(target.data(), size), {.mode = 0777}, true};
  }
  found.size = status.st_size;
  if (found.kind == Found::Kind::file && file) TRY(read_extended(file.get(), path, found.file.attributes));
  return found;
}

Result<bool> Disk::holds(const Found& found, const Fd& file, const FileState& state) const {
  if (!found.is_file_or_link() || found.file.is_link != state.is_link) return false;
  if (state.is_link) return found.file.bytes == state.bytes;
  if (!file) return false;
  if (state.stored) return contents_->is_in(file.get(), *state.stored);
  return found.size == state.bytes.size() &&
         TRY(read_contents(file.get(), found.size, "a file")) == state.bytes;
}

Result<Found> Disk::read(const std::string& path) const {
  Fd file;
  Found found = TRY(look(path, file));
  if (found.kind != Found::Kind::file) return found;
  if (!file) return step_failed(EACCES, "open", path);
  if (found.size > max_file_bytes) {
    return fail(Code::patch_failed, "{} is over the limit of {} MiB for a patched file.", excerpt(path),
                max_file_bytes / mib);
  }
  found.file.bytes = TRY(read_contents(file.get(), found.size, path));
  return found;
}

Result<bool> Disk::exists(const std::string& path) const {
  if (open(path, O_PATH | O_NOFOLLOW)) return true;
  if (leads_nowhere(errno)) return false;
  return step_failed(errno, "open", path);
}

Result<std::vector<std::string>> Disk::list(const std::string& folder) const {
  const Fd opened = open(folder, O_PATH | O_DIRECTORY);
  if (!opened) return step_failed(errno, "open", folder);
  return list_names(opened.get());
}

Result<Fd> Disk::create(const std::string& path, const FileState& state,
                        std::vector<std::string>& lost) const {
  const Attributes& attributes = state.attributes;
  const std::string_view folder = parent_path(path);
  if (state.is_link) {
    const Entry entry = locate(path);
    if (entry.folder && ::symlinkat(state.bytes.c_str(), entry.folder.get(), entry.name.c_str()) == 0)
      return Fd();
    return step_failed(errno, "create a symlink in", folder);
  }
  Fd file = open(path, O_WRONLY | O_CREAT | O_EXCL, attributes.is_new ? attributes.mode : 0600);
  if (!file) return step_failed(errno, "create a file in", folder);
  const auto write = [&](std::string_view piece) { return write_all(file.get(), piece); };
  if (const auto written = state.stored ? contents_->write_to(*state.stored, write) : write(state.bytes);
      !written) {
    if (written.error().system_error == 0) return std::unexpected(written.error());
    return step_failed(written.error().system_error, "write a file in", folder);
  }
  if (!attributes.is_new && !write_attributes(file.get(), attributes, lost)) {
    return step_failed(errno, "set the attributes of a file in", folder);
  }
  // Only a hint. With many files under way, one commit of the filesystem's log serves all their syncs.
  ::sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  return file;
}

Result<> Disk::move(const std::string& from, const std::string& to) const {
  const Entry source = locate(from);
  if (!source.folder) return step_failed(errno, "reach", from);
  const Entry target = locate(to);
  if (!target.folder) return step_failed(errno, "reach", to);
  const auto rename = [&](unsigned flags) {
    return ::renameat2(source.folder.get(), source.name.c_str(), target.folder.get(), target.name.c_str(),
                       flags) == 0;
  };
  if (rename(RENAME_NOREPLACE)) return {};
  int number = errno;
  if (number == EINVAL) {
    if (TRY(exists(to))) return step_failed(EEXIST, "create", to);
    if (rename(0)) return {};
    number = errno;
  }
  return step_failed(number, "rename", from + " to " + to);
}

Result<bool> Disk::exchange(const std::string& a, const std::string& b) const {
  const Entry first = locate(a);
  if (!first.folder) return step_failed(errno, "reach", a);
  const Entry second = locate(b);
  if (!second.folder) return step_failed(errno, "reach", b);
  if (::renameat2(first.folder.get(), first.name.c_str(), second.folder.get(), second.name.c_str(),
                  RENAME_EXCHANGE) == 0) {
    return true;
  }
  if (errno == EINVAL) return false;
  return step_failed(errno, "replace", b);
}

Result<> Disk::remove_file(const std::string& path) const {
  const Entry entry = locate(path);
  if (entry.folder && ::unlinkat(entry.folder.get(), entry.name.c_str(), 0) == 0) return {};
  const int number = errno;
  // A read-only filesystem refuses before it looks for the name.
  if (leads_nowhere(number) || !TRY(exists(path))) return {};
  return step_failed(number, "remove", path);
}

Result<> Disk::make_folder(const std::string& path, mode_t mode) const {
  const Entry entry = locate(path);
  if (entry.folder && (::mkdirat(entry.folder.get(), entry.name.c_str(), mode) == 0 || errno == EEXIST))
    return {};
  return step_failed(errno, "create the folder", path);
}

Result<> Disk::remove_folder(const std::string& path) const {
  const Entry entry = locate(path);
  if (entry.folder && ::unlinkat(entry.folder.get(), entry.name.c_str(), AT_REMOVEDIR) == 0) return {};
  const int number = errno;
  if (leads_nowhere(number) || number == ENOTEMPTY || number == EEXIST || !TRY(exists(path))) return {};
  return step_failed(number, "remove the folder", path);
}

Result<> Disk::set_mode(const std::string& path, mode_t mode) const {
  const Fd file = open(path, O_PATH);
  if (file ? ::chmod(fmt::format("/proc/self/fd/{}", file.get()).c_str(), mode) == 0 : leads_nowhere(errno))
    return {};
  return step_failed(errno, "set the mode of", path);
}

void Disk::offer_folder(const std::string& path, uid_t owner, gid_t group) const {
  std::ignore = ::fchown(open(path, O_RDONLY | O_DIRECTORY).get(), owner, group);
}

Result<> Disk::sync_all(const std::string& folder) const {
  const Fd opened = open(folder, O_RDONLY | O_DIRECTORY);
  return opened && ::syncfs(opened.get()) == 0 ? Result<>() : step_failed(errno, "sync", folder);
}

Result<> Disk::sync_folder(const std::string& path) const {
  const Fd folder = open(path, O_RDONLY | O_DIRECTORY);
  if (!folder && (leads_nowhere(errno) || errno == EACCES)) return {};
  if (!folder) return step_failed(errno, "open", path);
  return sync_file(folder, path);
}

Result<> sync_file(const Fd& file, const std::string& path) {
  // EINVAL comes from a filesystem that has nothing to sync.
  if (!file || ::fsync(file.get()) == 0 || errno == EINVAL) return {};
  return step_failed(errno, "sync", path);
}

}  // namespace cordon::history
