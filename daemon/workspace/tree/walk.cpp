#include "workspace/tree/walk.h"

#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <deque>
#include <iterator>
#include <utility>

#include "base/io.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "policy/path_classes.h"
#include "workspace/files/walker.h"
#include "workspace/tree/rebuildable.h"

namespace cordon::tree {
namespace {

/// Any name in a folder this deep still has a path that the kernel takes.
constexpr size_t max_folder_path = PATH_MAX - 2 * (NAME_MAX + 1);
constexpr size_t max_folders_in_a_round = 512;
constexpr size_t least_folders_for_a_thread = 4;
constexpr size_t max_digested_bytes = 4 * mib;

}  // namespace

bool is_in_current_tick(const Stamp& stamp, std::chrono::milliseconds tick) {
  using namespace std::chrono_literals;
  // A time without a fraction comes from a filesystem that counts whole seconds, or pairs of them.
  if (stamp.changed_ns % second_ns == 0) tick += 2s;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::abs(now - std::chrono::nanoseconds(stamp.changed_ns)) < tick;
}

std::optional<size_t> digest_of(const workspace::Workspace& workspace, const Entry& file) {
  if (!S_ISREG(file.mode)) return std::nullopt;
  const Fd opened = sandbox::open_without_symlinks(join_path(workspace.path(), file.path),
                                                   O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (!opened) return std::nullopt;
  std::string bytes(std::min(static_cast<size_t>(file.stamp.size), max_digested_bytes), '\0');
  // pread refuses a FIFO that has taken the file's place.
  if (::pread(opened.get(), bytes.data(), bytes.size(), 0) < 0) return std::nullopt;
  return std::hash<std::string>()(bytes);
}

void Walk::add_top() {
  FolderRules rules;
  if (coverage_.skips_ignored)
    rules = std::make_shared<files::IgnoreScope>(files::IgnoreScope::of(workspace_, coverage_.top, notes_));
  if (rules && rules->is_ignored()) {
    files::note_ignored_start(coverage_.top, notes_);
    rules = nullptr;
  }
  added_.folders.push_back({coverage_.top, std::move(rules)});
}

void Walk::add(const std::string& path, const FolderRules& rules) {
  const std::string absolute = join_path(workspace_.path(), path);
  if (const auto type = type_at(absolute)) take(AT_FDCWD, absolute.c_str(), path, *type, rules, added_);
}

Result<std::vector<Entry>> Walk::run(const std::stop_token& cancelled,
                                     const std::function<void(Folder)>& entered) {
  struct Outcome {
    Folder folder;
    Found found;
    Result<> result;
  };
  std::vector<Entry> entries;
  // Breadth first, so that where watches run out, the folders without one have little below them.
  std::deque<Unread> unread;
  const auto collect = [&](Found found) {
    std::ranges::move(found.entries, std::back_inserter(entries));
    std::ranges::move(found.folders, std::back_inserter(unread));
  };
  collect(std::exchange(added_, {}));
  while (!unread.empty()) {
    // A walk that keeps few entries stays on this thread, since each further thread leaves a heap behind.
    const bool is_shared = coverage_.wants == nullptr;
    std::vector<Outcome> round(is_shared ? std::min(unread.size(), max_folders_in_a_round) : 1);
    std::atomic<size_t> next = 0;
    run_on_threads(std::min(files::max_walk_threads, round.size() / least_folders_for_a_thread), [&](size_t) {
      for (size_t at = next++; at < round.size() && !cancelled.stop_requested(); at = next++)
        round[at].result = read(unread[at], round[at].folder, round[at].found);
    });
    if (cancelled.stop_requested()) return files::cancelled_error();
    for (Outcome& outcome : round) {
      unread.pop_front();
      TRY(std::move(outcome.result));
      collect(std::move(outcome.found));
      if (entered) entered(std::move(outcome.folder));
    }
  }
  return entries;
}

Result<> Walk::read(const Unread& unread, Folder& folder, Found& found) const {
  const std::string& path = unread.path;
  folder.path = path;
  const bool is_top = path == coverage_.top;
  if (!is_top && workspace_.path().size() + path.size() > max_folder_path)
    return seal(path, ENAMETOOLONG, found);
  // Through ".", which takes the right to search the folder as well as the right to read it.
  const Fd fd =
      sandbox::open_without_symlinks(join_path(workspace_.path(), path) + "/.", O_RDONLY | O_DIRECTORY);
  if (!fd) return seal(path, errno, found);

  // The watch or the stamp comes before the listing and the rules, so that no change falls between them.
  if (watches_ != nullptr) folder.watch = watches_->add(fd.get(), path);
  const bool is_kept = !is_top && wants(path, Type::folder);
  // A folder's stamp follows its names, but not the bytes of its files.
  const bool needs_stamp = !folder.watch && !coverage_.follows_writes;
  struct stat status{};
  if ((is_kept || needs_stamp) && ::fstat(fd.get(), &status) != 0) return seal(path, errno, found);
  if (needs_stamp && Stamp::of(status).is_settled()) folder.stamp = Stamp::of(status);

  std::vector<std::pair<std::string, unsigned char>> names;
  files::RuleSources sources{.dot_git = false, .ignore_file = false};
  const int failure = files::for_each_name(fd.get(), [&](const char* listed, unsigned char d_type) {
    const std::string& name = names.emplace_back(listed, d_type).first;
    if (unread.rules) sources.note(name);
    return true;
  });
  if (failure != 0) return seal(path, failure, found);

  folder.is_listed = true;
  folder.rules = unread.rules;
  if (unread.rules && !is_top)
    folder.rules = std::make_shared<files::IgnoreScope>(unread.rules->enter(path, sources));
  folder.starts_repository =
      folder.rules && (is_top || &folder.rules->repository() != &unread.rules->repository());
  if (dependencies_ != nullptr) dependencies_->judge(path, false);
  if (is_kept) found.entries.push_back({.path = path, .type = Type::folder, .mode = status.st_mode});
  for (const auto& [name, d_type] : names) {
    if (const auto type = listed_type(fd.get(), name.c_str(), d_type))
      take(fd.get(), name.c_str(), join_path(path, name), *type, folder.rules, found);
  }
  return {};
}

/// Deals with a folder that could not be read, for the errno `failure`.
Result<> Walk::seal(const std::string& path, int failure, Found& found) const {
  if (path == "." && !coverage_.skips_ignored) {
    return std::unexpected(system_error(
        failure, fmt::format("Cordon must list the workspace to protect its files. Check with `ls -ld` "
                             "outside the sandbox that you may read and enter {}",
                             visible(workspace_.path()))));
  }
  Error error = system_error(failure, "cannot list " + excerpt(path));
  if (path == coverage_.top || is_shortage(failure) || failure == ENOMEM)
    return std::unexpected(std::move(error));
  // What has just gone or changed its type is reported by the folder above.
  if (failure == ENOENT || failure == ENOTDIR || failure == ELOOP) return {};
  if (coverage_.skips_ignored) notes_.add(path + '/', "Skipped: " + error.message);
  if (wants(path, Type::sealed)) found.entries.push_back({path, Type::sealed});
  return {};
}

/// Records or queues the entry that is at `name` from `folder`, and at `path` from the workspace.
void Walk::take(int folder, const char* name, std::string path, Type type, const FolderRules& rules,
                Found& found) const {
  const bool is_folder = type == Type::folder;
  const bool is_dot_git = (is_folder || coverage_.skips_ignored) && policy::is_dot_git(base_name(path));
  if (coverage_.skips_ignored && (is_dot_git || (is_folder && workspace_.is_git_data(path)))) return;
  if (rules && rules->ignores(base_name(path), is_folder)) {
    if (coverage_.names_ignored)
      found.entries.push_back({.path = std::move(path), .type = type, .is_ignored = true});
    return;
  }
  if (is_folder && !is_dot_git && dependencies_ != nullptr &&
      dependencies_->was_rebuildable(std::string(parent_path(path))))
    return;
  if (is_folder && !is_dot_git) return found.folders.push_back({std::move(path), rules});
  if (!wants(path, type)) return;

  Entry entry{std::move(path), type};
  struct stat status{};
  if (::fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
    entry.mode = status.st_mode;
    entry.stamp = Stamp::of(status);
    if (coverage_.follows_writes && coverage_.tick.count() > 0 &&
        is_in_current_tick(entry.stamp, coverage_.tick))
      entry.digest = digest_of(workspace_, entry);
  } else if (errno == ENOENT) {
    return;
  }
  found.entries.push_back(std::move(entry));
}

bool Walk::wants(std::string_view path, Type type) const {
  return coverage_.wants == nullptr || coverage_.wants(path, type);
}

}  // namespace cordon::tree
