#include "commands/layers/guards/guarded_paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "workspace/tree/walk.h"

namespace cordon::guards {

Result<> GuardedPaths::look(Look how, uint64_t next_command,
                            const std::vector<const CommandGuards*>& running) {
  const auto entries = TRY(source_.tree().snapshot()).entries;
  const uint64_t rings = source_.wakeup().rings();
  bool has_changed = !classes_ || entries != classes_->snapshot().entries ||
                     std::ranges::any_of(deciding_, [](const auto& file) {
                       return tree::Stamp::at(file.first) != file.second;
                     });
  const bool is_saving = std::ranges::any_of(
      places_.all(), [](const auto& place) { return place.second.missing_since.has_value(); });
  if (how == Look::after_events && !has_changed && !is_saving && rings == rings_) return {};
  const auto is_same = [](const auto& file) { return tree::Stamp::at(file.first) == file.second; };
  const bool has_moved = std::ranges::any_of(secrets_, &tree::Rule::has_moved);
  if (!has_changed && !is_saving && !has_moved && rings == rings_ && !plain_git_.empty() &&
      std::ranges::all_of(plain_git_, is_same)) {
    find_secrets(running);
    return {};
  }
  auto stamps = stamp_git();
  classes_ = TRY(source_.for_writing());
  // That may have seen more than the snapshot above.
  has_changed |= entries != classes_->snapshot().entries;
  plain_git_ = is_git_plain() ? std::move(stamps) : std::map<std::string, tree::Stamp>();
  rings_ = rings;

  const auto inodes = [this] {
    std::vector<uint64_t> all;
    for (const auto& [path, place] : places_.all()) all.push_back(place.inode);
    return all;
  };
  const std::vector<uint64_t> before = inodes();
  places_.update(*classes_, next_command);
  if (has_changed || has_moved || inodes() != before) ++version_;
  if (has_changed || has_moved || how == Look::anew) find_secrets(running);
  return {};
}

/// Empty where one could change again without a new stamp.
std::map<std::string, tree::Stamp> GuardedPaths::stamp_git() const {
  std::map<std::string, tree::Stamp> stamps;
  const std::string folder = workspace_.path() + "/.git";
  for (const std::string& path : {folder, folder + "/hooks"}) {
    const tree::Stamp& stamp = stamps[path] = tree::Stamp::at(path);
    if (tree::is_in_current_tick(stamp, tree::usual_tick)) return {};
  }
  return tree::is_in_current_tick(tree::Stamp::at(folder + "/config"), tree::usual_tick)
             ? std::map<std::string, tree::Stamp>()
             : stamps;
}

/// Whether the rules follow from the tree's entries, those stamps and the configuration alone: the one
/// repository has its own hooks and nothing else, and no rule leads through a symlink.
bool GuardedPaths::is_git_plain() const {
  const tree::Classes& classes = classes_.value();
  const std::string folder = workspace_.path() + "/.git";
  const auto is_plain = [&](const tree::Rule& rule) {
    const bool is_gits = rule.kind == tree::Class::git_data || rule.kind == tree::Class::git_program;
    return rule.place.way.empty() &&
           (!is_gits || rule.place.path == folder || rule.place.path == folder + "/hooks");
  };
  return classes.repositories().size() == 1 && std::ranges::all_of(classes.rules(), is_plain) &&
         !tree::type_at(folder + "/modules") && !tree::type_at(folder + "/config.worktree");
}

void GuardedPaths::find_secrets(const std::vector<const CommandGuards*>& running) {
  const tree::Classes& classes = classes_.value();
  deciding_.clear();
  for (const std::string& path : classes.deciding_files()) deciding_[path] = tree::Stamp::at(path);
  secrets_ = classes.hidden_rules();
  bool has_claimed = false;
  for (const CommandGuards* command : running)
    has_claimed |= command->claim_own_files(secrets_, source_.provenance());
  if (has_claimed) secrets_ = classes.hidden_rules();
  // A write to a file that is hidden already changes nothing.
  if (std::ranges::any_of(running, &CommandGuards::is_awaited)) return;
  for (const tree::Rule& rule : secrets_) deciding_.erase(rule.place.path);
}

std::vector<std::string> GuardedPaths::take_newly_sealed() {
  std::set<std::string> now;
  for (const tree::Rule& rule : secrets_) {
    struct stat status{};
    if (rule.kind == tree::Class::sealed &&
        (::lstat(rule.place.path.c_str(), &status) != 0 || status.st_uid == ::geteuid()))
      now.insert(rule.place.path);
  }
  std::vector<std::string> fresh;
  std::ranges::set_difference(now, sealed_, std::back_inserter(fresh));
  sealed_ = std::move(now);
  return fresh;
}

}  // namespace cordon::guards
