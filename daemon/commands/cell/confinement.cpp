#include "commands/cell/confinement.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"
#include "commands/cell/end_note.h"
#include "commands/cell/launch_plan.h"
#include "commands/cell/launcher.h"
#include "commands/cell/plain_line.h"
#include "commands/cell/running_cell.h"
#include "workspace/root/own_folders.h"
#include "workspace/root/sandbox_worktrees.h"

namespace cordon::cell {
namespace {

/// Keeps a cell that has been replaced alive until the commands in it have ended, and each one's private
/// folder.
class CellHolder final : public commands::Attachment {
 public:
  CellHolder(std::shared_ptr<const RunningCell> cell, std::shared_ptr<commands::PrivateFolder> folder)
      : cell_(std::move(cell)), folder_(std::move(folder)) {}

 private:
  std::shared_ptr<const RunningCell> cell_;
  std::shared_ptr<commands::PrivateFolder> folder_;
};

std::unexpected<Error> cell_was_replaced() {
  return std::unexpected(Error{.code = Code::sandbox_unavailable,
                               .message = "The sandbox was replaced while the command started. Try again.",
                               .system_error = ESTALE});
}

/// 0 where there is none.
uint64_t inode_at(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) ? status.st_ino : 0;
}

std::vector<std::string> host_paths_in(const sandbox::View& view) {
  std::vector<std::string> paths{"/proc", "/dev"};
  for (const sandbox::Mount& mount : view) {
    using enum sandbox::Mount::Kind;
    if (mount.kind != private_folder && mount.kind != scratch) paths.push_back(mount.target);
  }
  return paths;
}

}  // namespace

Result<std::unique_ptr<Confinement>> Confinement::create(const workspace::Workspace& workspace,
                                                         const settings::Settings& settings,
                                                         const Programs& programs,
                                                         std::vector<std::string> named_files,
                                                         ProxySupplies proxy) {
  // A trial, so that a mistake in the settings stops the start and not the first command.
  const CellLocation location{.folder = workspace.cache_folder(), .run_folder = workspace.cache_folder()};
  Variables host = host_variables();
  Layout layout = TRY(plan_layout(workspace, settings, host, location));
  if (!layout.mirror_authorities.empty()) {
    // Commands and the proxy then trust them as if the user had set those.
    host.merge(layout.mirror_authorities);
    layout = TRY(plan_layout(workspace, settings, host, location));
  }
  if (!layout.missing.empty()) {
    return fail(Code::invalid_argument, "Cannot allow {}: No such file or directory.", layout.missing[0]);
  }
  const bool unconfined = tier_named_by(settings) == sandbox::Tier::off;
  if (unconfined) log::warning("--sandbox off: commands run unconfined");

  // The daemon holds several descriptors for each command and one for each connection. Commands keep the
  // user's limit, since programs that use select() break above 1024.
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  const rlimit raised{files.rlim_max, files.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &raised);
  auto broker = TRY(BrokerClient::start({workspace, settings, programs, host, files.rlim_cur, layout,
                                         std::move(named_files), std::move(proxy)}));
  auto confinement = std::make_unique<Confinement>(
      workspace, settings, programs, unconfined ? std::vector<std::string>{"/"} : host_paths_in(layout.view),
      layout.writable, std::move(broker));
  for (const Cache& cache : layout.mixed_caches)
    confinement->own_rules_.push_back({sandbox::PathRule::Access::list, cache.source});
  return confinement;
}

Confinement::Confinement(const workspace::Workspace& workspace, const settings::Settings& settings,
                         const Programs& programs, std::vector<std::string> visible_paths,
                         std::vector<std::string> writable_paths, std::shared_ptr<BrokerClient> broker)
    : workspace_(workspace),
      settings_(settings),
      programs_(programs),
      visible_paths_(std::move(visible_paths)),
      writable_paths_(std::move(writable_paths)),
      broker_(std::move(broker)),
      mounts_(workspace),
      private_files_(workspace.state_folder() + "/private-system-files") {
  if (const auto named = tier_named_by(settings)) chosen_ = ChosenTier{*named};
}

