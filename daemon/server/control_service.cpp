#include "server/control_service.h"

#include "base/text.h"
#include "commands/cell/confinement.h"
#include "commands/layers/network/bridges.h"
#include "commands/running/commands.h"

namespace cordon::server {
namespace {

std::vector<control::Ports> ports_of(const network::Bridges& bridges, network::Direction direction) {
  std::vector<control::Ports> all;
  for (const network::PortPair& pair : bridges.list(direction)) all.push_back({pair.host, pair.cell});
  return all;
}

std::vector<control::RunningCommand> running_commands(const commands::Commands& engine) {
  // An init that does not answer takes a second, and many of them must not hide the commands.
  const auto last_search = std::chrono::steady_clock::now() + std::chrono::milliseconds(900);
  std::vector<control::RunningCommand> all;
  for (const commands::LiveCommand& live : engine.all_live()) {
    all.push_back({live.id, live.cmd, live.caller, live.elapsed_ms});
    if (live.handle && std::chrono::steady_clock::now() < last_search)
      all.back().ports = live.handle->listening_ports();
  }
  return all;
}

}  // namespace

ControlService::ControlService(Runtime& runtime, Witness& witness, std::string_view toolset)
    : runtime_(runtime),
      witness_(witness),
      outline_{.version = CORDON_VERSION,
               .started_ms = activity::unix_milliseconds_now(),
               .transport = runtime.engines().settings.stdio ? "stdio" : "http",
               .toolset = std::string(toolset),
               .permission_mode = std::string(policy::name_of(runtime.engines().settings.mode))} {}

void ControlService::set_url(std::string url) {
  const std::scoped_lock lock(mutex_);
  outline_.transport = std::move(url);
}

void ControlService::set_launched(control::RunningCommand client) {
  const std::scoped_lock lock(mutex_);
  outline_.transport = "a terminal";
  outline_.commands = {std::move(client)};
}

control::Status ControlService::status() {
  std::unique_lock lock(mutex_);
  control::Status status = outline_;
  lock.unlock();
  if (const auto tier = runtime_.engines().confinement.tier()) status.tier = sandbox::name_of(*tier);
  status.clients = witness_.clients();
  for (control::RunningCommand& launched : status.commands)
    launched.elapsed_ms = activity::unix_milliseconds_now() - status.started_ms;
  if (status.commands.empty()) status.commands = running_commands(runtime_.engines().commands);
  status.published = ports_of(runtime_.bridges(), network::Direction::publish);
  status.forwarded = ports_of(runtime_.bridges(), network::Direction::forward);
  return status;
}

Result<> ControlService::change_bridge(const control::Question& question) {
  const bool publishes = question.verb.ends_with("publish");
  const auto direction = publishes ? network::Direction::publish : network::Direction::forward;
  const network::PortPair ports{question.ports.host_port, question.ports.sandbox_port};
  if (question.verb.starts_with("un")) {
    if (runtime_.bridges().remove(direction, ports)) return {};
    return fail(Code::not_found, "Port {} is not {}.", ports.host, publishes ? "published" : "forwarded");
  }
  if (ports.host == 0 || ports.cell == 0) return fail(Code::invalid_argument, "There is no port 0.");
  const tools::Engines& engines = runtime_.engines();
  const sandbox::Tier tier = TRY(engines.confinement.tier());
  if (tier != sandbox::Tier::full ||
      policy::permissions_of(engines.settings.mode).contains(policy::Permission::host_network)) {
    return fail(
        Code::sandbox_unavailable,
        "There is nothing to {}: in this {}, commands that have the network share your machine's ports.",
        question.verb, tier == sandbox::Tier::full ? "mode" : "tier");
  }
  // Preparing could replace the cell in which the server is running.
  if (!runtime_.bridges().has_cell()) TRY(engines.confinement.prepare());
  return runtime_.bridges().add(direction, ports);
}

Result<boost::json::value> ControlService::answer(const control::Question& question) {
  const std::string& verb = question.verb;
  commands::Commands& engine = runtime_.engines().commands;
  if (verb == "status") return control::to_json(status());
  if (verb == "output") {
    commands::Glimpse seen = TRY(engine.glimpse(question.command_id));
    return control::to_json(
        control::Output{std::move(seen.cmd), std::move(seen.output[0]), std::move(seen.output[1])});
  }
  if (verb == "flush") {
    witness_.flush();
  } else if (verb == "kill") {
    TRY(engine.stop_for_user(question.command_id));
  } else if (verb == "publish" || verb == "unpublish" || verb == "forward" || verb == "unforward") {
    TRY(change_bridge(question));
  } else {
    return fail(Code::invalid_argument, "The daemon knows no question \"{}\".", excerpt(verb));
  }
  return nullptr;
}

}  // namespace cordon::server
