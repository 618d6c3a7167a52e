// `cordon publish` and `cordon forward`.

#include <algorithm>

#include "base/text.h"
#include "cli/json_output.h"
#include "cli/subcommand.h"
#include "commands/layers/network/options.h"
#include "control/client.h"
#include "overview/labels.h"

namespace cordon::cli {
namespace {

struct PortCommand {
  /// "publish" or "forward".
  std::string verb;
  std::string ports;
  bool stops = false;
  std::string daemon_pid;
};

bool listens_on(const control::Status& status, uint16_t port) {
  return std::ranges::any_of(status.commands, [&](const control::RunningCommand& command) {
    return std::ranges::count(command.ports, port) > 0;
  });
}

/// Each daemon has a sandbox of its own, and a port of the machine can lead to only one. The best is the one
/// that has it already, then one in which something listens, and then the one with the latest call.
auto rank_for_publishing(const control::Status& status, const control::Ports& ports) {
  return std::tuple(std::ranges::count(status.published, ports.host_port, &control::Ports::host_port) > 0,
                    listens_on(status, ports.sandbox_port), status.toolset == "coding",
                    status.clients.empty() ? 0 : status.clients.front().last_seen_ms);
}

/// Those that do not answer become warnings.
Result<std::vector<control::Daemon>> choose_daemons(const workspace::Workspace& workspace,
                                                    const PortCommand& command, const control::Ports& ports,
                                                    std::vector<std::string>& warnings) {
  std::vector<control::Daemon> daemons;
  for (control::Daemon& daemon : control::list_daemons(workspace.state_folder())) {
    if (!command.daemon_pid.empty() && daemon.pid() != command.daemon_pid) continue;
    if (!daemon.answer)
      warnings.push_back(fmt::format("Daemon {}: {}", daemon.pid(), daemon.answer.error().message));
    if (daemon.answer) daemons.push_back(std::move(daemon));
  }
  if (daemons.empty() && !warnings.empty())
    return fail(Code::sandbox_unavailable, "{}", join(warnings, "\n"));
  if (daemons.empty() && !command.daemon_pid.empty())
    return fail(Code::not_found, "There is no daemon {}. `cordon status` lists them.",
                excerpt(command.daemon_pid));
  if (daemons.empty()) {
    return fail(Code::not_found, "No daemon serves {}. Start your agent first, or set `{}` in config.toml.",
                workspace.path(), command.verb);
  }
  if (command.verb == "forward" || command.stops) return daemons;
  const auto rank = [&](const control::Daemon& daemon) { return rank_for_publishing(*daemon.answer, ports); };
  return std::vector{*std::ranges::max_element(daemons, {}, rank)};
}

std::string port_report(const PortCommand& command, const control::Ports& ports,
                        const control::Daemon& daemon) {
  if (command.stops) return fmt::format("Port {} is no longer {}ed.", visible(command.ports), command.verb);
  const std::string ending =
      fmt::format("It stays open until the daemon ends, or you run `cordon {} --stop {}`.", command.verb,
                  ports.host_port);
  if (command.verb == "forward") {
    return fmt::format("Commands can reach your port {} at localhost:{}.\n{}", ports.host_port,
                       ports.sandbox_port, ending);
  }
  return fmt::format("Port {} of daemon {}'s sandbox is at {}, for you alone.{}\n{}", ports.sandbox_port,
                     visible(daemon.pid()), overview::published_url(ports),
                     listens_on(*daemon.answer, ports.sandbox_port) ? "" : " Nothing listens there yet.",
                     ending);
}

Result<int> change_port(const workspace::Workspace& workspace, const PortCommand& command, bool as_json) {
  const network::PortPair pair =
      TRY(network::parse_port_pair("`cordon " + command.verb + "`", command.ports));
  const control::Question question{.verb = (command.stops ? "un" : "") + command.verb,
                                   .ports = {pair.host, pair.cell}};
  Printout printout{
      .fields = {{"host_port", pair.host}, {"sandbox_port", pair.cell}, {"open", !command.stops}}};
  const std::vector<control::Daemon> daemons =
      TRY(choose_daemons(workspace, command, question.ports, printout.warnings));

  boost::json::array changed;
  std::optional<Error> first_error;
  for (const control::Daemon& daemon : daemons) {
    const auto answer = control::ask(workspace.state_folder(), daemon.daemon, question);
    if (answer) {
      changed.push_back(parse_integer<int64_t>(daemon.pid()).value_or(0));
      continue;
    }
    if (!first_error) first_error = answer.error();
    if (answer.error().code != Code::not_found)
      printout.warnings.push_back(fmt::format("Daemon {}: {}", daemon.pid(), answer.error().message));
  }
  if (changed.empty()) return std::unexpected(*first_error);
  printout.fields["daemons"] = std::move(changed);
  if (question.verb == "publish") printout.fields["url"] = overview::published_url(question.ports);
  printout.text = port_report(command, question.ports, daemons.front());
  TRY(print_out(std::move(printout), as_json));
  return 0;
}

void add_port_subcommand(CLI::App& parent, Invocation& invocation, const std::string& verb,
                         const std::string& description, const std::string& example) {
  const auto command = std::make_shared<PortCommand>(PortCommand{.verb = verb});
  const auto action = [command, &invocation](const server::Setup& setup) {
    return change_port(setup.workspace, *command, invocation.json);
  };
  CLI::App& app =
      add_subcommand(parent, invocation, verb, description, example, settings::Scope::workspace, action);
  add_json_flag(app, invocation);
  app.add_option("PORT", command->ports, "A port, or HOST_PORT:SANDBOX_PORT")->type_name("")->required();
  app.add_flag("--stop", command->stops, "Close it again, with its connections");
  app.add_option("--daemon", command->daemon_pid, "Only in this daemon, as `cordon status` shows it")
      ->type_name("PID");
}

}  // namespace

void add_port_subcommands(CLI::App& app, Invocation& invocation) {
  add_port_subcommand(app, invocation, "publish", "Open a server in the running sandbox to your browser",
                      "cordon publish 3000\n  cordon publish 3001:3000\n  cordon publish --stop 3000");
  add_port_subcommand(app, invocation, "forward",
                      "Let commands in the running sandbox reach a port of your machine",
                      "cordon forward 5432\n  cordon forward --stop 5432");
}

}  // namespace cordon::cli
