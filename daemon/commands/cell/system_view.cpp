#include "commands/cell/system_view.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/root.h"

namespace cordon::cell {
namespace {

using sandbox::Mount;
using sandbox::View;

/// Not all of /nix, which also holds the socket of a daemon that fetches and builds for whoever asks.
constexpr auto system_folders =
    std::to_array<std::string_view>({"/usr", "/etc", "/opt", "/nix/store", "/nix/var/nix/profiles", "/snap",
                                     "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"});

/// What runtimes read to size their thread pools and heaps, and the caches that fonts and Java need.
constexpr auto system_extras = std::to_array<std::string_view>(
    {"/sys/devices/system/cpu", "/sys/devices/system/node", "/sys/kernel/mm", "/var/cache/fontconfig",
     "/var/lib/ca-certificates", "/var/lib/dpkg", "/var/lib/texmf"});

constexpr auto devices =
    std::to_array<std::string_view>({"null", "zero", "full", "random", "urandom", "tty"});

void add_devices(View& entries) {
  for (const std::string_view name : devices) {
    const std::string path = join_path("/dev", name);
    entries.push_back({Mount::Kind::device, path, path});
  }
  entries.push_back({Mount::Kind::terminals, "/dev/pts"});
  entries.push_back({Mount::Kind::symlink, "/dev/ptmx", "pts/ptmx"});
  entries.push_back({Mount::Kind::symlink, "/dev/fd", "/proc/self/fd"});
  int fd = 0;
  for (const char* stream : {"/dev/stdin", "/dev/stdout", "/dev/stderr"}) {
    entries.push_back({Mount::Kind::symlink, stream, fmt::format("/proc/self/fd/{}", fd++)});
  }
}

/// Shows `text` in place of a host file, wherever its symlinks lead.
void replace_file(View& entries, const std::string& path, std::string text) {
  const auto traced = workspace::trace_host_path(path, {});
  if (!traced || traced->is_folder) return;
  for (const workspace::HostLink& link : traced->links)
    entries.push_back({Mount::Kind::symlink, link.path, link.target});
  entries.push_back({Mount::Kind::text, traced->real, std::move(text)});
}

/// A user from a directory service, or with a bare id in a container, has no line in /etc/passwd, and
/// commands cannot reach the service. Java, ssh and whoami need one, and ssh takes the home folder from it.
void add_user_entries(View& entries, const std::string& home) {
  const std::string users = read_file_at(AT_FDCWD, "/etc/passwd", 16 * mib).value_or("");
  const std::string id = std::to_string(::geteuid());
  std::string others;
  std::string name;
  for (const std::string_view line : split(users, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() < 7) continue;
    if (fields[2] != id) {
      others += fmt::format("{}\n", line);
    } else if (name.empty()) {
      if (fields[5] == home) return;
      name = fields[0];
    }
  }
  if (name.empty()) {
    const passwd* known = ::getpwuid(::geteuid());
    name = known != nullptr ? known->pw_name : "user";
  }
  if (home.find_first_of(":\n") != std::string::npos) return;
  replace_file(entries, "/etc/passwd",
               fmt::format("{}{}:x:{}:{}::{}:/bin/sh\n", others, name, id, ::getegid(), home));
}

/// In the sandbox root's files belong to nobody, and ssh refuses to include a file with such an owner.
void add_ssh_configuration(View& entries) {
  const std::string folder = "/etc/ssh/ssh_config.d";
  const Fd listing(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (const std::string& name : list_names(listing.get()).value_or(std::vector<std::string>())) {
    const std::string path = join_path(folder, name);
    if (is_private_system_file(real_path(path).value_or(path))) continue;
    if (auto text = read_file_at(AT_FDCWD, path, mib)) replace_file(entries, path, std::move(*text));
  }
}

/// Often a symlink into /run, which is not in the view.
void add_resolver_configuration(View& entries) {
  const std::string path = "/etc/resolv.conf";
  if (is_system_path(real_path(path).value_or(path))) return;
  if (auto text = read_file_at(AT_FDCWD, path, mib)) replace_file(entries, path, std::move(*text));
}

bool is_open_to_the_world(const struct stat& status) {
  return (status.st_mode & S_IROTH) != 0 && (!S_ISDIR(status.st_mode) || (status.st_mode & S_IXOTH) != 0);
}

bool is_private(int folder, const std::string& name, const struct stat& status) {
  const bool is_folder = S_ISDIR(status.st_mode);
  return !is_open_to_the_world(status) && (is_folder || status.st_size > 0) &&
         ::faccessat(folder, name.c_str(), is_folder ? X_OK : R_OK, AT_EACCESS) == 0;
}

void collect_private_files(const std::string& folder, const SkipFolder& skip,
                           std::vector<std::string>& found) {
  const Fd listing = sandbox::open_without_symlinks(folder, O_RDONLY | O_DIRECTORY);
  if (skip && skip(listing.get())) return;
  for (const std::string& name : list_names(listing.get()).value_or(std::vector<std::string>())) {
    struct stat status{};
    if (::fstatat(listing.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    if (is_private(listing.get(), name, status)) {
      found.push_back(join_path(folder, name));
    } else if (S_ISDIR(status.st_mode) && is_open_to_the_world(status)) {
      collect_private_files(join_path(folder, name), skip, found);
    }
  }
}

}  // namespace

bool is_system_path(const std::string& real) {
  return std::ranges::any_of(system_folders,
                             [&](std::string_view folder) { return is_within(real, folder); });
}

void add_host_path(View& entries, Mount::Kind kind, const workspace::HostPath& path) {
  for (const workspace::HostLink& link : path.links)
    entries.push_back({Mount::Kind::symlink, link.path, link.target});
  entries.push_back({kind, path.real, path.real});
}

View system_entries(const std::string& home) {
  View entries;
  for (const std::string_view folder : system_folders) {
    if (const auto path = workspace::trace_host_path(std::string(folder), {}))
      add_host_path(entries, Mount::Kind::system, *path);
  }
  for (const std::string_view folder : system_extras) {
    if (const auto path = workspace::trace_host_path(std::string(folder), {}))
      add_host_path(entries, Mount::Kind::read_only, *path);
  }
  for (const char* folder : {"/tmp", "/var/tmp", "/dev/shm"})
    entries.push_back({Mount::Kind::scratch, folder});
  add_devices(entries);
  add_user_entries(entries, home);
  add_ssh_configuration(entries);
  add_resolver_configuration(entries);
  return entries;
}

bool is_private_system_file(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 && is_private(AT_FDCWD, path, status);
}

std::vector<std::string> find_private_system_files(const std::string& folder, const SkipFolder& skip) {
  std::vector<std::string> found;
  collect_private_files(real_path(folder).value_or(folder), skip, found);
  return found;
}

}  // namespace cordon::cell
