#include "cli/doctor.h"

#include "base/io.h"
#include "base/text.h"
#include "cli/json_output.h"
#include "server/runtime.h"
#include "setup/clients/inspect.h"
#include "tools/coding/info_tools.h"

namespace cordon::cli {
namespace {

std::string verdict_on(const std::optional<sandbox::Tier>& tier) {
  if (!tier) return "The sandbox does not work here, so commands are refused.";
  if (tier == sandbox::Tier::off) return "The sandbox is off, so commands run unconfined.";
  return fmt::format("Commands run confined, in the {} tier.", name_of(*tier));
}

std::string verdict_on(const setup::ClientState& state) {
  if (!state.is_connected)
    return state.off.empty() ? "not connected" : "not connected, but its own tools are off";
  if (state.open.empty()) return "connected and closed";
  const setup::Client& client = *state.client;
  return fmt::format("connected, but not closed. Open: {}. {}", join(state.open, ", "),
                     client.stays_open.empty() ? fmt::format("Run `cordon install {}`.", client.name)
                                               : "Cordon cannot turn those off.");
}

std::string describe_clients(const std::vector<setup::ClientState>& states) {
  std::string text = "clients:\n";
  for (const setup::ClientState& state : states) {
    text += fmt::format("  {}: {}\n", state.client->name, visible(verdict_on(state)));
    for (const std::string& problem : state.problems) text += fmt::format("    {}\n", visible(problem));
  }
  return text;
}

boost::json::array clients_json(const std::vector<setup::ClientState>& states) {
  boost::json::array list;
  for (const setup::ClientState& state : states) {
    list.push_back(
        boost::json::object{{"name", state.client->name},
                            {"connected", state.is_connected},
                            {"closed", state.open.empty()},
                            {"open", boost::json::array(state.open.begin(), state.open.end())},
                            {"problems", boost::json::array(state.problems.begin(), state.problems.end())}});
  }
  return list;
}

}  // namespace

Result<int> run_doctor(const server::Setup& setup, bool json) {
  // First, since the runtime confines this process, which then cannot read the clients' files.
  const std::vector<setup::ClientState> clients = setup::inspect_all(setup.workspace);
  const auto runtime = TRY(server::Runtime::create(setup, {.confined = true}));
  const tools::EnvironmentReport report = tools::environment_report(runtime->engines());
  if (json) {
    boost::json::object fields = tools::structured_content(tools::Outcome<>(report));
    fields["clients"] = clients_json(clients);
    TRY(print_json(fields));
  } else {
    std::string text =
        verdict_on(report.tier) + "\n" + join(report.to_text(), "\n") + "\n" + describe_clients(clients);
    if (!report.warnings.empty()) text += "problems:\n";
    for (const std::string& problem : report.warnings) text += fmt::format("  - {}\n", visible(problem));
    TRY(write_all(STDOUT_FILENO, text));
  }
  return report.tier ? 0 : 1;
}

}  // namespace cordon::cli
