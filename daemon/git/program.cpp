#include "git/program.h"

#include <array>

#include "base/text.h"
#include "commands/cell/git_setup.h"
#include "commands/cell/launcher.h"
#include "permissions/gate.h"
#include "workspace/git_data/config.h"

namespace cordon::git {
namespace {

constexpr auto fixed_environment = std::to_array<std::string_view>({
    "LC_ALL=C",
    "GIT_OPTIONAL_LOCKS=0",
    // Otherwise git writes to a pipe once for each record.
    "GIT_FLUSH=0",
});

/// What no option of the subcommands overrides. These also reach the git that runs in a submodule.
constexpr auto fixed_settings = std::to_array<std::string_view>({
    "core.fsmonitor=",
    "core.hooksPath=/dev/null",
    // Hooks that the configuration defines ignore that path. These are the events that Cordon's subcommands
    // cause.
    "hook.post-checkout.enabled=false",
    "hook.post-index-change.enabled=false",
    "hook.pre-auto-gc.enabled=false",
    "hook.reference-transaction.enabled=false",
    "core.abbrev=auto",
    "core.ignoreStat=false",
    "core.quotePath=false",
    "color.ui=never",
    "diff.autoRefreshIndex=true",
    "diff.orderFile=/dev/null",
    "diff.suppressBlankEmpty=false",
    "i18n.logOutputEncoding=UTF-8",
    "log.follow=false",
    "log.showRoot=true",
    "log.showSignature=false",
    "submodule.recurse=false",
});

/// Through the environment, where a key stays apart from its value whatever it holds. With `-c` it does not.
void add_settings(std::vector<std::string>& environment, const std::vector<std::string>& more) {
  size_t count = 0;
  const auto add = [&](std::string_view setting) {
    const size_t equals = setting.rfind('=');
    environment.push_back(fmt::format("GIT_CONFIG_KEY_{}={}", count, setting.substr(0, equals)));
    environment.push_back(fmt::format("GIT_CONFIG_VALUE_{}={}", count, setting.substr(equals + 1)));
    ++count;
  };
  for (const std::string_view setting : fixed_settings) add(setting);
  for (const std::string& setting : more) add(setting);
  environment.push_back(fmt::format("GIT_CONFIG_COUNT={}", count));
}

/// Git's verdict, without the warnings before it and the advice on its command line after it.
std::string git_complaint(const cell::JobResult& result) {
  if (result.truncated) return "it printed too much";
  if (result.timed_out) return "it was cancelled, or took too long";
  if (result.errors.contains("lazy fetching") || result.errors.contains("promisor remote")) {
    return "this partial clone lacks some objects. Run the same git command in exec_command to fetch them.";
  }
  constexpr std::string_view fatal = "fatal: ";
  for (const std::string_view line : split(result.errors, '\n')) {
    if (line.starts_with(fatal)) return excerpt(line.substr(fatal.size()), 500);
  }
  if (result.exit.signal != 0) return fmt::format("signal {} ended it", result.exit.signal);
  return fmt::format("status {}. {}", result.exit.code, excerpt(trim(result.errors), 500));
}

Result<cell::JobResult> run_as_command(const permissions::Gate& gate, cell::Launcher& launcher, cell::Job job,
                                       bool writes, std::vector<std::string>& warnings) {
  if (!cell::find_system_git())
    return fail(Code::sandbox_unavailable, "Git is not installed in /usr/bin or /usr/local/bin.");
  const permissions::ApprovedCommand command =
      TRY(gate.authorize_own_git(job.environment, job.arguments, writes));
  cell::StartedCommand started = TRY(launcher.start(command, {}));
  job.timeout = std::chrono::minutes(30);
  auto result = cell::run_to_end(started.process(), job);
  const bool ended_alone = result && result->exit.signal == 0 && result->exit.background_processes == 0;
  for (const commands::Diagnostic& finding : started.finish(
           ended_alone ? commands::Remaining::nothing : commands::Remaining::background_processes)) {
    warnings.push_back(fmt::format("{} ({}): {}", finding.code, finding.evidence, finding.suggested_fix));
  }
  return result;
}

Result<Answer> run_git(const permissions::Gate& gate, cell::Launcher& launcher, const Call& call) {
  cell::Job job{.program = cell::Job::Program::git,
                .arguments = {"--no-pager"},
                .environment = call.environment,
                .max_output = call.max_output,
                .cancelled = call.cancelled};
  job.arguments.insert(job.arguments.end(), call.arguments.begin(), call.arguments.end());
  job.environment.insert(job.environment.end(), fixed_environment.begin(), fixed_environment.end());
  add_settings(job.environment, call.settings);
  if (call.rights == Rights::read_only) {
    // A partial clone fetches what it lacks, through whatever program its configuration names.
    job.environment.insert(job.environment.end(), {"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none"});
  }

  Answer answer;
  cell::JobResult result =
      TRY(call.rights == Rights::read_only
              ? launcher.run(job)
              : run_as_command(gate, launcher, job, call.rights == Rights::git_write, answer.warnings));
  if (result.exit.signal == 0) answer.status = result.exit.code;
  answer.cut = result.truncated;
  answer.timed_out = result.timed_out;
  if (!answer.succeeded()) answer.complaint = git_complaint(result);
  answer.output = std::move(result.output);
  return answer;
}

}  // namespace

Run confined(const permissions::Gate& gate, cell::Launcher& launcher) {
  return [&gate, &launcher](const Call& call) { return run_git(gate, launcher, call); };
}

Run without_configured_hooks(const workspace::Workspace& workspace, Run git) {
  return [&workspace, run = std::move(git)](Call call) {
    for (const std::string& name : git_data::configured_hooks(
             workspace.git_or_default(), workspace.global_git_config(), workspace.user().home))
      call.settings.push_back(fmt::format("hook.{}.enabled=false", name));
    return run(call);
  };
}

}  // namespace cordon::git
