#include "cli/run.h"

#include <cstdlib>

#include "base/io.h"
#include "base/path.h"
#include "cli/relay.h"
#include "commands/cell/confinement.h"
#include "commands/cell/launcher.h"
#include "history/history.h"
#include "permissions/gate.h"
#include "policy/fields.h"
#include "server/runtime.h"

namespace cordon::cli {

permissions::Command command_of_user(const server::Setup& setup, const std::vector<std::string>& words,
                                     const sandbox::Streams& streams) {
  permissions::Command request{.cmd = "exec --"};
  for (const std::string& word : words) request.cmd += " " + policy::shell_quote(word);
  request.title = request.cmd.substr(request.cmd.find("--") + 3);
  request.caller = history::user_caller;
  const std::string here = real_path(".").value_or("");
  if (is_within(here, setup.workspace.path())) request.workdir = relative_to(here, setup.workspace.path());

  if (streams.terminal == sandbox::Terminal::interactive) {
    // A person sits at this terminal, so their pager and editor are welcome.
    for (const char* name : {"TERM", "COLORTERM", "EDITOR", "VISUAL", "PAGER"}) {
      if (const char* value = std::getenv(name)) request.env[name] = value;
    }
    request.env["GIT_PAGER"] = request.env.try_emplace("PAGER", "less").first->second;
  }
  return request;
}

Result<policy::Permissions> extra_permissions(const std::vector<std::string>& names) {
  policy::Permissions extra;
  for (const std::string& name : names) extra.insert(policy::parse_permission(name).value());
  if (extra.contains(policy::Permission::filesystem_escape))
    return fail(Code::invalid_argument,
                "filesystem_escape needs a path. Give --allow-read or --allow-write instead.");
  return extra;
}

Result<int> run_in_sandbox(const server::Setup& setup, const RunCommand& command) {
  const auto runtime = TRY(server::Runtime::create(setup, {}));
  tools::Engines& engines = runtime->engines();
  const sandbox::Streams streams = streams_like_ours();
  const policy::Permissions extra = TRY(extra_permissions(command.permissions));
  const permissions::ApprovedCommand approved =
      engines.gate.authorize_operator(command_of_user(setup, command.words, streams), extra);
  const auto start = [&] {
    engines.confinement.warm_up();
    return engines.launcher.start(approved, streams);
  };
  return relay_until_exit(start, streams);
}

}  // namespace cordon::cli
