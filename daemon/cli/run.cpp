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

Result<int> run_in_sandbox(const server::Setup& setup, const RunCommand& command) {
  const auto runtime = TRY(server::Runtime::create(setup, {}));
  tools::Engines& engines = runtime->engines();

  permissions::Command request{.cmd = "exec --"};
  for (const std::string& word : command.words) request.cmd += " " + policy::shell_quote(word);
  request.title = request.cmd.substr(request.cmd.find("--") + 3);
  request.caller = history::user_caller;
  const std::string here = real_path(".").value_or("");
  if (is_within(here, setup.workspace.path())) request.workdir = relative_to(here, setup.workspace.path());

  const sandbox::Streams streams = streams_like_ours();
  if (streams.terminal == sandbox::Terminal::interactive) {
    // A person sits at this terminal, so their pager and editor are welcome.
    for (const char* name : {"TERM", "COLORTERM", "EDITOR", "VISUAL", "PAGER"}) {
      if (const char* value = std::getenv(name)) request.env[name] = value;
    }
    request.env["GIT_PAGER"] = request.env.try_emplace("PAGER", "less").first->second;
  }
  policy::Permissions extra;
  for (const std::string& name : command.permissions) extra.insert(policy::parse_permission(name).value());
  if (extra.contains(policy::Permission::filesystem_escape))
    return fail(Code::invalid_argument,
                "filesystem_escape needs a path. Give --allow-read or --allow-write instead.");

  const permissions::ApprovedCommand approved = engines.gate.authorize_operator(std::move(request), extra);
  const auto start = [&] {
    engines.confinement.warm_up();
    return engines.launcher.start(approved, streams);
  };
  return relay_until_exit(start, streams);
}

}  // namespace cordon::cli
