#include "commands/layers/git/staging.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "commands/layers/git/git_lock.h"
#include "commands/layers/quarantine/config_edit.h"
#include "commands/layers/quarantine/config_rules.h"
#include "commands/layers/quarantine/held.h"
#include "commands/private_folder.h"
#include "workspace/git_data/config.h"
#include "workspace/root/host_path.h"
#include "workspace/root/sandbox_worktrees.h"

namespace cordon::git_layers {
namespace {

using git_data::Symlinks;

/// Carries the change from `before` to `after` into the real file, which the user may have changed meanwhile.
Result<> land(const std::string& path, std::string_view before, std::string_view after) {
  GitLock lock = TRY(GitLock::take(path));
  const Fd real = sandbox::open_without_symlinks(path, O_RDWR | O_NONBLOCK | O_NOCTTY);
  const std::string now = TRY(git_data::read_opened_file(real, git_data::max_text_bytes)).value_or("");
  const std::string merged = TRY(quarantine::merge_config(before, after, now));
  if (git_data::without_url_passwords(now) == now) return lock.replace(merged);
  // In place, since replacing it would take away the mounts that keep its passwords from running commands.
  if (::lseek(real.get(), 0, SEEK_SET) != 0) return fail_errno("cannot write it");
  TRY(write_all(real.get(), merged));
  return ::ftruncate(real.get(), std::ssize(merged)) == 0 ? Result<>() : fail_errno("cannot write it");
}

class StagingLayer final : public commands::Layer {
 public:
  StagingLayer(const workspace::Workspace& workspace, const cell::Confinement& confinement)
      : workspace_(workspace), confinement_(confinement) {}
  StagingLayer(const StagingLayer&) = delete;
  StagingLayer& operator=(const StagingLayer&) = delete;

  /// The sandbox's /tmp ends with the daemon.
  ~StagingLayer() override {
    for (const git_data::WorktreeRecord& record : temporary_)
      std::ignore = workspace::remove_sandbox_worktree(workspace_, record);
  }

  Result<std::unique_ptr<commands::Attachment>> prepare(commands::Preparation& command) override;
  void assess(commands::Assessment& /*assessment*/) override {}

  const workspace::Workspace& workspace() const { return workspace_; }

  std::vector<git_data::WorktreeRecord> worktrees() const {
    const auto git = workspace_.git();
    return git ? git_data::list_worktrees(*git).value_or(std::vector<git_data::WorktreeRecord>())
               : std::vector<git_data::WorktreeRecord>();
  }

  Result<> hide_if_only_in_sandbox(const git_data::WorktreeRecord& record) {
    // One that the user has added meanwhile is there on the host.
    if (record.top.empty() || workspace::is_within_any(record.top, confinement_.visible_paths()) ||
        path_exists(record.dot_git))
      return {};
    TRY(workspace::move_record_into_sandbox(workspace_, record));
    const std::scoped_lock lock(mutex_);
    if (!is_within(record.top, workspace_.user().home)) temporary_.push_back(record);
    return {};
  }

 private:
  const workspace::Workspace& workspace_;
  const cell::Confinement& confinement_;
  std::mutex mutex_;
  std::vector<git_data::WorktreeRecord> temporary_;
};

class StagedCommand final : public commands::Attachment {
 public:
  StagedCommand(StagingLayer& layer, std::shared_ptr<commands::PrivateFolder> folder)
      : layer_(layer), folder_(std::move(folder)) {
    for (const git_data::WorktreeRecord& record : layer_.worktrees()) known_worktrees_.insert(record.dot_git);
  }

  /// A file that is missing, or is the user's symlink, is left to the guards and the quarantine.
  Result<> stage(const std::string& path, bool with_passwords, std::vector<sandbox::Guard>& guards) {
    const auto text = git_data::read_file(path, Symlinks::refuse).value_or(std::nullopt);
    if (!text) return {};
    const Copy& copy =
        copies_.emplace_back(Copy{path, std::to_string(copies_.size()),
                                  with_passwords ? *text : git_data::without_url_passwords(*text)});
    const Fd file = sandbox::open_beneath(folder_->fd(), copy.name, O_WRONLY | O_CREAT | O_EXCL, 0644);
    if (!file) return fail_errno("cannot write to {}", folder_->path());
    guards.push_back({.kind = sandbox::Guard::Kind::redirected,
                      .path = path,
                      .text = join_path(folder_->inner_path(), copy.name)});
    return write_all(file.get(), copy.landed);
  }

