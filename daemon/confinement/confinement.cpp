#include "confinement/confinement.h"

#include <sys/resource.h>

#include <algorithm>

#include "base/path.h"
#include "confinement/job.h"
#include "confinement/launches.h"
#include "confinement/remedies.h"
#include "confinement/slot.h"
#include "confinement/system_view.h"

namespace cordon::confinement {

Result<std::unique_ptr<Confinement>> Confinement::create(const workspace::Workspace& workspace,
                                                         const config::Settings& settings,
                                                         const Programs& programs) {
  Layout layout = TRY(plan_layout(workspace, settings, host_variables()));
  // The daemon holds several descriptors for each command and one for each connection. Commands keep the
  // user's limit, since programs that use select() break above 1024.
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  const rlimit raised{files.rlim_max, files.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &raised);
  return std::make_unique<Confinement>(workspace, programs, std::move(layout), files.rlim_cur);
}

Confinement::Confinement(const workspace::Workspace& workspace, const Programs& programs, Layout layout,
                         uint64_t open_files)
    : workspace_(workspace), programs_(programs), layout_(std::move(layout)), open_files_(open_files) {}

std::vector<std::string> Confinement::visible_paths() const {
  std::vector<std::string> paths{"/proc", "/dev"};
  for (const sandbox::Mount& mount : layout_.view) {
    using enum sandbox::Mount::Kind;
    if (mount.kind != private_folder && mount.kind != scratch) paths.push_back(mount.target);
  }
  return paths;
}

Result<std::shared_ptr<const sandbox::Cell>> Confinement::cell(const sandbox::Cell* stale) {
  const std::scoped_lock lock(mutex_);
  if (cell_ && cell_.get() != stale && cell_->is_alive()) return cell_;
  cell_.reset();
  if (!programs_.sandbox) {
    return fail(Code::sandbox_unavailable, "cordon-sandbox is missing from {}. Install Cordon again.",
                programs_.folder);
  }
  sandbox::CellPlan plan{.view = layout_.view, .open_files = open_files_};
  const Slot slot = TRY(take_slot(workspace_.cache_folder(), plan.view));
  plan.stage = slot.stage;
  auto started = sandbox::Cell::start(programs_.sandbox.get(), plan, slot.lock.get());
  if (!started) return std::unexpected(explain_sandbox_failure(started.error()));
  const std::shared_ptr<const sandbox::Cell> fresh = std::move(*started);
  for (const auto& measure : measures_) TRY(measure->on_new_cell(fresh));
  cell_ = fresh;
  return cell_;
}

std::vector<std::string> Confinement::hidden_paths() {
  // Walking /etc takes milliseconds, so a new private file there is hidden from this much later on.
  constexpr std::chrono::seconds max_age{30};
  const std::scoped_lock lock(mutex_);
  if (const auto now = std::chrono::steady_clock::now(); now >= private_files_expire_) {
    private_files_ = find_private_system_files();
    private_files_expire_ = now + max_age;
  }
  std::vector<std::string> paths = layout_.hidden;
  for (const std::string& path : private_files_) {
    const sandbox::Mount* mount = sandbox::find_enclosing(layout_.view, path + "/.");
    if (mount != nullptr && mount->kind == sandbox::Mount::Kind::system) paths.push_back(path);
  }
  return paths;
}

template <class Attempt>
auto Confinement::with_cell(Attempt attempt) {
  using Attempted = decltype(attempt(cell_));
  const auto first = cell();
  if (!first) return Attempted(std::unexpected(first.error()));
  Attempted result = attempt(*first);
  // Staleness is found before the command is executed, so trying again cannot run it twice.
  if (result || result.error().system_error != ESTALE) return result;
  const auto second = cell(first->get());
  return second ? attempt(*second) : Attempted(std::unexpected(second.error()));
}

Result<sandbox::Process> Confinement::launch(const sandbox::Cell& cell, sandbox::Launch launch,
                                             const sandbox::LaunchDescriptors& descriptors) {
  for (std::string& path : hidden_paths()) {
    const auto is_granted = [&](const sandbox::Mount& grant) { return is_within(grant.target, path); };
    if (std::ranges::none_of(launch.granted, is_granted))
      launch.guards.push_back({sandbox::Guard::Kind::hidden, std::move(path)});
  }
  auto process = cell.launch(launch, descriptors);
  if (process) return process;
  if (process.error().system_error == E2BIG)
    return fail(Code::invalid_argument, "The command and its environment are too large to run.");
  return std::unexpected(explain_sandbox_failure(process.error()));
}

void Confinement::add(std::unique_ptr<Measure> measure) {
  if (measure) measures_.push_back(std::move(measure));
}

Result<> Confinement::prepare() {
  TRY(cell());
  hidden_paths();
  return {};
}

Result<std::vector<std::string>> Confinement::probe() {
  return with_cell([&](const auto& cell) -> Result<std::vector<std::string>> {
    const sandbox::Launch trial{.program = layout_.shell,
                                .argv = {"sh", "-c", "true"},
                                .streams = {.terminal = sandbox::Terminal::plain}};
    sandbox::Process process = TRY(launch(*cell, trial));
    const JobResult result = TRY(run_to_end(std::move(process), {}));
    if (result.exit.code != 0 || result.exit.signal != 0) {
      return fail(Code::sandbox_unavailable, "The shell does not run in the sandbox: {}", result.errors);
    }
    return cell->empty_caches();
  });
}

Assessment Confinement::assess() {
  const auto empty_caches = probe();
  if (!empty_caches) return {.problems = {empty_caches.error().message}};
  Assessment assessment{.tier = sandbox::Tier::full,
                        .layers = {"user_namespace", "mount_namespace", "pid_namespace", "network_namespace",
                                   "ipc_namespace", "landlock", "seccomp", "no_capabilities"}};
  for (const std::string& cache : *empty_caches) {
    assessment.problems.push_back(
        fmt::format("overlayfs refused {}, so commands start with an empty cache there.", cache));
  }
  if (!workspace_.git_problem().empty()) assessment.problems.push_back(workspace_.git_problem());
  for (const auto& measure : measures_) measure->assess(assessment);
  return assessment;
}

Result<Started> Confinement::start(const permissions::ApprovedCommand& command,
                                   const sandbox::Streams& streams) {
  return with_cell([&](const auto& cell) -> Result<Started> {
    sandbox::Launch planned = TRY(command_launch(workspace_, layout_, command, streams));
    Variables variables = command_variables(layout_, command.allowance(), streams);
    sandbox::LaunchDescriptors descriptors;
    Preparation preparation{command.allowance(), cell, planned, variables, descriptors};
    Companions companions;
    for (const auto& measure : measures_) {
      if (auto companion = TRY(measure->prepare(preparation))) companions.push_back(std::move(companion));
    }
    if (!command.allowance().git_only) overlay(variables, command.command().env);
    planned.environment = TRY(to_entries(variables));
    sandbox::Process process = TRY(launch(*cell, std::move(planned), descriptors));
    return Started{std::move(companions), std::move(process)};
  });
}

Result<JobResult> Confinement::run(const Job& job) {
  const bool is_decoder = job.program == Job::Program::image_decoder;
  if (is_decoder && !programs_.image_decoder) {
    return fail(Code::sandbox_unavailable, "cordon-image is missing from {}. Install Cordon again.",
                programs_.folder);
  }
  auto process = with_cell([&](const auto& cell) -> Result<sandbox::Process> {
    sandbox::Launch planned = TRY(job_launch(workspace_, layout_, job));
    if (is_decoder) return launch(*cell, std::move(planned), {.program = programs_.image_decoder.get()});
    for (const auto& measure : measures_) TRY(measure->prepare_git_job(planned));
    return launch(*cell, std::move(planned));
  });
  if (!process) return std::unexpected(std::move(process.error()));
  return run_to_end(std::move(*process), job);
}

}  // namespace cordon::confinement
