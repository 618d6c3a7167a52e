#include "cli/doctor.h"

#include "base/io.h"
#include "base/text.h"
#include "cli/json_output.h"
#include "server/runtime.h"
#include "setup/clients/inspect.h"
#include "setup/logins/needs.h"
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

std::string describe_logins(const std::vector<logins::NeededLogin>& needed) {
  std::string text = needed.empty() ? "" : "logins:\n";
  for (const logins::NeededLogin& login : needed) {
    text += fmt::format("  {}, for {}: {}\n", login.host, visible(login.reason),
                        login.command.empty() ? "the credential " + login.credential
                                              : fmt::format("none. Add one with `{}`", login.command));
  }
  return text;
}

boost::json::array logins_json(const std::vector<logins::NeededLogin>& needed) {
  boost::json::array list;
  for (const logins::NeededLogin& login : needed) {
    boost::json::object fields{{"host", login.host}, {"reason", to_valid_utf8(login.reason)}};
    fields[login.command.empty() ? "credential" : "command"] = login.credential + login.command;
    list.push_back(std::move(fields));
  }
  return list;
}

}  // namespace

Result<int> run_doctor(const server::Setup& setup, bool json) {
  // First, since the runtime confines this process, which then cannot read the clients' files.
  const std::vector<setup::ClientState> clients = setup::inspect_all(setup.workspace);
  const logins::NeededLogins needed = logins::find_needed_logins(setup.workspace);
  const auto runtime = TRY(server::Runtime::create(setup, {.confined = true}));
  tools::EnvironmentReport report = tools::environment_report(runtime->engines());
  report.warnings.insert(report.warnings.end(), needed.problems.begin(), needed.problems.end());
  if (json) {
    boost::json::object fields = tools::structured_content(tools::Outcome<>(report));
    fields["clients"] = clients_json(clients);
    fields["logins"] = logins_json(needed.logins);
    TRY(print_json(fields));
  } else {
    std::string text = verdict_on(report.tier) + "\n" + join(report.to_text(), "\n") + "\n" +
                       describe_clients(clients) + describe_logins(needed.logins);
    if (!report.warnings.empty()) text += "problems:\n";
    for (const std::string& problem : report.warnings) text += fmt::format("  - {}\n", visible(problem));
    TRY(write_all(STDOUT_FILENO, text));
  }
  return report.tier ? 0 : 1;
}

}  // namespace cordon::cli
