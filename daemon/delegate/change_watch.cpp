#include "delegate/change_watch.h"

#include <utility>

namespace cordon::delegate {
namespace {

constexpr size_t max_other_changes = 1000;
/// Several tasks may run at once, and the guards and the user's editor need their watches more.
constexpr size_t max_task_watches = 512;

std::vector<std::string> changed_files(const std::vector<tree::Change>& changes) {
  const auto is_file = [](const std::optional<tree::Entry>& entry) {
    return entry && (entry->type == tree::Type::file || entry->type == tree::Type::symlink);
  };
  std::vector<std::string> paths;
  for (const tree::Change& change : changes) {
    if (is_file(change.before) || is_file(change.after)) paths.push_back(change.path());
  }
  return paths;
}

}  // namespace

ChangeWatch::ChangeWatch(const workspace::Workspace& checkout, Store& store, Task& task,
                         std::function<bool()> has_commands, std::stop_token stop)
    : tree_(checkout, {.skips_ignored = true, .max_watches = max_task_watches}),
      store_(store),
      task_(task),
      has_commands_(std::move(has_commands)),
      stop_(std::move(stop)) {}

Result<> ChangeWatch::begin() {
  if (!seen_) seen_ = TRY(tree_.mark(stop_));
  task_.is_watched = true;
  return store_.save(task_);
}

std::vector<std::string> ChangeWatch::look() {
  if (!seen_) return {};
  // Asked first, so that a command that ends during the walk gets another look.
  task_.is_watched = has_commands_();
  // A verification is trusted on the strength of this list, so it must include writes that make no event.
  const auto changes = tree_.changes_since(*seen_, tree::Look::everywhere);
  std::vector<std::string> changed =
      changes ? changed_files(changes->list) : std::vector{std::string(any_file)};
  for (const std::string& path : changed) {
    if (task_.other_changes.size() < max_other_changes) task_.other_changes.insert(path);
  }
  seen_.reset();
  if (changes && task_.is_watched) seen_ = changes->until;
  return changed;
}

void ChangeWatch::pass_over() {
  if (!seen_) return;
  if (auto now = tree_.mark()) seen_ = std::move(*now);
}

}  // namespace cordon::delegate