  void check(commands::Remaining /*remaining*/) override {
    for (Copy& copy : copies_) note(copy.path, settle(copy));
    for (const git_data::WorktreeRecord& record : layer_.worktrees()) {
      if (known_worktrees_.insert(record.dot_git).second)
        note(record.git_dir, layer_.hide_if_only_in_sandbox(record));
    }
    if (!known_worktrees_.empty()) workspace::lock_sandbox_worktrees(layer_.workspace(), true);
  }

  commands::Diagnostics take_diagnostics() override { return std::exchange(diagnostics_, {}); }

 private:
  struct Copy {
    std::string path;
    /// In the private folder.
    std::string name;
    /// What the copy held when its changes were last taken.
    std::string landed;
  };

  void note(const std::string& path, const Result<>& result) {
    if (result) return;
    diagnostics_.push_back(
        {"GIT_CHANGE_UNDONE", "error", fmt::format("{}: {}", excerpt(path), result.error().message),
         "Cordon could not make this change to Git's data. Try again once the cause is gone."});
  }

  Result<> settle(Copy& copy) {
    const Fd file = sandbox::open_beneath(folder_->fd(), copy.name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    const auto now = TRY(git_data::read_opened_file(file, git_data::max_text_bytes));
    if (!now || *now == copy.landed) return {};
    const std::string before = std::exchange(copy.landed, *now);
    const std::string& workspace = layer_.workspace().path();
    const auto repair = quarantine::repair_config(before, *now, {workspace, parent_path(copy.path)});
    if (repair) {
      const auto item = [](const std::string& text) {
        return quarantine::Item{.role = quarantine::Item::Role::config, .mode = 0644, .content = text};
      };
      const quarantine::Correction correction{copy.path, repair->what, item(*now), item(repair->text)};
      diagnostics_.push_back(quarantine::report_held(correction, workspace));
      note(copy.path, quarantine::Held(layer_.workspace()).keep({correction}));
    }
    const std::string& harmless = repair ? repair->text : *now;
    return harmless == before ? Result<>() : land(copy.path, before, harmless);
  }

  StagingLayer& layer_;
  std::shared_ptr<commands::PrivateFolder> folder_;
  std::vector<Copy> copies_;
  std::set<std::string> known_worktrees_;
  commands::Diagnostics diagnostics_;
};

Result<std::unique_ptr<commands::Attachment>> StagingLayer::prepare(commands::Preparation& command) {
  const policy::Permissions& permissions = command.allowance.permissions;
  if (command.cell->tier() != sandbox::Tier::full || !permissions.contains(policy::Permission::git_write))
    return nullptr;
  std::set<std::string> paths;
  if (const auto git = workspace_.git()) {
    for (std::string& path : git_data::config_files(*git)) paths.insert(std::move(path));
  }
  if (command.command.git && !command.command.git->common_dir.empty())
    paths.insert(command.command.git->common_dir + "/config");
  if (!command.command.git || std::ranges::count(command.command.git->arguments, "worktree") > 0)
    workspace::lock_sandbox_worktrees(workspace_, false);
  auto staged = std::make_unique<StagedCommand>(*this, command.private_folder);
  for (const std::string& path : paths)
    TRY(staged->stage(path, permissions.contains(policy::Permission::secret_files), command.launch.guards));
  return staged;
}

}  // namespace

std::unique_ptr<commands::Layer> make_staging_layer(const workspace::Workspace& workspace,
                                                    const cell::Confinement& confinement) {
  return std::make_unique<StagingLayer>(workspace, confinement);
}

}  // namespace cordon::git_layers
