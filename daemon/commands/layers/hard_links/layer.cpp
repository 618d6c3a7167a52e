#include "commands/layers/hard_links/layer.h"

#include <malloc.h>

#include <algorithm>
#include <functional>
#include <mutex>
#include <utility>

#include "base/crypto.h"
#include "base/file_lock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "base/timer.h"
#include "commands/layers/hard_links/finder.h"

namespace cordon::hard_links {
namespace {

/// Each guard is a mount. More links than this were not made one by one, but by copying a whole tree.
constexpr size_t max_link_guards = 200;
/// Of such a tree, a file that Git ignores or that is larger than this may be data that is linked for its
/// size.
constexpr int64_t largest_source_file = mib;
/// A little longer than a stamp takes to settle.
constexpr std::chrono::seconds settling_interval{3};

/// Paths by which to guard all of `paths` with few mounts: the deepest give way to their folders.
std::set<std::string> thinned_out(std::set<std::string> paths) {
  const auto depth = [](const std::string& path) { return std::ranges::count(path, '/'); };
  while (paths.size() > max_link_guards) {
    const auto deepest = depth(*std::ranges::max_element(paths, {}, depth));
    std::set<std::string> fewer;
    for (const std::string& path : paths) fewer.emplace(depth(path) == deepest ? parent_path(path) : path);
    paths = std::move(fewer);
  }
  return paths;
}

class Announcement final : public commands::Attachment {
 public:
  explicit Announcement(commands::Diagnostic diagnostic) : diagnostics_{std::move(diagnostic)} {}
  commands::Diagnostics take_diagnostics() override { return std::exchange(diagnostics_, {}); }

 private:
  commands::Diagnostics diagnostics_;
};

class HardLinks final : public commands::Layer {
 public:
  HardLinks(const workspace::Workspace& workspace, const std::vector<std::string>& places)
      : workspace_(workspace),
        folder_(workspace.state_folder() + "/hard_links"),
        // What a note vouches for depends on which names counted as inside.
        finder_(workspace, places, folder_ + "/note-" + sha256_hex(join(places, "\n")).substr(0, 8)) {}
  HardLinks(const HardLinks&) = delete;
  HardLinks& operator=(const HardLinks&) = delete;
  ~HardLinks() override {
    ending_.request_stop();
    timer_.stop();
  }

  void warm_up() override { post_work(); }

  Result<std::unique_ptr<commands::Attachment>> prepare(commands::Preparation& command) override {
    std::unique_lock lock(mutex_);
    TRY(catch_up());
    finder_.update_note(false);
    std::unique_ptr<commands::Attachment> announcement;
    if (command.cell->tier() == sandbox::Tier::full) announcement = add_guards(command);
    const bool is_unsettled = finder_.is_unsettled();
    lock.unlock();
    if (is_unsettled) timer_.start();
    return announcement;
  }

  void assess(commands::Assessment& assessment) override {
    if (assessment.tier != sandbox::Tier::full) {
      assessment.not_enforced.emplace_back(
          "Commands can change an outside file through a hard link that is not among dependencies or build "
          "output.");
      return;
    }
    assessment.layers.emplace_back("hard_links");
  }

 private:
  void post_work() {
    worker_.post([this] {
      if (work_in_background()) timer_.start();
    });
  }

  /// Says whether there is more to do later.
  bool work_in_background() {
    try {
      const std::scoped_lock lock(mutex_);
      // The next command meets the same failure, and reports it.
      if (!catch_up()) return false;
      finder_.update_note(true);
      ::malloc_trim(0);
      return finder_.is_unsettled();
    } catch (const std::exception& error) {
      log::write(log::Level::error, error.what());
      return false;
    }
  }

  Result<> catch_up() {
    const auto has_changed = [&](const auto& each) { return each.second != stamp_at(each.first); };
    if (may_copy_later_ || std::ranges::any_of(stamps_, has_changed)) finder_.doubt_shared();
    is_plan_stale_ |= TRY(finder_.refresh(ending_.get_token()));
    if (!is_plan_stale_) return {};
    std::set<FileId> judged;
    for (const auto& [file, shared] : finder_.shared()) judged.insert(file);
    // The refresh takes in the copies now, so that no later command waits for that.
    if (make_copies()) TRY(finder_.refresh(ending_.get_token()));
    plan_guards();
    // What a running install has added meanwhile is guarded for now, and copied next time.
    is_plan_stale_ =
        std::ranges::any_of(finder_.shared(), [&](const auto& each) { return !judged.contains(each.first); });
    return {};
  }

  tree::Stamp stamp_at(const std::string& path) const {
    return tree::Stamp::at(join_path(workspace_.path(), path));
  }

  /// The names that may stop being links.
  std::map<FileId, std::vector<std::string>> choose_copies() const {
    tree::Rebuildable rebuildable(workspace_, tree::Rebuildable::Which::all);
    std::map<std::string, bool> verdicts{{".", false}};
    const std::function<bool(const std::string&)> is_rebuildable = [&](const std::string& folder) {
      if (const auto known = verdicts.find(folder); known != verdicts.end()) return known->second;
      const bool verdict = is_rebuildable(std::string(parent_path(folder))) || rebuildable.judge(folder);
      return verdicts[folder] = verdict;
    };
    const auto is_output = [&](const std::string& name) {
      return is_rebuildable(std::string(parent_path(name)));
    };
    size_t others = 0;
    for (const auto& [file, shared] : finder_.shared())
      others += shared.names.size() - std::ranges::count_if(shared.names, is_output);

    std::map<FileId, std::vector<std::string>> chosen;
    for (const auto& [file, shared] : finder_.shared()) {
      const bool may_be_source = others > max_link_guards && shared.size <= largest_source_file;
      for (const std::string& name : shared.names) {
        if (is_output(name) || (may_be_source && !rebuildable.ignores_file(name)))
          chosen[file].push_back(name);
      }
    }
    return chosen;
  }

