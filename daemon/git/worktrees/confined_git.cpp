#include "git/worktrees/confined_git.h"

#include <chrono>

#include "base/io.h"
#include "base/text.h"
#include "commands/cell/git_setup.h"
#include "commands/cell/launcher.h"
#include "permissions/gate.h"

namespace cordon::worktrees {
namespace {

Result<GitAnswer> run_confined_git(permissions::Gate& gate, cell::Launcher& launcher, const GitCall& call) {
  if (!cell::find_system_git())
    return fail(Code::sandbox_unavailable, "Git is not installed in /usr/bin or /usr/local/bin.");
  std::vector<std::string> arguments{"--no-optional-locks",  "-c", "core.hooksPath=/dev/null", "-c",
                                     "core.fsmonitor=",      "-c", "submodule.recurse=false",  "-c",
                                     "core.ignoreStat=false"};
  arguments.insert(arguments.end(), call.arguments.begin(), call.arguments.end());
  const permissions::ApprovedCommand command = TRY(gate.authorize_own_git(arguments, call.writes));
  cell::StartedCommand started = TRY(launcher.start(command, {}));
  const cell::Job limits{
      .max_output = 64 * mib, .timeout = std::chrono::minutes(30), .cancelled = call.cancelled};
  const auto result = cell::run_to_end(started.process(), limits);

  GitAnswer answer;
  const bool ended_alone = result && result->exit.signal == 0 && result->exit.background_processes == 0;
  for (const commands::Diagnostic& finding : started.finish(
           ended_alone ? commands::Remaining::nothing : commands::Remaining::background_processes)) {
    answer.warnings.push_back(
        fmt::format("{} ({}): {}", finding.code, finding.evidence, finding.suggested_fix));
  }
  if (!result) return std::unexpected(result.error());
  answer.succeeded = !result->truncated && result->exit.code == 0 && result->exit.signal == 0;
  answer.output = trim(result->output);
  answer.complaint = result->truncated          ? "it printed too much"
                     : result->timed_out        ? "it was cancelled, or took too long"
                     : result->exit.signal != 0 ? fmt::format("signal {} ended it", result->exit.signal)
                                                : visible(utf8_suffix(trim(result->errors), 500));
  return answer;
}

}  // namespace

RunGit confined_git(permissions::Gate& gate, cell::Launcher& launcher) {
  return [&gate, &launcher](const GitCall& call) { return run_confined_git(gate, launcher, call); };
}

}  // namespace cordon::worktrees
