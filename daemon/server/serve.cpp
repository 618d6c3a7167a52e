#include "server/serve.h"

#include <cstdlib>

#include "base/log.h"
#include "base/path.h"
#include "protocol/serve.h"
#include "server/access.h"
#include "server/identity.h"
#include "server/roots_service.h"
#include "server/session.h"
#include "server/supervision.h"
#include "settings/load.h"
#include "settings/user.h"

namespace cordon::server {
namespace {

/// By its folder, since a service manager that restarts makes the socket anew.
std::vector<sandbox::PathRule> needs_of_supervision() {
  const char* socket = std::getenv("NOTIFY_SOCKET");
  if (socket == nullptr) return {};
  return {{sandbox::PathRule::Access::send, std::string(*socket == '@' ? "@" : parent_path(socket))}};
}

}  // namespace

Result<> serve(const settings::Values& flags) {
  const std::vector<sandbox::PathRule> path_rules = needs_of_supervision();
  const auto supervisor = TRY(Supervisor::from_environment());
  const workspace::UserFolders caller = TRY(settings::find_user_folders());
  if (const settings::Settings early = TRY(settings::load_settings(flags, caller));
      early.stdio && !early.workspace_named) {
    log::set_level(early.log_level);
    TRY(check_required_digest(early, cell::Programs::open()));
    RootsService service(flags, toolset_for(early.toolset), early.audit_log);
    TRY(protocol::serve_stdio(service));
    return service.outcome();
  }

  Setup setup = TRY(set_up(flags));
  if (supervisor.listener() >= 0) setup.settings.port = supervisor.listener_port();
  const auto session = TRY(Session::start(std::move(setup), path_rules));
  const settings::Settings& settings = session->setup().settings;
  if (settings.stdio) return protocol::serve_stdio(session->service());
  protocol::HttpOptions http{.host = settings.host,
                             .port = settings.port,
                             .auth_token = settings.auth_token,
                             .allowed_origins = settings.allowed_origins,
                             .server_url = settings.server_url,
                             .trust_proxy_headers = settings.trust_proxy_headers,
                             .tls_cert = settings.tls_cert,
                             .tls_key = settings.tls_key};
  http.named_services = session->services();
  http.on_listening = [&](const std::string& url) {
    const std::string status = fmt::format("serving {} in {} mode at {}", session->setup().workspace.path(),
                                           policy::name_of(settings.mode), url);
    log::write(log::Level::info, status);
    supervisor.ready(status);
  };
  TRY(add_oauth(session->setup(), http));
  TRY(add_named_tokens(session->setup(), http));
  add_supervision(supervisor, *session, http);
  TRY(protocol::serve_http(session->service(), http));
  supervisor.stopping();
  return {};
}

}  // namespace cordon::server
