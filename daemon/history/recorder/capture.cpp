#include "history/recorder/capture.h"

#include <fcntl.h>

#include <algorithm>
#include <atomic>

#include "base/path.h"
#include "base/shortage.h"
#include "base/state/reserve.h"
#include "base/thread_pool.h"
#include "history/store/paths.h"
#include "workspace/git_data/config.h"
#include "workspace/git_data/files.h"
#include "workspace/tree/walk.h"

namespace cordon::history {
namespace {

/// For fewer files, copying them is quicker than reading Git's index.
constexpr size_t least_for_the_index = 100;
constexpr size_t least_for_a_thread = 16;
constexpr size_t max_capture_threads = 4;
/// A smaller file is never left out for its size alone.
constexpr uint64_t large_file_bytes = mib;

bool has_filter(const git_data::GitSettings& settings) {
  return std::ranges::any_of(settings, [](const git_data::GitSetting& setting) {
    // A pointer of Git LFS never has its file's size by more than chance.
    return setting.key.starts_with("filter.") && !setting.key.starts_with("filter.lfs.");
  });
}

Content not_kept(const struct stat& status) {
  return {Content::Place::nowhere, fmt::format("{} {}", status.st_ino, tree::nanoseconds_of(status.st_mtim)),
          static_cast<uint64_t>(status.st_size)};
}

}  // namespace

Known known_from(std::string name, const struct stat& status) {
  const tree::Stamp stamp = tree::Stamp::of(status);
  const bool is_file = S_ISREG(status.st_mode);
  return {.name = std::move(name),
          .version = {status.st_mode,
                      status.st_uid,
                      status.st_gid,
                      {.size = is_file ? static_cast<uint64_t>(status.st_size) : 0}},
          .inode = stamp.inode,
          .changed_ns = is_file && !tree::is_in_current_tick(stamp, tree::usual_tick) ? stamp.changed_ns : 0};
}

Capturer::Capturer(const workspace::Workspace& workspace, const Disk& disk, Store& store,
                   const Totals& totals)
    : workspace_(workspace),
      disk_(disk),
      contents_(store.contents()),
      totals_(totals),
      room_(UINT64_MAX),
      rules_(workspace, tree::Rebuildable::Which::all) {
  const state::Space space = state::space_at(store.folder());
  if (space.total > 0) room_ = space.free - std::min({space.free, space.total / 20, uint64_t{1024} * mib});
}

bool Capturer::has_room_for(uint64_t size) const {
  return size <= max_kept_bytes(totals_.quota) && totals_.baseline + admitted_ + size <= totals_.quota / 2 &&
         admitted_ + size <= room_;
}

Result<bool> Capturer::admit(const Capture& file, uint64_t size) {
  const std::string& path = file.path;
  const std::scoped_lock lock(mutex_);
  if (!has_room_for(size)) {
    if (size > large_file_bytes ||
        (git_folder_of(path).empty() && rules_.is_ignored(std::string(parent_path(path)))))
      return false;
    const bool is_over_quota = totals_.baseline + admitted_ + size > totals_.quota;
    if (file.is_commands && (is_over_quota || admitted_ + size > std::max(room_, large_file_bytes)))
      return false;
    if (is_over_quota) {
      return fail(Code::runtime_dir_unwritable,
                  "the workspace's files take more than the history's quota of {} MiB, which ran out at {}. "
                  "Ask the user to raise "
                  "--history-quota, or to have Git ignore the folders that hold bulk data",
                  totals_.quota / mib, excerpt(path));
    }
  }
  admitted_ += size;
  return true;
}

Result<bool> Capturer::hold(int folder, const std::string& path, Known& known) {
  const uint64_t spare = std::min(room_, totals_.quota / 2);
  const auto held =
      TRY(contents_.hold_git_file(folder, known.name, std::string(immutable_name_of(path)), spare));
  if (held) known.version.content = *held;
  return held.has_value();
}

const std::string& Capturer::top_of(const std::string& folder) {
  if (const auto known = tops_.find(folder); known != tops_.end()) return known->second;
  const bool is_top = disk_.exists(join_path(folder, ".git")).value_or(false);
  std::string top = is_top ? folder : folder == "." ? "" : top_of(std::string(parent_path(folder)));
  return tops_.emplace(folder, std::move(top)).first->second;
}

Capturer::Repository Capturer::read_repository(const std::string& top) const {
  const git_data::GitLayout own = workspace_.git_or_default();
  const std::array allowed{workspace_.path(), own.common_dir};
  const auto layout =
      top == "."
          ? own
          : git_data::find_nested_layout(join_path(workspace_.path(), top), allowed).value_or(std::nullopt);
  if (!layout) return {};
  const auto settings = git_data::read_config_file(layout->common_dir + "/config", git_data::Symlinks::refuse)
                            .value_or(git_data::GitSettings());
  // Git cannot tell either whether a file changed within the tick in which the index was written.
  const int64_t written_ns = tree::Stamp::at(layout->git_dir + "/index").changed_ns -
                             std::chrono::nanoseconds(tree::usual_tick).count();
  Repository repository{git_data::GitIndex::read(layout->git_dir, git_data::hash_size_of(settings))
                            .value_or(git_data::GitIndex())};
  const auto attributes = git_data::read_file(layout->top + "/.gitattributes", git_data::Symlinks::refuse);
  const bool converts = !attributes || attributes->value_or("").contains("working-tree-encoding");
  if (!converts && !has_filter(settings) && !has_filter(workspace_.global_git_config().settings))
    repository.trusted_before_ns = written_ns;
  return repository;
}

/// Line endings and `ident` change a file's size, so the object's size shows whether Git converted it.
Result<> Capturer::find_blobs(std::span<Capture> files) {
  const ShortageWatch shortage;
  std::vector<Capture*> tracked;
  for (Capture& file : files) {
    if (!git_folder_of(file.path).empty() || file.known->version.content.size > max_loaded_bytes) continue;
    const std::string& top = top_of(std::string(parent_path(file.path)));
    if (top.empty()) continue;
    if (!repositories_.contains(top)) repositories_.emplace(top, read_repository(top));
    const Repository& repository = repositories_.at(top);
    const std::string_view inside = top == "." ? file.path : relative_to(file.path, top);
    file.blob = repository.index.object_id(inside);
    const int64_t changed_ns = file.known->changed_ns;
    // A file that the baseline has already is read, to see whether it still has the same bytes.
    file.is_done = !file.was && changed_ns != 0 && changed_ns < repository.trusted_before_ns &&
                   repository.index.has_stamp(inside, file.known->inode, changed_ns);
    if (!file.blob.empty()) tracked.push_back(&file);
  }
  std::ranges::sort(tracked, {}, [](const Capture* file) { return file->blob.front(); });
  git_data::Objects objects(contents_.git_folder());
  for (Capture* file : tracked) {
    Content& content = file->known->version.content;
    if (objects.size_of(file->blob) != content.size) file->blob.clear();
    file->is_done &= !file->blob.empty();
    if (file->is_done) content = {Content::Place::git_blob, file->blob, content.size};
  }
  return shortage.check();
}

Result<> Capturer::read(Capture& file) {
  Fd opened = disk_.open(file.path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  const bool is_readable = static_cast<bool>(opened);
  if (!opened && (errno == EACCES || errno == EPERM)) opened = disk_.open(file.path, O_PATH);
  if (!opened && errno != ENOENT && errno != ENOTDIR && errno != ELOOP && errno != ENXIO)
    return fail_errno("cannot read {}", excerpt(file.path));
  struct stat status{};
  file.has_gone = !opened || ::fstat(opened.get(), &status) != 0 || !S_ISREG(status.st_mode);
  if (file.has_gone) return {};

  Known& known = *file.known = known_from(file.known->name, status);
  Content& content = known.version.content;
  const Content* old = file.was && file.was->version.is_file() ? &file.was->version.content : nullptr;
  if (!is_readable) {
    // A file that has only lost its permissions still has its bytes.
    content = old != nullptr && old->is_kept() && old->size == content.size && file.was->inode == known.inode
                  ? *old
                  : not_kept(status);
  } else if (old != nullptr && old->is_kept() && TRY(contents_.is_in(opened.get(), *old))) {
    content = *old;
  } else if (const Content blob{Content::Place::git_blob, file.blob, content.size};
             !file.blob.empty() && TRY(contents_.is_in(opened.get(), blob))) {
    content = blob;
  } else {
    content = TRY(admit(file, content.size)) ? TRY(contents_.add_file(opened.get(), content.size))
                                             : not_kept(status);
  }
  return {};
}

Result<> Capturer::capture(std::span<Capture> files) {
  if (files.size() >= least_for_the_index) TRY(find_blobs(files));
  std::vector<Capture*> unread;
  for (Capture& file : files) {
    if (!file.is_done) unread.push_back(&file);
  }
  // Where the quota runs out, it does so for the largest.
  std::ranges::sort(unread, {}, [](const Capture* file) { return file->known->version.content.size; });
  std::atomic<size_t> next = 0;
  std::array<Result<>, max_capture_threads> results;
  run_on_threads(std::min(max_capture_threads, unread.size() / least_for_a_thread), [&](size_t thread) {
    for (size_t at = next++; at < unread.size(); at = next++) {
      results.at(thread) = read(*unread[at]);
      if (!results.at(thread)) next = unread.size();
    }
  });
  for (const Result<>& result : results) TRY(Result<>(result));
  return {};
}

}  // namespace cordon::history
