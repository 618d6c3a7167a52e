#include "setup/service/plan.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/io.h"
#include "base/text.h"
#include "protocol/http_approach.h"
#include "protocol/sockets.h"
#include "setup/service/carry.h"
#include "setup/service/registry.h"
#include "workspace/root/host_path.h"

namespace cordon::service {
namespace {

/// Above the ports that development servers like, and below those that the kernel hands out.
constexpr int first_port = 20000;
constexpr int port_count = 10000;

std::vector<std::string> writable_folders(const workspace::Workspace& workspace,
                                          const settings::Settings& settings) {
  std::vector<std::string> folders{workspace.path(), workspace.cache_folder()};
  if (const auto git = workspace.git()) folders.push_back(git->common_dir);
  for (const std::string& path : settings.allow_write) folders.push_back(real_path(path).value_or(path));
  // The landlock tier has no /dev/shm of its own.
  folders.emplace_back("/dev/shm");
  return folders;
}

/// The service runs unconfined and starts unasked, so whoever can change what it runs is out of the sandbox.
Result<> check_out_of_reach(const Request& request, const Installation& installation) {
  const std::string& program = installation.program;
  const std::vector<std::string>& writable = installation.writable;
  for (const std::string& path : {program, real_path(request.helper_folder).value_or(program)}) {
    if (!workspace::is_within_any(path, writable)) continue;
    return fail(
        Code::invalid_argument,
        "The agent's commands can write {}, and the service would run it outside the sandbox. Install "
        "Cordon elsewhere, such as with `cmake --install build --prefix ~/.local`, and run that copy.",
        path);
  }
  const std::string units = unit_folder(request.workspace.user());
  if (workspace::is_within_any(units, writable) || workspace::can_be_changed(units, writable)) {
    return fail(Code::invalid_argument, "The agent's commands can write {}, and so could change the service.",
                units);
  }
  return {};
}

void warn_of_program(const std::string& program, std::span<const Installation> installed, Plan& plan) {
  if (workspace::is_within_any(program, {"/tmp", "/var/tmp", "/run"}))
    plan.warnings.push_back(fmt::format("The service runs {}, which is in a temporary folder.", program));
  for (const Installation& other : installed) {
    if (other.workspace == plan.installation.workspace || !workspace::is_within_any(program, other.writable))
      continue;
    plan.warnings.push_back(
        fmt::format("The service runs {}, which the agent of {} can write. Install Cordon elsewhere.",
                    program, other.workspace));
  }
}

/// Keeps the port that the workspace has. A new one follows from its path, so it is the same after a
/// reinstall.
Result<uint16_t> choose_port(const Request& request, const std::string& host,
                             std::span<const Installation> installed) {
  const std::string& workspace = request.workspace.path();
  const auto own = std::ranges::find(installed, workspace, &Installation::workspace);
  const auto check_free = [&](uint16_t port) -> Result<uint16_t> {
    if (own != installed.end() && own->port == port) return port;
    if (const auto other = std::ranges::find(installed, port, &Installation::port); other != installed.end())
      return fail(Code::invalid_argument, "The service of {} has port {}. Choose another --port.",
                  other->workspace, port);
    const protocol::SocketAddress address = TRY(protocol::resolve_address(host, port));
    TRY(protocol::listen_on(address));
    return port;
  };
  const uint16_t wanted = request.settings.port;
  const bool is_chosen = request.flags.contains("port") || wanted != settings::Settings().port;
  if (is_chosen && wanted != 0) return check_free(wanted);
  if (!is_chosen && own != installed.end()) return own->port;

  const int start = parse_integer<int>(sha256_hex(workspace).substr(0, 6), 16).value_or(0);
  Result<uint16_t> port;
  for (int step = 0; step < port_count; ++step) {
    port = check_free(static_cast<uint16_t>(first_port + ((start + step) % port_count)));
    if (port || (port.error().system_error != 0 && port.error().system_error != EADDRINUSE)) break;
  }
  return port;
}

mode_t current_umask() {
  const mode_t mask = ::umask(022);
  ::umask(mask);
  return mask;
}

Result<std::string> endpoint_url(const settings::Settings& settings, const Installation& installation) {
  if (!settings.server_url.empty()) return TRY(protocol::base_url_of(settings.server_url)) + "/mcp";
  std::string host = installation.host;
  if (host == "0.0.0.0") host = "127.0.0.1";
  if (host == "[::]") host = "[::1]";
  return fmt::format("{}://{}:{}/mcp", settings.tls_cert.empty() ? "http" : "https", host, installation.port);
}

}  // namespace

Result<Plan> make_plan(const Request& request, std::span<const Installation> installed) {
  if (request.settings.stdio)
    return fail(Code::invalid_argument, "A service speaks HTTP. Leave out --stdio, and the stdio setting.");
  if (request.flags.contains("auth-token")) {
    return fail(
        Code::invalid_argument,
        "--auth-token would put a token in the service's command line. Leave it out, since installing "
        "makes one, or use --auth-token-file.");
  }
  if (request.settings.auth_mode == settings::AuthMode::none)
    return fail(Code::invalid_argument, "A service always asks for a token. Leave out --auth-mode none.");
  Plan plan;
  Installation& installation = plan.installation;
  installation.workspace = request.workspace.path();
  installation.state_folder = request.workspace.state_folder();
  installation.environment_file = fmt::format("{}/cordon/services/{}.env", request.workspace.user().config,
                                              base_name(installation.state_folder));
  installation.umask = current_umask();
  installation.program = TRY(real_path("/proc/self/exe"));
  installation.writable = writable_folders(request.workspace, request.settings);
  TRY(check_out_of_reach(request, installation));
  warn_of_program(installation.program, installed, plan);

  const protocol::SocketAddress address = TRY(protocol::resolve_address(request.settings.host, 0));
  if (!address.is_loopback() && request.settings.tls_cert.empty()) {
    plan.warnings.push_back(fmt::format(
        "At {} the token crosses the network in the clear. Add --tls-cert and --tls-key.", address.host()));
  }
  installation.host = address.host();
  installation.port = TRY(choose_port(request, installation.host, installed));
  installation.url = TRY(endpoint_url(request.settings, installation));
  if (request.settings.server_url.empty() && !request.settings.tls_cert.empty()) {
    plan.warnings.emplace_back(
        "Clients must use a name that the certificate has. Give it in --server-url to have it in the URL.");
  }
  TRY(carry_surroundings(request, plan));
  // The token is made last, and the service must ask for one before then.
  if (request.settings.auth_mode == settings::AuthMode::automatic)
    installation.flags.insert(installation.flags.end(), {"--auth-mode", "bearer"});
  return plan;
}

}  // namespace cordon::service