Result<> Confinement::confine_daemon(const std::vector<sandbox::PathRule>& path_rules) {
  // It could have any command run unconfined.
  if (tier_named_by(settings_) == sandbox::Tier::off) {
    daemon_.not_enforced.emplace_back("With --sandbox off the daemon does not confine itself either.");
    return {};
  }
  own_rules_.insert(own_rules_.end(), path_rules.begin(), path_rules.end());
  auto confined = sandbox::confine_self(own_rules_);
  if (!confined)
    return fail(Code::sandbox_unavailable, "Cordon cannot confine itself: {}.", confined.error().message);
  daemon_ = std::move(*confined);
  set_broker(broker_);
  const bool has_rules = std::ranges::count(daemon_.layers, "daemon_landlock") > 0;
  for (const sandbox::PathRule& rule : path_rules) {
    if (has_rules && rule.access == sandbox::PathRule::Access::write)
      writable_folders_[rule.path] = inode_at(rule.path);
  }
  return {};
}

Result<> Confinement::check_reach() const {
  for (const auto& [path, inode] : writable_folders_) {
    // A workspace that was only moved away may come back.
    const uint64_t now = inode_at(path);
    if (now == inode || (now == 0 && path == workspace_.path())) continue;
    return fail(Code::runtime_dir_unwritable,
                "{} was deleted or replaced, and the daemon is confined to the folder that was there at its "
                "start. Ask the user to restart Cordon.",
                visible(path));
  }
  return {};
}

void Confinement::add(std::unique_ptr<commands::Layer> layer) {
  if (layer) layers_.push_back(std::move(layer));
}

void Confinement::tell_of_request(const std::string& id) {
  if (const std::scoped_lock lock(request_mutex_); std::exchange(last_request_, id) == id) return;
  broker_->tell_of_request();
}

Result<> Confinement::note_end_in(const std::string& path) const {
  const FileLock note = TRY(make_end_note(path));
  return broker_->keep_end_note(note.fd());
}

Result<sandbox::Tier> Confinement::tier() {
  const std::scoped_lock lock(tier_mutex_);
  if (chosen_) return chosen_->tier;
  chosen_ = TRY(broker_->choose_tier());
  if (!chosen_->fallback_reason.empty())
    log::warning("using the landlock tier. {}", chosen_->fallback_reason);
  return chosen_->tier;
}

Result<std::shared_ptr<const RunningCell>> Confinement::cell(const RunningCell* stale) {
  const sandbox::Tier chosen = TRY(tier());
  const std::scoped_lock lock(mutex_);
  const uint64_t mounts = TRY(mounts_.version());
  if (cell_ && cell_.get() != stale && cell_mounts_ == mounts && cell_->is_current()) return cell_;
  cell_.reset();
  cell_mounts_ = mounts;
  workspace::label_state_folder(workspace_);
  // The cell does without it where this fails, and the first command says why.
  std::ignore = make_private_folders(workspace::sandbox_worktrees_folder(workspace_));
  auto fresh = TRY(broker_->start_cell());
  // Commands have been approved on the strength of the chosen tier.
  if (fresh->layout.tier != chosen)
    return fail(Code::sandbox_unavailable,
                "cordon-broker started a sandbox of another tier. Restart Cordon.");
  for (const auto& layer : layers_) TRY(layer->on_new_cell(fresh->cell));
  cell_ = std::move(fresh);
  return cell_;
}

Result<> Confinement::check_mounts(const RunningCell& running) {
  const std::scoped_lock lock(mutex_);
  const uint64_t mounts = TRY(mounts_.version());
  if (cell_.get() == &running && cell_mounts_ == mounts) return {};
  return cell_was_replaced();
}

Result<std::shared_ptr<const Layout>> Confinement::layout_of(const sandbox::Cell& cell) {
  const std::scoped_lock lock(mutex_);
  if (!cell_ || cell_->cell.get() != &cell) return cell_was_replaced();
  return std::shared_ptr<const Layout>(cell_, &cell_->layout);
}

template <class Attempt>
auto Confinement::with_cell(Attempt attempt) {
  using Attempted = decltype(attempt(cell_));
  const auto first = cell();
  if (!first) return Attempted(std::unexpected(first.error()));
  constexpr int max_attempts = 8;
  std::optional<Attempted> tried(attempt(*first));
  for (int count = 1;
       !*tried && tried->error().system_error == sandbox::guarded_file_moved && count < max_attempts; ++count)
    tried.emplace(attempt(*first));
  Attempted result = std::move(*tried);
  // Staleness is found before the command is executed, so trying again cannot run it twice.
  if (result || result.error().system_error != ESTALE) return result;
  const auto second = cell(first->get());
  return second ? attempt(*second) : Attempted(std::unexpected(second.error()));
}

Result<std::shared_ptr<const Layout>> Confinement::prepare() {
  const auto running = TRY(cell());
  TRY(private_files_.find(running));
  return std::shared_ptr<const Layout>(running, &running->layout);
}

