#include "server/serve.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/crypto.h"
#include "base/file_lock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "commands/cell/broker.h"
#include "commands/cell/confinement.h"
#include "commands/running/commands.h"
#include "delegate/engine.h"
#include "protocol/serve.h"
#include "server/monitor.h"
#include "server/oauth/server.h"
#include "server/roots_service.h"
#include "server/session.h"
#include "server/supervisor.h"
#include "server/tokens/named_tokens.h"
#include "settings/load.h"
#include "settings/user.h"

namespace cordon::server {
namespace {

/// Lets the confined daemon notify its service manager. The rule is for the socket's folder, since a manager
/// that restarts makes the socket anew.
std::vector<sandbox::PathRule> rules_for_supervisor() {
  const char* socket = std::getenv("NOTIFY_SOCKET");
  if (socket == nullptr) return {};
  return {{sandbox::PathRule::Access::send, std::string(*socket == '@' ? "@" : parent_path(socket))}};
}

/// Makes a password for this run, and shows it to the operator. Where others could read stderr, as in the
/// journal, in a collector of JSON logs or in a file that commands see, the password goes to a private file
/// instead.
Result<std::string> make_password(const Session& session) {
  std::string password = random_hex(12);
  const std::string log_file = real_path("/proc/self/fd/2").value_or("");
  const auto shows_log = [&](const std::string& top) {
    return top != "/dev" && top != "/" && is_within(log_file, top);
  };
  if (log::journal_prefix(log::Level::info).empty() && log::current_format() == log::Format::text &&
      std::ranges::none_of(session.engines().confinement.visible_paths(), shows_log)) {
    TRY(write_all(STDERR_FILENO,
                  fmt::format("cordon: the OAuth password for this run is {}\n"
                              "cordon: to keep one across restarts, use --oauth-password-file\n",
                              password)));
    return password;
  }
  const std::string path = session.setup().workspace.state_folder() + "/oauth-password";
  const Fd file = TRY(open_lock_file(path));
  if (::ftruncate(file.get(), 0) != 0) return fail_errno("cannot write {}", path);
  TRY(write_all(file.get(), password + "\n"));
  log::warning(
      "the OAuth password for this run is in {}. To keep one across restarts, use --oauth-password-file",
      path);
  return password;
}

/// Adds the OAuth server to the authorities, if that is the auth mode.
Result<> add_oauth(const Session& session, protocol::HttpOptions& http) {
  const Setup& setup = session.setup();
  if (setup.settings.auth_mode != settings::AuthMode::oauth) {
    if (!setup.settings.oauth.password.empty())
      log::warning("an OAuth password is set, but OAuth is off. Add --oauth-mode");
    return {};
  }
  oauth::Options options = TRY(oauth::read_options(setup.settings, setup.workspace));
  if (options.password.empty()) options.password = TRY(make_password(session));
  http.authorities.push_back(oauth::make_server(std::move(options)));
  return {};
}

/// Adds the workspace's named tokens to the authorities, unless the auth mode is `none`.
Result<> add_named_tokens(const Setup& setup, protocol::HttpOptions& http) {
  using settings::AuthMode;
  const AuthMode mode = setup.settings.auth_mode;
  const bool has_others = !http.auth_token.empty() || !http.authorities.empty();
  tokens::Store store(setup.workspace.state_folder());
  if (mode == AuthMode::none) {
    if (has_others) {
      return fail(Code::invalid_argument,
                  "The auth mode is none, yet a token or OAuth is configured. Remove one or the other.");
    }
    if (store.has_been_used()) log::warning("the auth mode is none, so this workspace's tokens are ignored");
    return {};
  }

  const std::vector<tokens::Token> all = TRY(store.list());
  const auto named =
      std::make_shared<tokens::NamedTokens>(setup.workspace.state_folder(), mode != AuthMode::automatic);
  http.authorities.push_back(named);
  if (has_others || !named->is_in_force()) return {};
  if (std::ranges::count(all, tokens::Status::active, &tokens::Token::status) > 0) {
    log::info("clients need one of the tokens in `cordon token list`");
  } else {
    log::warning(
        "clients need a token and none is active, so all are refused. "
        "Make one with `cordon token create NAME`, or serve only yourself with --auth-mode none");
  }
  return {};
}

/// Gives the HTTP server the service manager's socket, its heartbeat and the idle exit. `supervisor` and
/// `session` must outlive the server.
void add_supervision(const Supervisor& supervisor, const Session& session, protocol::HttpOptions& http) {
  if (supervisor.listener() >= 0) http.listener = supervisor.listener();
  if (const auto period = supervisor.heartbeat_period(); period.count() > 0)
    http.heartbeat = protocol::Heartbeat{period, [&supervisor] { supervisor.still_alive(); }};
  if (const std::chrono::seconds after(session.setup().settings.idle_exit_seconds); after.count() > 0) {
    const tools::Engines& engines = session.engines();
    http.idle_exit = protocol::IdleExit{
        after, [&engines] { return engines.commands.live_count() > 0 || engines.tasks.is_busy(); }};
  }
}

}  // namespace

Result<> serve(const settings::Values& flags) {
  const std::vector<sandbox::PathRule> path_rules = rules_for_supervisor();
  const auto supervisor = TRY(Supervisor::from_environment());
  const workspace::UserFolders caller = TRY(settings::find_user_folders());
  const settings::Settings early = TRY(settings::load_settings(flags, caller));
  log::set_level(early.log_level);
  log::set_format(early.log_format);
  log::never_wait();
  for (const std::string& warning : early.warnings) log::warning("{}", warning);
  if (early.stdio && !early.workspace_named) {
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
  http.spool_folder = cell::spool_folder(session->setup().workspace);
  http.named_services = session->services();
  SessionMonitor monitor(session->engines(), session->metrics());
  http.monitor = &monitor;
  http.metrics_token = settings.metrics_token;
  http.drain_time = std::chrono::seconds(settings.drain_timeout_seconds);
  http.on_listening = [&](const std::string& url) {
    const std::string status = fmt::format("serving {} in {} mode at {}", session->setup().workspace.path(),
                                           policy::name_of(settings.mode), url);
    session->control().set_url(url);
    log::write(log::Level::info, status);
    supervisor.ready(status);
  };
  TRY(add_oauth(*session, http));
  TRY(add_named_tokens(session->setup(), http));
  add_supervision(supervisor, *session, http);
  TRY(protocol::serve_http(session->service(), http));
  supervisor.stopping();
  return {};
}

}  // namespace cordon::server
