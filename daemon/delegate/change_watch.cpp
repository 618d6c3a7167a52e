#include "delegate/change_watch.h"

#include <fcntl.h>

#include <array>

#include "workspace/files/walker.h"

namespace cordon::delegate {
namespace {

constexpr size_t max_other_changes = 1000;

using FileStamps = ChangeWatch::Stamps;

/// Of what Git does not ignore.
Result<FileStamps> stamp_files(const workspace::Workspace& checkout, const std::stop_token& stop) {
  std::array<FileStamps, files::max_walk_threads> found;
  files::WalkPlan plan{.start = "."};
  plan.wants = [](const files::Entry& /*entry*/) { return true; };
  plan.visit = [&](size_t thread, int folder, std::span<files::Entry> batch) {
    for (files::Entry& entry : batch) {
      struct stat status{};
      if (!entry.is_folder() &&
          ::fstatat(folder, std::string(entry.name()).c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0)
        found.at(thread).emplace(std::move(entry.key), tree::Stamp::of(status));
    }
  };
  files::Notes unreadable;
  TRY(files::walk(checkout, plan, unreadable, stop));
  FileStamps all;
  for (FileStamps& some : found) all.merge(some);
  return all;
}

std::vector<std::string> differing_files(FileStamps before, const FileStamps& after) {
  std::vector<std::string> paths;
  for (const auto& [path, stamp] : after) {
    const auto was = before.extract(path);
    if (!was || was.mapped() != stamp) paths.push_back(path);
  }
  for (const auto& [path, stamp] : before) paths.push_back(path);
  return paths;
}

}  // namespace

ChangeWatch::ChangeWatch(const workspace::Workspace& checkout, Store& store, Task& task,
                         std::function<bool()> has_commands, std::stop_token stop)
    : checkout_(checkout),
      store_(store),
      task_(task),
      has_commands_(std::move(has_commands)),
      stop_(std::move(stop)) {}

Result<> ChangeWatch::begin() {
  if (!seen_) seen_ = TRY(stamp_files(checkout_, stop_));
  task_.is_watched = true;
  return store_.save(task_);
}

std::vector<std::string> ChangeWatch::look() {
  if (!seen_) return {};
  // Asked first, so that a command that ends during the walk gets another look.
  task_.is_watched = has_commands_();
  auto now = stamp_files(checkout_, {});
  std::vector<std::string> changed =
      now ? differing_files(std::move(*seen_), *now) : std::vector{std::string(any_file)};
  for (const std::string& path : changed) {
    if (task_.other_changes.size() < max_other_changes) task_.other_changes.insert(path);
  }
  seen_.reset();
  if (now && task_.is_watched) seen_ = std::move(*now);
  return changed;
}

void ChangeWatch::pass_over() {
  if (!seen_) return;
  if (auto now = stamp_files(checkout_, {})) seen_ = std::move(*now);
}

}  // namespace cordon::delegate
