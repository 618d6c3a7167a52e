#include "server/serve.h"

#include "base/log.h"
#include "confinement/confinement.h"
#include "patch/engine.h"
#include "protocol/serve.h"
#include "server/runtime.h"
#include "server/tool_service.h"
#include "tools/catalog.h"

namespace cordon::server {

Result<> serve(const Setup& setup) {
  const config::Settings& settings = setup.settings;
  const auto runtime = TRY(Runtime::create(setup));
  tools::Engines& engines = runtime->engines();
  if (!setup.workspace.git_problem().empty()) log::warning("{}", setup.workspace.git_problem());
  if (const auto recovered = engines.patches.recover(); !recovered)
    log::warning("{}", recovered.error().message);

  ToolService service(engines, tools::coding_catalog());
  // The first answer need not wait for the sandbox, and the first command seldom has to.
  service.run_on_worker([&engines] {
    const auto ready = engines.confinement.prepare();
    if (!ready) log::warning("commands will be refused. {}", ready.error().message);
  });

  if (settings.stdio) return protocol::serve_stdio(service);
  protocol::HttpOptions http{.host = settings.host,
                             .port = settings.port,
                             .auth_token = settings.auth_token,
                             .allowed_origins = settings.allowed_origins};
  http.on_listening = [&](const std::string& url) {
    log::info("serving {} in {} mode at {}", setup.workspace.path(), policy::name_of(settings.mode), url);
  };
  return protocol::serve_http(service, http);
}

}  // namespace cordon::server
