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
  cell_ = std::move(*started);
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

Result<sandbox::Process> Confinement::launch(sandbox::Launch launch, int program) {
  for (std::string& path : hidden_paths()) {
    const auto is_granted = [&](const sandbox::Mount& grant) { return is_within(grant.target, path); };
    if (std::ranges::none_of(launch.granted, is_granted))
      launch.guards.push_back({sandbox::Guard::Kind::hidden, std::move(path)});
  }
  std::shared_ptr<const sandbox::Cell> current = TRY(cell());
  auto process = current->launch(launch, program);
  if (process) return process;
  if (process.error().system_error == E2BIG)
    return fail(Code::invalid_argument, "The command and its environment are too large to run.");
  // These come before the command is executed, so trying again cannot run it twice.
  if (process.error().system_error != ESTALE)
    return std::unexpected(explain_sandbox_failure(process.error()));

  const sandbox::Cell* stale = current.get();
  current = TRY(cell(stale));
  auto again = current->launch(launch, program);
  if (again) return again;
  return std::unexpected(explain_sandbox_failure(again.error()));
}

Result<> Confinement::prepare() {
  TRY(cell());
  hidden_paths();
  return {};
}

Result<std::vector<std::string>> Confinement::probe() {
  sandbox::Process process = TRY(launch({.program = layout_.shell,
                                         .argv = {"sh", "-c", "true"},
                                         .streams = {.terminal = sandbox::Terminal::plain}}));
  const JobResult result = TRY(run_to_end(std::move(process), {}));
  if (result.exit.code != 0 || result.exit.signal != 0) {
    return fail(Code::sandbox_unavailable, "The shell does not run in the sandbox: {}", result.errors);
  }
  return TRY(cell())->empty_caches();
}

Assessment Confinement::assess() {
  const auto empty_caches = probe();
  if (!empty_caches) return {.problems = {empty_caches.error().message}};
  Assessment assessment{.works = true,
                        .layers = {"user_namespace", "mount_namespace", "pid_namespace", "network_namespace",
                                   "ipc_namespace", "landlock", "seccomp", "no_capabilities"},
                        .not_enforced = {"limits on memory, processes and CPU",
                                         "protected and secret files inside the workspace",
                                         "read-only Git data of nested repositories",
                                         "what a command with git_write puts in Git's configuration"}};
  for (const std::string& cache : *empty_caches) {
    assessment.problems.push_back(
        fmt::format("overlayfs refused {}, so commands start with an empty cache there.", cache));
  }
  if (!workspace_.git_problem().empty()) assessment.problems.push_back(workspace_.git_problem());
  return assessment;
}

Result<sandbox::Process> Confinement::start(const permissions::ApprovedCommand& command,
                                            const sandbox::Streams& streams) {
  sandbox::Launch planned = TRY(command_launch(workspace_, layout_, command, streams));
  return launch(std::move(planned));
}

Result<JobResult> Confinement::run(const Job& job) {
  const bool is_decoder = job.program == Job::Program::image_decoder;
  if (is_decoder && !programs_.image_decoder) {
    return fail(Code::sandbox_unavailable, "cordon-image is missing from {}. Install Cordon again.",
                programs_.folder);
  }
  sandbox::Launch planned = TRY(job_launch(workspace_, layout_, job));
  sandbox::Process process = TRY(launch(std::move(planned), is_decoder ? programs_.image_decoder.get() : -1));
  return run_to_end(std::move(process), job);
}

}  // namespace cordon::confinement