Result<> Confinement::try_shell() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const RunningCell> current = cell_;
  lock.unlock();
  // A cell that works is kept even if it is stale, since a published server may be running in it.
  if (current && current->probe()) return {};
  TRY(with_cell([](const auto& running) { return running->probe(); }));
  return {};
}

commands::Assessment Confinement::assess() {
  auto assessment = with_cell([](const auto& running) { return running->probe(); });
  if (!assessment) return {.problems = {assessment.error().message}};
  if (!workspace_.git_problem().empty()) assessment->problems.push_back(workspace_.git_problem());
  for (const auto& layer : layers_) layer->assess(*assessment);
  std::ranges::copy(daemon_.layers, std::back_inserter(assessment->layers));
  std::ranges::copy(daemon_.not_enforced, std::back_inserter(assessment->not_enforced));
  const std::scoped_lock lock(tier_mutex_);
  if (chosen_ && !chosen_->fallback_reason.empty()) assessment->problems.push_back(chosen_->fallback_reason);
  return std::move(*assessment);
}

Result<StartedCommand> Confinement::start(const permissions::ApprovedCommand& command,
                                          const sandbox::Streams& streams) {
  return with_cell([&](const auto& running) -> Result<StartedCommand> {
    const ShortageWatch shortage;
    const Layout& layout = running->layout;
    sandbox::Launch launch = TRY(command_launch(workspace_, layout, command, streams));
    Variables variables = command_variables(layout, command, streams);
    sandbox::LaunchDescriptors descriptors;
    if (command.command().git) descriptors.streams = command.command().git->streams;
    commands::Preparation preparation{command.command(), command.allowance(), running->cell,      launch,
                                      variables,         descriptors,         layout.patch_source};
    const std::string& checkout = command.command().task_checkout;
    preparation.may_patch = checkout.empty() && !command.command().git;
    if (layout.tier != sandbox::Tier::off &&
        (command.allowance().has_grant ||
         command.allowance().permissions.contains(policy::Permission::git_write))) {
      preparation.private_folder =
          TRY(commands::PrivateFolder::take(layout.private_folders, layout.tier == sandbox::Tier::full));
      launch.private_folder = base_name(preparation.private_folder->path());
    }
    StartedCommand::Attachments attachments;
    attachments.push_back(std::make_unique<CellHolder>(running, preparation.private_folder));
    for (const auto& layer : layers_) {
      if (auto attachment = TRY(layer->prepare(preparation))) attachments.push_back(std::move(attachment));
    }
    if (!checkout.empty() && checkout != ".") limit_writes_to(workspace_, checkout, launch);
    if (!command.allowance().git_only) overlay(variables, command.command().env);
    launch.environment = TRY(to_entries(variables));
    if (base_name(launch.program) == "bash") launch.shortcut = shortcut_for(command.command().cmd, variables);
    const std::vector<std::string> hidden = TRY(private_files_.find(running));
    if (layout.tier == sandbox::Tier::full) {
      TRY(host_sockets_.hide(layout.view, launch));
      hide_new_private_files(layout, launch);
    }
    TRY(check_mounts(*running));
    TRY(shortage.check());
    sandbox::Process process = TRY(running->launch(std::move(launch), hidden, descriptors));
    return StartedCommand(std::move(attachments), std::move(process), std::move(preparation.changes));
  });
}

Result<JobResult> Confinement::run(const Job& job) {
  const bool is_decoder = job.program == Job::Program::image_decoder;
  if (is_decoder && !programs_.image_decoder) {
    return fail(Code::sandbox_unavailable, "cordon-image is missing from {}. Install Cordon again.",
                programs_.folder);
  }
  return with_cell([&](const auto& running) -> Result<JobResult> {
    const ShortageWatch shortage;
    sandbox::Launch launch = TRY(job_launch(workspace_, running->layout, job));
    for (const auto& layer : layers_) {
      if (!is_decoder) TRY(layer->prepare_git_job(launch));
    }
    const sandbox::LaunchDescriptors descriptors{.program = is_decoder ? programs_.image_decoder.get() : -1};
    const std::vector<std::string> hidden = TRY(private_files_.find(running));
    TRY(check_mounts(*running));
    TRY(shortage.check());
    sandbox::Process process = TRY(running->launch(std::move(launch), hidden, descriptors));
    return run_to_end(process, job);
  });
}

}  // namespace cordon::cell
