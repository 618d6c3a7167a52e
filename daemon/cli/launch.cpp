// `cordon launch`.

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cli/relay.h"
#include "cli/run.h"
#include "cli/subcommand.h"
#include "commands/cell/confinement.h"
#include "control/listener.h"
#include "permissions/gate.h"
#include "server/control_service.h"
#include "server/runtime.h"
#include "setup/launch/plan.h"

namespace cordon::cli {
namespace {

struct LaunchCommand {
  std::string client;
  std::vector<std::string> permissions;
};

/// Shows a launched client to `cordon status`, `log` and `watch`, and serves `publish` and `forward` for it.
/// It starts threads.
class LaunchReport {
 public:
  LaunchReport(const server::Setup& setup, server::Runtime& runtime, const permissions::Command& command)
      : listener_(std::in_place, setup.workspace.state_folder()),
        id_("launch-" + std::to_string(::getpid())),
        witness_(setup, listener_->name()),
        control_(runtime, witness_, command.caller) {
    control_.set_launched({id_, command.title, command.caller});
    witness_.started(id_, {.cmd = command.title, .caller = command.caller});
    const Result<> listening = listener_->start(std::bind_front(&LaunchReport::answer, this));
    if (!listening) log::warning("`cordon status` will not find this client: {}", listening.error().message);
  }
  LaunchReport(const LaunchReport&) = delete;
  LaunchReport& operator=(const LaunchReport&) = delete;
  ~LaunchReport() { listener_.reset(); }

  void end(int status, commands::Changes changes) {
    witness_.ended(id_, {.exit = {.code = status},
                         .elapsed_ms = activity::unix_milliseconds_now() - started_ms_,
                         .changes = std::move(changes)});
    witness_.flush();
  }

 private:
  Result<boost::json::value> answer(const control::Question& question) {
    if (question.command_id != id_) return control_.answer(question);
    if (question.verb != "kill")
      return fail(Code::not_found, "A launched client's output is only on its own terminal.");
    // The relay passes it on.
    ::kill(::getpid(), SIGTERM);
    return nullptr;
  }

  std::optional<control::Listener> listener_;
  const std::string id_;
  const int64_t started_ms_ = activity::unix_milliseconds_now();
  server::Witness witness_;
  server::ControlService control_;
};

/// On Ctrl-Z a client suspends itself, and the user's shell cannot reach it with `fg`. So the sandbox's shell
/// does that at once. It leaves signals to the client, which gets them too.
std::string resumed_when_suspended(const std::string& line) {
  return fmt::format(
      "set -m; trap : HUP INT QUIT TERM; "
      "resume() {{ status=$?; case $status in {} | {}) fg >/dev/null; resume;; *) exit $status;; esac; }}; "
      "({}); resume",
      128 + SIGTSTP, 128 + SIGSTOP, line);
}

permissions::Command client_command(const server::Setup& setup, const launch::Plan& plan,
                                    const std::string& client, std::vector<std::string> words,
                                    const sandbox::Streams& streams) {
  words.insert(words.begin(), plan.program);
  permissions::Command command = command_of_user(setup, words, streams);
  if (plan.waits_to_be_resumed && streams.terminal == sandbox::Terminal::interactive)
    command.cmd = resumed_when_suspended(command.cmd);
  command.caller = client;
  // Its arguments may be a whole prompt.
  command.title = "cordon launch " + client;
  // No person is at the commands that the client runs.
  for (const char* name : {"PAGER", "GIT_PAGER"}) command.env.erase(name);
  for (const auto& [name, value] : plan.variables) {
    if (!setup.settings.environment.set.contains(name)) command.env[name] = value;
  }
  return command;
}

Result<int> run_client(const server::Setup& setup, const launch::Plan& plan, const LaunchCommand& asked,
                       const std::vector<std::string>& arguments) {
  const policy::Permissions extra = TRY(extra_permissions(asked.permissions));
  const auto runtime = TRY(server::Runtime::create(setup, {.credentials = plan.credentials}));
  tools::Engines& engines = runtime->engines();
  const sandbox::Tier tier = TRY(engines.confinement.tier());
  if (tier != sandbox::Tier::full) {
    return fail(
        Code::sandbox_unavailable,
        "A client needs the full tier, and this is the {} tier, which can neither keep its key from it "
        "nor guard the project. `cordon doctor --sandbox full` says what the full tier lacks here.",
        sandbox::name_of(tier));
  }
  engines.confinement.add(launch::make_layer(plan, engines.confinement.visible_paths()));

  const sandbox::Streams streams = streams_like_ours();
  permissions::Command command = client_command(setup, plan, asked.client, arguments, streams);
  // In the machine's own network, a request to the loopback would pass the proxy by and go without the key.
  const bool has_host_network =
      extra.contains(policy::Permission::host_network) ||
      engines.gate.standing_permissions().contains(policy::Permission::host_network);
  if (has_host_network && std::ranges::any_of(plan.hosts(), policy::is_loopback))
    command.env["no_proxy"] = command.env["NO_PROXY"] = "none.invalid";
  const permissions::ApprovedCommand approved =
      engines.gate.authorize_client(std::move(command), extra, plan.hosts(), plan.replaces_shared_files());

  std::optional<LaunchReport> report;
  std::shared_ptr<commands::ChangeFeed> changes;
  const auto start = [&] {
    engines.confinement.warm_up();
    auto started = engines.launcher.start(approved, streams);
    if (started) {
      changes = started->changes();
      report.emplace(setup, *runtime, approved.command());
    }
    return started;
  };
  Result<int> status = relay_until_exit(start, streams);
  if (report) report->end(status.value_or(1), changes ? changes->take() : commands::Changes());
  return status;
}

Result<int> launch_client(const Invocation& invocation, const LaunchCommand& asked) {
  server::Setup setup = TRY(server::set_up(invocation.flags));
  const launch::Plan plan =
      TRY(launch::prepare(asked.client, setup.workspace, setup.settings, setup.withheld));
  TRY(launch::widen_settings(plan, setup.settings));
  return run_client(setup, plan, asked, invocation.after_dashes);
}

}  // namespace

void add_launch_subcommand(CLI::App& app, Invocation& invocation) {
  const auto asked = std::make_shared<LaunchCommand>();
  CLI::App& launch = add_subcommand(
      app, invocation, "launch", "Run a whole agent client in the sandbox, with its model key kept outside",
      "cordon launch claude-code\n  cordon launch codex --permission-mode trusted -- resume --last",
      settings::Scope::sandbox, nullptr);
  // It adds to the settings, so it loads them itself.
  launch.callback([&invocation, asked] {
    invocation.plain_action = [&invocation, asked] { return launch_client(invocation, *asked); };
  });
  launch.add_option("client", asked->client, "The client. Its own arguments follow --")
      ->required()
      ->check(one_of(launch::launchable_clients()));
  add_permission_flag(launch, asked->permissions);
}

}  // namespace cordon::cli
