#include "workspace/root/own_folders.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <set>

#include "base/file_lock.h"
#include "base/io.h"
#include "base/path.h"
#include "workspace/root/remove_tree.h"

namespace cordon::workspace {
namespace {

std::string label_path(const std::string& state_folder) {
  return state_folder + "/workspace";
}

std::vector<std::string> names_at(const std::string& folder) {
  const Fd opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return list_names(opened.get()).value_or(std::vector<std::string>());
}

/// What a folder keeps when it is renamed, and a new one in its place does not have.
std::string identity_of(const Workspace& workspace) {
  struct statx status{};
  ::statx(workspace.root().fd(), "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status);
  return (status.stx_mask & STATX_BTIME) == 0
             ? "unknown"
             : fmt::format("{} {} {}", status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

bool is_any_locked(const std::string& folder) {
  return std::ranges::any_of(names_at(folder), [&](const std::string& name) {
    const Fd file(::open(join_path(folder, name).c_str(), O_RDONLY | O_CLOEXEC));
    const auto lock = FileLock::borrowing(file.get(), name, {.shared = true, .timeout = no_wait});
    return !lock && is_busy(lock.error());
  });
}

}  // namespace

void adopt_moved_history(const Workspace& workspace) {
  const std::string history = workspace.state_folder() + "/history";
  const std::string identity = identity_of(workspace);
  for (const OwnFolders& folders : path_exists(history + "/history.db") || identity == "unknown"
                                       ? std::vector<OwnFolders>()
                                       : list_own_folders(workspace)) {
    if (folders.identity != identity || !folders.is_abandoned() || folders.is_in_use() ||
        !make_private_folders(workspace.state_folder()))
      continue;
    // This fails, as it should, once the workspace has a history of its own.
    std::ignore = ::rename((folders.state + "/history").c_str(), history.c_str());
  }
}

void label_state_folder(const Workspace& workspace) {
  const std::string path = label_path(workspace.state_folder());
  if (struct stat status{}; ::stat(path.c_str(), &status) == 0 && status.st_size > 0) return;
  adopt_moved_history(workspace);
  // Without a label the folder is only never collected.
  if (const auto file = open_lock_file(path))
    std::ignore = write_all(file->get(), fmt::format("{}\n{}\n", identity_of(workspace), workspace.path()));
}

bool OwnFolders::is_abandoned() const {
  struct stat status{};
  return !path.empty() && ::stat(path.c_str(), &status) != 0 && errno == ENOENT;
}

bool OwnFolders::is_in_use() const {
  return is_any_locked(cache + "/slots") || is_any_locked(state + "/history/running");
}

Result<> OwnFolders::remove() const {
  // The label goes last, so that a removal that is cut short can be repeated.
  for (const std::string& folder : {cache, state + "/history", state}) {
    const Fd parent(::open(std::string(parent_path(folder)).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (parent) TRY(remove_tree(parent.get(), std::string(base_name(folder))));
  }
  return {};
}

std::vector<OwnFolders> list_own_folders(const Workspace& any) {
  const std::string state(parent_path(any.state_folder()));
  const std::string cache(parent_path(any.cache_folder()));
  std::set<std::string> ids;
  for (const std::string& root : {state, cache}) {
    constexpr size_t digest_length = 16;
    for (const std::string& name : names_at(root)) {
      if (name.size() > digest_length && name.rfind('-') == name.size() - digest_length - 1) ids.insert(name);
    }
  }
  std::vector<OwnFolders> all;
  for (const std::string& id : ids) {
    std::string label = read_file_at(AT_FDCWD, label_path(join_path(state, id)), 2 * PATH_MAX).value_or("");
    label.resize(label.ends_with('\n') ? label.size() - 1 : 0);
    const size_t end = std::min(label.find('\n'), label.size());
    all.push_back({label.substr(std::min(end + 1, label.size())), label.substr(0, end), join_path(state, id),
                   join_path(cache, id)});
  }
  return all;
}

uint64_t disk_usage(const std::string& folder) {
  namespace fs = std::filesystem;
  constexpr uint64_t block_bytes = 512;
  uint64_t bytes = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator each(folder, fs::directory_options::skip_permission_denied, error),
       end;
       each != end; each.increment(error)) {
    struct stat status{};
    if (::lstat(each->path().c_str(), &status) == 0 && (S_ISDIR(status.st_mode) || status.st_nlink == 1))
      bytes += status.st_blocks * block_bytes;
  }
  return bytes;
}

}  // namespace cordon::workspace
