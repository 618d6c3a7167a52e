#include "commands/layers/hard_links/finder.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <utility>

#include "base/crypto.h"
#include "base/io.h"
#include "base/shortage.h"
#include "base/text.h"
#include "policy/path_classes.h"
#include "workspace/files/walker.h"
#include "workspace/tree/walk.h"

namespace cordon::hard_links {
namespace {

/// The note's first field. A note with any other is ignored, which costs one walk.
constexpr std::string_view note_version = "hard links 1";
constexpr size_t max_watches_in_packages = 500;
constexpr size_t max_samples = 4;
/// Any name in a folder this deep still has a path that the kernel takes.
constexpr size_t longest_folder_path = PATH_MAX - 2 * (NAME_MAX + 1);

/// What an installer that makes hard links replaces when it has run, from `node_modules`. The others add or
/// replace a folder at the top.
constexpr auto installer_records =
    std::to_array<std::string_view>({".modules.yaml", ".yarn-state.yml", "../bun.lock", "../bun.lockb"});

/// Whether packages appear directly in this folder, as in `node_modules`, `node_modules/.pnpm` or a scope.
bool holds_packages(std::string_view folder, std::string_view dependencies) {
  return folder == dependencies ||
         (parent_path(folder) == dependencies &&
          (base_name(folder).starts_with('.') || base_name(folder).starts_with('@')));
}

/// Calls `on_folder(name)` and `on_file(name, status)`, the latter for regular files.
template <class OnFolder, class OnFile>
Result<> visit_entries(int folder, OnFolder on_folder, OnFile on_file) {
  const int failure = files::for_each_name(folder, [&](const char* name, unsigned char d_type) {
    struct stat status{};
    if (d_type == DT_DIR) {
      on_folder(name);
    } else if (d_type != DT_LNK && ::fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      if (S_ISDIR(status.st_mode)) on_folder(name);
      if (S_ISREG(status.st_mode)) on_file(name, status);
    }
    return true;
  });
  if (failure == 0 || failure == ENOENT) return {};
  return std::unexpected(system_error(failure, "cannot list a folder of the workspace"));
}

bool is_git_folder(std::string_view absolute) {
  const std::string_view name = base_name(absolute);
  return policy::is_dot_git(name) ||
         (name == "objects" && path_exists(join_path(parent_path(absolute), "HEAD")));
}

}  // namespace

Finder::Finder(const workspace::Workspace& workspace, std::vector<std::string> places, std::string note_path)
    : workspace_(workspace),
      places_(std::move(places)),
      note_path_(std::move(note_path)),
      mounts_(workspace),
      rebuildable_(workspace, tree::Rebuildable::Which::dependencies) {}

Result<bool> Finder::refresh(const std::stop_token& cancelled) {
  if (!std::exchange(is_note_loaded_, true)) load_note();
  refresh_began_ = std::time(nullptr);
  const tree::Stamp top = tree::Stamp::at(workspace_.path());
  const uint64_t mounts = TRY(mounts_.version());
  const std::pair now(FileId{top.device, top.inode}, mounts);
  if (walked_ && walked_ != now) checked_.clear();
  if (walked_ != now) walked_.reset();

  const ShortageWatch shortage;
  Result<bool> changed = catch_up(cancelled);
  rebuildable_.end_round();
  if (const Result<> enough = shortage.check(); !enough) changed = std::unexpected(enough.error());
  walked_ = changed ? std::optional(now) : std::nullopt;
  if (!changed) checked_.clear();
  return changed;
}

Result<bool> Finder::catch_up(const std::stop_token& cancelled) {
  std::optional<std::set<std::string>> paths = paths_to_read();
  if (paths && paths->empty() && doubted_.empty()) return false;
  const std::set<std::string> was_sealed = sealed_;
  bool changed = !paths;
  has_read_all_ = !paths;
  if (!paths) {
    watches_.clear();
    forget(".");
    paths.emplace(places_.begin(), places_.end());
  }
  TRY(read_paths(*paths, cancelled));

  std::map<FileId, std::optional<Shared>> counted;
  std::set<FileId> wanted;
  for (const FileId file : doubted_) {
    const std::optional<Shared>& now = counted[file] = count_names(file);
    const auto was = shared_.find(file);
    const auto names = names_.find(file);
    const bool is_new = was == shared_.end() && now;
    const bool is_lost =
        was != shared_.end() && (names == names_.end() ? 0 : names->second.size()) < was->second.names.size();
    if (is_lost || (is_new && !has_read_all_)) wanted.insert(file);
  }
  if (!wanted.empty()) TRY(search(wanted, cancelled));
  for (const FileId file : wanted) counted[file] = count_names(file);
  doubted_.clear();
  for (auto& [file, now] : counted) {
    const auto was = shared_.extract(file);
    if (!was && !now) continue;
    changed = true;
    is_note_stale_ |= !was || !now || was.mapped().names != now->names;
    if (now) shared_.emplace(file, std::move(*now));
  }
  return changed || sealed_ != was_sealed;
}

/// Nothing where everything must be read.
std::optional<std::set<std::string>> Finder::paths_to_read() {
  std::set<std::string> paths;
  const auto on_event = [&](std::string path, tree::Watches::Event event) {
    if (event != tree::Watches::Event::folder_attributes) add_suspect(std::move(path), paths);
  };
  if (!walked_ || !watches_.drain(on_event)) return std::nullopt;
  std::erase_if(polled_, [&](const auto& each) {
    const auto& [path, polled] = each;
    if (polled.stamp == tree::Stamp::at(absolute(path)))
      return polled.is_in_package && polled.stamp->is_settled();
    add_suspect(path, paths);
    return false;
  });
  std::erase_if(samples_, [&](const auto& each) {
    const auto& [top, path] = each;
    struct stat status{};
    if (::lstat(absolute(path).c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return true;
    if (status.st_nlink == 1) return false;
    if (top == ".") checked_.clear();
    add_suspect(top, paths);
    return true;
  });
  if (paths.contains(".")) return std::nullopt;
  return paths;
}

void Finder::add_suspect(std::string path, std::set<std::string>& paths) {
  const std::string dependencies = dependencies_around(path);
  checked_.erase(dependencies);
  for (const std::string_view record : installer_records) {
    if (base_name(path) != base_name(record)) continue;
    std::string folder(parent_path(path));
    if (record.starts_with("../")) folder = join_path(folder, "node_modules");
    if (!dependencies_.contains(folder)) continue;
    checked_.erase(folder);
    paths.insert(std::move(folder));
  }
  paths.insert(std::move(path));
}

std::string Finder::dependencies_around(std::string_view path) const {
  for (; path != "."; path = parent_path(path)) {
    if (dependencies_.contains(path)) return std::string(path);
  }
  return "";
}

/// Drops what is known of the folders at and below `path`, and doubts the files there.
void Finder::forget(const std::string& path) {
  tree::extract_tree(watched_, path, [&](auto folder) {
    watches_.remove(folder.mapped().number, folder.key());
    if (folder.mapped().is_in_package) --watches_in_packages_;
  });
  tree::erase_tree(polled_, path);
  tree::erase_tree(sealed_, path);
  tree::erase_tree(dependencies_, path);
  rebuildable_.forget(path);
  tree::extract_tree(files_, path, [&](auto name) { doubted_.insert(name.mapped()); });
}

Result<> Finder::read_paths(const std::set<std::string>& paths, const std::stop_token& cancelled) {
  const auto is_below_another = [&](std::string_view path) {
    while (path != ".") {
      path = parent_path(path);
      if (paths.contains(std::string(path))) return true;
    }
    return false;
  };
  // Breadth first, so that where watches run out, the folders without one have little below them.
  std::deque<Unread> unread;
  for (const std::string& path : paths) {
    if (is_below_another(path)) continue;
    forget(path);
    struct stat status{};
    const bool exists = ::lstat(absolute(path).c_str(), &status) == 0;
    if (exists && S_ISREG(status.st_mode)) take_file(path, status, dependencies_around(path));
    if (exists && S_ISDIR(status.st_mode)) {
      unread.push_back({path, dependencies_around(path)});
    } else if (std::ranges::count(places_, path) > 0) {
      polled_[path] = {tree::Stamp::at(absolute(path))};
    }
  }
  for (; !unread.empty(); unread.pop_front()) {
    if (cancelled.stop_requested()) return files::cancelled_error();
    TRY(read_folder(std::move(unread.front()), unread));
  }
  return {};
}

Result<> Finder::read_folder(Unread folder, std::deque<Unread>& unread) {
  if (folder.path != "." && is_git_folder(absolute(folder.path))) return {};
  const Fd fd = TRY(open_or_seal(folder.path));
  if (!fd) return {};
  const bool starts_dependencies = folder.dependencies.empty() && rebuildable_.judge(folder.path, false);
  if (starts_dependencies) folder.dependencies = folder.path;
  // Before the signature and the listing, so that no change falls between them.
  follow(folder, fd.get());
  if (starts_dependencies) {
    const auto noted = checked_.find(folder.path);
    folder.is_checked = noted != checked_.end() && noted->second == signature_of(folder.path);
    if (!folder.is_checked) checked_.erase(folder.path);
    has_read_all_ &= !folder.is_checked;
    dependencies_[folder.path] = folder.is_checked;
  }
  const auto on_folder = [&](const char* name) {
    std::string path = join_path(folder.path, name);
    if (!folder.is_checked || holds_packages(path, folder.dependencies))
      unread.push_back({std::move(path), folder.dependencies, folder.is_checked});
  };
  return visit_entries(fd.get(), on_folder, [&](const char* name, const struct stat& status) {
    if (status.st_nlink > 1 || samples_.size() < max_samples)
      take_file(join_path(folder.path, name), status, folder.dependencies);
  });
}

/// Arranges to hear of the folder's changes.
void Finder::follow(const Unread& folder, int fd) {
  const bool is_in_package =
      !folder.dependencies.empty() && !holds_packages(folder.path, folder.dependencies);
  if (!is_in_package || watches_in_packages_ < max_watches_in_packages) {
    if (const auto number = watches_.add(fd, folder.path)) {
      watched_[folder.path] = {*number, is_in_package};
      if (is_in_package) ++watches_in_packages_;
      return;
    }
  }
  struct stat status{};
  const tree::Stamp stamp = ::fstat(fd, &status) == 0 ? tree::Stamp::of(status) : tree::Stamp();
  if (is_in_package) dependencies_[folder.dependencies] = true;
  if (is_in_package && stamp.is_settled()) return;
  const bool is_reliable =
      is_in_package ? !tree::is_in_current_tick(stamp, tree::usual_tick) : stamp.is_settled();
  polled_[folder.path] = {is_reliable ? std::optional(stamp) : std::nullopt, is_in_package};
}

void Finder::take_file(const std::string& path, const struct stat& status, const std::string& dependencies) {
  if (status.st_nlink > 1) {
    names_[FileId::of(status)].insert(path);
    doubted_.insert(FileId::of(status));
  } else if (samples_.size() < max_samples) {
    samples_.try_emplace(dependencies.empty() ? "." : dependencies, path);
  }
}

/// An empty descriptor where the folder has gone or cannot be listed.
Result<Fd> Finder::open_or_seal(const std::string& folder) {
  const std::string path = absolute(folder);
  if (path.size() <= longest_folder_path) {
    // Through ".", which takes the right to search the folder as well as the right to read it.
    Fd fd = sandbox::open_without_symlinks(path + "/.", O_RDONLY | O_DIRECTORY);
    if (fd || errno == ENOENT || errno == ENOTDIR || errno == ELOOP) return fd;
    if (is_shortage(errno) || errno == ENOMEM) return fail_errno("cannot list {}", excerpt(folder));
  }
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return Fd();
  // Its owner can open it again.
  if (status.st_uid == ::geteuid() || ::faccessat(AT_FDCWD, path.c_str(), X_OK, AT_EACCESS) == 0)
    sealed_.insert(folder);
  const tree::Stamp stamp = tree::Stamp::of(status);
  polled_[folder] = {stamp.is_settled() ? std::optional(stamp) : std::nullopt};
  return Fd();
}

/// Adds the names of the `wanted` files, from every folder into which a command could have moved them.
Result<> Finder::search(const std::set<FileId>& wanted, const std::stop_token& cancelled) {
  std::vector<std::string> unread = places_;
  while (!unread.empty()) {
    if (cancelled.stop_requested()) return files::cancelled_error();
    const std::string folder = std::move(unread.back());
    unread.pop_back();
    // This one is a mount, so nothing can be renamed into it.
    if (folder == ".git" && workspace_.git()) continue;
    const Fd fd = TRY(open_or_seal(folder));
    if (!fd) continue;
    const auto on_folder = [&](const char* name) { unread.push_back(join_path(folder, name)); };
    TRY(visit_entries(fd.get(), on_folder, [&](const char* name, const struct stat& status) {
      if (wanted.contains(FileId::of(status))) names_[FileId::of(status)].insert(join_path(folder, name));
    }));
  }
  return {};
}

/// Drops the names that no longer lead to the file, and describes it if it is shared.
std::optional<Finder::Shared> Finder::count_names(FileId file) {
  auto known = names_.extract(file);
  if (!known) return std::nullopt;
  struct stat status{};
  bool can_change = false;
  // A bind mount shows one name at several paths.
  std::set<std::pair<FileId, std::string_view>> distinct;
  std::erase_if(known.mapped(), [&](const std::string& path) {
    const Fd folder = sandbox::open_without_symlinks(absolute(parent_path(path)), O_PATH | O_DIRECTORY);
    const std::string name(base_name(path));
    struct stat of_folder{};
    struct stat of_file{};
    if (!folder || ::fstat(folder.get(), &of_folder) != 0 ||
        ::fstatat(folder.get(), name.c_str(), &of_file, AT_SYMLINK_NOFOLLOW) != 0 ||
        FileId::of(of_file) != file) {
      if (const auto was = files_.find(path); was != files_.end() && was->second == file) files_.erase(was);
      return true;
    }
    status = of_file;
    can_change =
        status.st_uid == ::geteuid() || ::faccessat(folder.get(), name.c_str(), W_OK, AT_EACCESS) == 0;
    distinct.emplace(FileId::of(of_folder), base_name(path));
    files_[path] = file;
    return false;
  });
  if (distinct.empty()) return std::nullopt;
  const std::set<std::string>& names = names_.insert(std::move(known)).position->second;
  if (!can_change || status.st_nlink <= distinct.size()) return std::nullopt;
  return Shared{{names.begin(), names.end()}, status.st_size};
}

void Finder::doubt_shared() {
  for (const auto& [file, shared] : shared_) doubted_.insert(file);
}

void Finder::replaced(FileId file, const std::vector<std::string>& names) {
  std::erase_if(shared_.at(file).names,
                [&](const std::string& name) { return std::ranges::count(names, name) > 0; });
  doubted_.insert(file);
}

/// A digest of the stamps of the packages and the installers' records. Empty if one of them is so new that
/// the latest refresh may not have seen its change.
std::string Finder::signature_of(const std::string& dependencies) const {
  std::set<std::string> paths;
  for (const std::string_view record : installer_records)
    paths.insert(normalize_path(join_path(dependencies, record)));
  for (const tree::Entry& entry : tree::entries_in(absolute(dependencies))) {
    const std::string path = join_path(dependencies, entry.path);
    paths.insert(path);
    if (entry.type != tree::Type::folder || !holds_packages(path, dependencies)) continue;
    for (const tree::Entry& package : tree::entries_in(absolute(path)))
      paths.insert(join_path(path, package.path));
  }
  std::string text;
  for (const std::string& path : paths) {
    const tree::Stamp stamp = tree::Stamp::at(absolute(path));
    if ((stamp.changed_ns / tree::second_ns) + 2 >= refresh_began_) return "";
    text += fmt::format("{}/{}/{}/{}\n", path, stamp.device, stamp.inode, stamp.changed_ns);
  }
  return sha256_hex(text);
}

bool Finder::is_unsettled() const {
  return std::ranges::any_of(polled_, [](const auto& each) { return each.second.is_in_package; }) ||
         std::ranges::any_of(dependencies_, [&](const auto& each) {
           const auto holds = [&](const std::string& path) { return is_within(path, each.first); };
           return each.second && !checked_.contains(each.first) && std::ranges::none_of(sealed_, holds);
         });
}

// After its version the note has three fields for each record, and a NUL after each field:
//
//   "checked", a folder of dependencies, its signature
//   "shared",  a file's name,            "DEVICE INODE"
void Finder::update_note(bool adds_folders) {
  if (adds_folders) {
    std::set<std::string> changing;
    for (const auto& [path, polled] : polled_) {
      if (polled.is_in_package || sealed_.contains(path)) changing.insert(dependencies_around(path));
    }
    std::erase_if(checked_, [&](const auto& each) { return !dependencies_.contains(each.first); });
    for (const auto& [folder, is_large] : dependencies_) {
      if (!is_large || checked_.contains(folder) || changing.contains(folder)) continue;
      if (std::string signature = signature_of(folder); !signature.empty()) {
        checked_.emplace(folder, std::move(signature));
        is_note_stale_ = true;
      }
    }
  }
  if (!std::exchange(is_note_stale_, false)) return;

  std::string text = std::string(note_version) + '\0';
  const auto add = [&](std::string_view kind, std::string_view path, std::string_view value) {
    for (const std::string_view field : {kind, path, value}) text.append(field).push_back('\0');
  };
  for (const auto& [file, shared] : shared_) {
    for (const std::string& name : shared.names)
      add("shared", name, fmt::format("{} {}", file.device, file.inode));
  }
  // Last, so that a note which a crash has cut short vouches for nothing whose shared files it lacks.
  for (const auto& [folder, signature] : checked_) add("checked", folder, signature);
  std::ignore = make_private_folders(std::string(parent_path(note_path_)));
  const std::string draft = note_path_ + '.' + random_hex(8);
  const Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file && write_all(file.get(), text) && ::rename(draft.c_str(), note_path_.c_str()) == 0) return;
  // The old note would vouch for folders without naming the shared files that they now hold.
  ::unlink(draft.c_str());
  ::unlink(note_path_.c_str());
}

void Finder::load_note() {
  const std::string text = read_file_at(AT_FDCWD, note_path_, 256 * mib).value_or("");
  const std::vector<std::string_view> fields = split(text, '\0');
  if (fields.empty() || fields[0] != note_version) return;
  for (size_t at = 1; at + 2 < fields.size(); at += 3) {
    const std::string path(fields[at + 1]);
    const std::string_view value = fields[at + 2];
    if (fields[at] == "checked" && !value.empty()) checked_[path] = value;
    const auto is_in_place = [&](const std::string& place) { return place == "." || is_within(path, place); };
    const std::vector<std::string_view> numbers = split(value, ' ');
    if (fields[at] != "shared" || numbers.size() != 2 || std::ranges::none_of(places_, is_in_place)) continue;
    const FileId file{parse_integer<uint64_t>(numbers[0]).value_or(0),
                      parse_integer<uint64_t>(numbers[1]).value_or(0)};
    names_[file].insert(path);
    shared_[file].names.push_back(path);
    doubted_.insert(file);
  }
}

}  // namespace cordon::hard_links
