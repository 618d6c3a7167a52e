// `cordon explain`: which permissions a command line would need.

#include <algorithm>
#include <array>
#include <string>

#include <boost/json/value.hpp>

#include "base/error.h"
#include "base/text.h"
#include "cli/json_output.h"
#include "cli/subcommand.h"
#include "permissions/gate.h"
#include "server/runtime.h"
#include "server/setup.h"

namespace cordon::cli {
namespace {

struct ExplainCommand {
  /// A shell command line.
  std::string line;
  std::string workdir = ".";
  bool json = false;
};

using permissions::Explanation;

struct Wording {
  std::string_view name;
  std::string_view text;
};

/// In the order of Explanation::Source.
constexpr auto source_wordings = std::to_array<Wording>({
    {"mode", "given by the mode or a flag"},
    {"git_line", "given to git alone, since it has only its usual options"},
    {"grant", "given by a grant"},
    {"missing", "needs a grant"},
    {"impossible", "cannot be granted here"},
});

const Wording& wording_of(const Explanation::Item& item) {
  return source_wordings.at(static_cast<size_t>(item.source));
}

Wording verdict_of(const Explanation& explanation) {
  const auto any = [&](Explanation::Source source) {
    return std::ranges::count(explanation.items, source, &Explanation::Item::source) > 0;
  };
  if (any(Explanation::Source::impossible)) return {"refused", "Is refused"};
  if (any(Explanation::Source::missing)) return {"asks", "Asks first"};
  return {"runs", "Runs unasked"};
}

boost::json::object explanation_json(const Explanation& explanation, std::string_view mode) {
  boost::json::array needs;
  for (const Explanation::Item& item : explanation.items) {
    boost::json::object fields{{"permission", policy::name_of(item.need.permission)},
                               {"reason", item.need.reason},
                               {"source", wording_of(item).name}};
    if (!item.need.path.empty()) fields["path"] = item.need.path;
    if (!item.need.host.empty()) fields["host"] = item.need.host;
    needs.push_back(std::move(fields));
  }
  boost::json::object result{{"ok", true},
                             {"verdict", verdict_of(explanation).name},
                             {"permission_mode", mode},
                             {"needs", std::move(needs)}};
  return result;
}

/// `cordon explain`. Reports on stdout. It runs nothing and uses up no grant.
Result<> run_explain(const server::Setup& setup, const ExplainCommand& command) {
  const workspace::Path folder = TRY(setup.workspace.parse_path(command.workdir));
  const std::string workdir = TRY(setup.workspace.open_folder(folder)).resolved;
  const auto runtime = TRY(server::Runtime::create(setup, {}));
  const Explanation explanation =
      TRY(runtime->engines().gate.explain({.cmd = command.line, .workdir = workdir}));
  const std::string_view mode = policy::name_of(setup.settings.mode);
  if (command.json) return print_json(explanation_json(explanation, mode));
  fmt::print("{} in {} mode.\n", verdict_of(explanation).text, mode);
  for (const Explanation::Item& item : explanation.items) {
    fmt::print("  {}: {}\n    {}\n", policy::name_of(item.need.permission), wording_of(item).text,
               visible(item.need.reason));
  }
  fmt::print("This is what the line itself shows. The sandbox decides what its programs can reach.\n");
  return {};
}

}  // namespace

void add_explain_subcommand(CLI::App& app, Invocation& invocation) {
  const auto command = std::make_shared<ExplainCommand>();
  const auto action = [command, &invocation](const server::Setup& setup) -> Result<int> {
    command->json = invocation.json;
    TRY(run_explain(setup, *command));
    return 0;
  };
  CLI::App& explain =
      add_subcommand(app, invocation, "explain", "Say what the policy makes of a command line, and why",
                     "cordon explain 'rm -rf build && curl example.com'", settings::Scope::sandbox, action);
  add_json_flag(explain, invocation);
  explain.add_option("--workdir", command->workdir, "Where in the workspace it would run")->type_name("DIR");
  explain.add_option("CMD", command->line, "The whole line, quoted as one argument")
      ->type_name("")
      ->required();
}

}  // namespace cordon::cli
