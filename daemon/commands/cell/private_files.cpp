#include "commands/cell/private_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <set>
#include <tuple>

#include "base/io.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"
#include "commands/cell/system_view.h"
#include "sandbox/root.h"
#include "workspace/root/network_mounts.h"

namespace cordon::cell {
namespace {

using Paths = std::vector<std::string>;

constexpr auto installed_folders = std::to_array<const char*>({"/usr", "/opt"});

/// Adds a private path. Where the view has something inside it, such as the workspace, adds all else there.
Result<> add_around_view(const std::string& path, const sandbox::View& view, Paths& found) {
  const sandbox::Mount* shown = sandbox::find_enclosing(view, path + "/.");
  if (shown == nullptr || shown->kind != sandbox::Mount::Kind::system) return {};
  if (std::ranges::none_of(view, [&](const auto& mount) { return is_within(mount.target, path); })) {
    found.push_back(path);
    return {};
  }
  const Paths names = TRY(list_names(sandbox::open_without_symlinks(path, O_PATH).get()));
  for (const std::string& name : names) TRY(add_around_view(join_path(path, name), view, found));
  return {};
}

/// If this fails, the next start waits for a walk.
void save(const std::string& file, const Paths& paths) {
  std::string bytes;
  for (const std::string& path : paths) bytes += path + '\0';
  const std::string unfinished = fmt::format("{}.{}", file, ::getpid());
  const Fd out(::open(unfinished.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!out || !write_all(out.get(), bytes) || ::fsync(out.get()) != 0 ||
      ::rename(unfinished.c_str(), file.c_str()) != 0) {
    ::unlink(unfinished.c_str());
  }
}

std::optional<Paths> load(const std::string& file) {
  const auto bytes = read_file_at(AT_FDCWD, file, 16 * mib);
  if (!bytes) return std::nullopt;
  Paths paths;
  for (const std::string_view path : split(*bytes, '\0')) {
    if (!path.empty()) paths.emplace_back(path);
  }
  return paths;
}

}  // namespace

Result<> PrivateFiles::walk_installed(const std::stop_token& stop) {
  const ShortageWatch shortage;
  // A walk there can take hours, and it is the server that decides what this machine's root may read.
  const std::set<dev_t> remote = TRY(workspace::network_devices());
  const auto skip = [&](int folder) {
    struct stat status{};
    return stop.stop_requested() || (::fstat(folder, &status) == 0 && remote.contains(status.st_dev));
  };
  Paths paths;
  for (const char* folder : installed_folders)
    std::ranges::move(find_private_system_files(folder, skip), std::back_inserter(paths));
  TRY(shortage.check());
  if (stop.stop_requested()) return {};
  save(saved_list_, paths);
  const std::scoped_lock lock(installed_mutex_);
  installed_ = std::move(paths);
  return {};
}

Result<Paths> PrivateFiles::installed() {
  constexpr std::chrono::minutes between_walks{10};
  std::unique_lock lock(installed_mutex_);
  if (!installed_) installed_ = load(saved_list_);
  const bool has_list = installed_.has_value();
  lock.unlock();
  if (!has_list || Clock::now() >= next_walk_) {
    if (has_list) {
      // After a failure the last list stays.
      walker_ = std::jthread([this](const std::stop_token& stop) { std::ignore = walk_installed(stop); });
    } else {
      TRY(walk_installed({}));
    }
    next_walk_ = Clock::now() + between_walks;
  }
  lock.lock();
  return installed_.value_or(Paths());
}

Result<Paths> PrivateFiles::find(const std::shared_ptr<const RunningCell>& running) {
  constexpr std::chrono::seconds max_age{30};
  const bool is_roots_cell = ::geteuid() == 0 && running->layout.tier == sandbox::Tier::full;
  const std::scoped_lock lock(mutex_);
  if (cell_.lock() != running) {
    disowned_.clear();
    if (is_roots_cell) disowned_ = TRY(running->cell->disowned_folders());
    cell_ = running;
    found_expires_ = {};
  }
  if (Clock::now() < found_expires_) return found_;

  const auto is_owned = [&](const std::string& path) {
    const auto real = real_path(path);
    return real && !workspace::is_within_any(*real, disowned_);
  };
  const ShortageWatch shortage;
  Paths paths = is_owned("/etc") ? find_private_system_files() : Paths();
  if (is_roots_cell && std::ranges::any_of(installed_folders, is_owned)) {
    const Paths listed = TRY(installed());
    for (const std::string& path : listed) {
      // The list may be old.
      if (is_owned(path) && real_path(path) == path && is_private_system_file(path)) paths.push_back(path);
    }
  }
  found_.clear();
  for (const std::string& path : paths) TRY(add_around_view(path, running->layout.view, found_));
  TRY(shortage.check());
  found_expires_ = Clock::now() + max_age;
  return found_;
}

}  // namespace cordon::cell