  /// Says whether it may have changed anything.
  bool make_copies() {
    failure_.clear();
    may_copy_later_ = false;
    const auto chosen = choose_copies();
    if (chosen.empty()) return false;
    const auto note_failure = [&](const std::string& name, const Error& error) {
      // Another daemon may have made the copy first.
      if (error.system_error != EAGAIN) failure_ = fmt::format("{}: {}", excerpt(name), error.message);
      may_copy_later_ |=
          error.system_error != EACCES && error.system_error != EPERM && error.system_error != EROFS;
    };
    const Result<FileLock> turn = FileLock::on_file(folder_ + "/lock", {.cancelled = ending_.get_token()});
    if (!turn) {
      note_failure(chosen.begin()->second.front(), turn.error());
      return false;
    }
    for (const auto& [file, names] : chosen) {
      const Result<> copied = replace_with_copy(workspace_.root().fd(), file, names);
      if (copied) finder_.replaced(file, names);
      if (!copied) note_failure(names.front(), copied.error());
      if (ending_.stop_requested() || (!copied && copied.error().code == Code::no_space)) break;
    }
    finder_.doubt_shared();
    return true;
  }

  void plan_guards() {
    std::set<std::string> paths = finder_.sealed();
    std::map<std::string, uint64_t> inodes;
    stamps_.clear();
    for (const auto& [file, shared] : finder_.shared()) {
      for (const std::string& name : shared.names) {
        paths.insert(name);
        inodes[name] = file.inode;
        if (stamps_.size() < max_link_guards) stamps_[name] = stamp_at(name);
      }
    }
    guarded_.clear();
    for (const std::string& path : thinned_out(std::move(paths))) {
      const tree::Stamp stamp = stamps_[path] = stamp_at(path);
      guarded_[path] = inodes.contains(path) ? inodes[path] : stamp.inode;
    }
    std::erase_if(announced_, [&](const std::string& path) { return !guarded_.contains(path); });
  }

  /// A layer does not see a command's output. So it speaks once for each new guard, and then whenever a line
  /// names a guarded path.
  std::unique_ptr<commands::Attachment> add_guards(commands::Preparation& command) {
    using Kind = sandbox::Guard::Kind;
    std::vector<sandbox::Guard>& guards = command.launch.guards;
    std::vector<std::string> news;
    for (const auto& [path, inode] : guarded_) {
      std::string absolute = join_path(workspace_.path(), path);
      const auto covers = [&](const sandbox::Guard& guard) {
        return (guard.kind == Kind::read_only || guard.kind == Kind::hidden) &&
               is_within(absolute, guard.path);
      };
      if (std::ranges::any_of(guards, covers)) continue;
      guards.push_back({Kind::read_only, std::move(absolute), inode});
      // Nobody reads the result of Cordon's own git.
      if (!command.command.is_recorded) continue;
      if (announced_.insert(path).second || command.command.cmd.contains(base_name(path)))
        news.push_back(path);
    }
    if (news.empty()) return nullptr;
    std::string evidence =
        "These are read-only, because they are or may hold hard links to files outside the workspace: " +
        excerpt(join(news, ", "), 500) + ".";
    if (!failure_.empty())
      evidence += " Cordon failed to give the workspace its own copy of " + failure_ + ".";
    return std::make_unique<Announcement>(commands::Diagnostic{
        "HARD_LINK_READ_ONLY", "warning", std::move(evidence),
        failure_.empty()
            ? "apply_patch can edit such a file, which ends the link and leaves the outside file as it is. "
              "For anything else, ask the user to replace the link with a copy."
            : "Ask the user to remove that cause. Cordon then makes the copies, and lifts the guard."});
  }

  const workspace::Workspace& workspace_;
  const std::string folder_;
  std::stop_source ending_;

  std::mutex mutex_;
  Finder finder_;
  bool is_plan_stale_ = false;
  /// Why a copy failed, if one did, and whether the cause may pass by itself.
  std::string failure_;
  bool may_copy_later_ = false;
  /// The inode of each path that gets a guard.
  std::map<std::string, uint64_t> guarded_;
  /// Of those paths and some files in them. A stamp changes when the file moves, or its other link goes.
  std::map<std::string, tree::Stamp> stamps_;
  std::set<std::string> announced_;

  Timer timer_{settling_interval, [this] {
                 post_work();
                 return false;
               }};
  ThreadPool worker_{{}};
};

}  // namespace

std::unique_ptr<commands::Layer> make_layer(const workspace::Workspace& workspace,
                                            const settings::Settings& settings) {
  if (settings.sandbox == settings::SandboxChoice::off) return nullptr;
  if (!settings.read_only_workspace)
    return std::make_unique<HardLinks>(workspace, std::vector<std::string>{"."});
  std::vector<std::string> places;
  for (const std::string& path : settings.allow_write) {
    const std::string real = real_path(path).value_or(path);
    if (is_within(real, workspace.path())) places.emplace_back(relative_to(real, workspace.path()));
  }
  return std::make_unique<HardLinks>(workspace, places);
}

}  // namespace cordon::hard_links
