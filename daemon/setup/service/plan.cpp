#include "setup/service/plan.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include <boost/json/serialize.hpp>
#include <boost/json/value_from.hpp>

#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/cell/toolchain_table.h"
#include "protocol/http_approach.h"
#include "protocol/sockets.h"
#include "settings/table.h"
#include "setup/service/installed.h"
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
Result<> check_not_writable_by_commands(const Request& request, const Installation& installation) {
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

using cell::Variables;

/// The plan decides these itself.
constexpr auto decided_settings =
    std::to_array<std::string_view>({"workspace", "host", "port", "stdio", "auth-token"});

/// The daemon reads these, and commands do not inherit them.
constexpr auto daemon_variables = std::to_array<std::string_view>(
    {"http_proxy", "https_proxy", "all_proxy", "no_proxy", "xdg_data_home", "git_config_global"});

std::string variable_suffix(std::string_view setting) {
  std::string name = to_upper(setting);
  std::ranges::replace(name, '-', '_');
  return name;
}

/// Makes a relative path absolute, since the service starts in another folder.
std::string absolute_if_path(const settings::Setting& setting, std::string_view value,
                             const std::string& current) {
  return setting.takes_path() && !value.starts_with('/') ? join_path(current, value) : std::string(value);
}

void carry_toolchain_variables(const Request& request, const Variables& host, Variables& variables) {
  variables = cell::inherited_variables(host, request.settings.environment);
  // The daemon needs these to find toolchains, even where commands do not inherit them.
  std::vector<std::string_view> names = split(cell::installation_variables, ' ');
  names.emplace_back("PATH");
  for (const cell::Toolchain& toolchain : cell::toolchain_table) names.push_back(toolchain.variable);
  names.insert(names.end(), request.settings.environment.pass.begin(),
               request.settings.environment.pass.end());
  for (const auto& [name, value] : host) {
    if (std::ranges::count(names, name) > 0 || std::ranges::count(daemon_variables, to_lower(name)) > 0)
      variables[name] = value;
  }
  const workspace::UserFolders& user = request.workspace.user();
  cell::overlay(variables, {{"HOME", user.home},
                            {"XDG_CONFIG_HOME", user.config},
                            {"XDG_STATE_HOME", user.state},
                            {"XDG_CACHE_HOME", user.cache}});
}

void carry_setting_variables(const settings::Setting& setting, const Variables& host,
                             const std::string& current, Variables& variables) {
  for (const std::string& name : setting.variables()) {
    const auto found = host.find(name);
    if (found == host.end() || found->second.empty()) continue;
    if (setting.shape != settings::Shape::path_list) {
      variables[found->first] = absolute_if_path(setting, found->second, current);
      continue;
    }
    std::vector<std::string> paths;
    for (const std::string_view path : split(found->second, ':')) {
      if (!trim(path).empty()) paths.push_back(absolute_if_path(setting, trim(path), current));
    }
    variables[found->first] = join(paths, ":");
  }
}

void carry_flag(const settings::Setting& setting, const std::string& value, Plan& plan) {
  std::vector<std::string>& words = plan.installation.flags;
  const std::string flag = fmt::format("--{}", setting.name);
  const std::string suffix = variable_suffix(setting.name);
  if (setting.shape == settings::Shape::toggle) {
    words.push_back(value == "true" ? flag : flag + "=false");
  } else if (const size_t equals = value.find('='); setting.name == "env" && equals != std::string::npos) {
    // Only the name stays on the command line, which every user of the machine can read.
    words.insert(words.end(), {flag, value.substr(0, equals)});
  } else if (setting.shape == settings::Shape::single && !setting.takes_path() &&
             cell::looks_secret("", value)) {
    // Judged by the value alone. A name such as auth-mode looks secret too, but that setting must stay a
    // flag, which wins over variables.
    plan.variables["CORDON_" + suffix] = value;
  } else {
    words.insert(words.end(), {flag, value});
  }
}

/// Whether the variable could make the daemon itself load code that a command wrote.
bool loads_writable_code(const std::string& name, std::string_view value,
                         const std::vector<std::string>& writable) {
  if (!name.starts_with("LD_") && !name.starts_with("OPENSSL_") && name != "GCONV_PATH") return false;
  return std::ranges::any_of(split(value, ':'), [&](std::string_view entry) {
    return !entry.starts_with('/') || entry.find_first_of(" ;$") != std::string_view::npos ||
           workspace::is_within_any(normalize_path(entry), writable) ||
           workspace::can_be_changed(std::string(entry), writable);
  });
}

/// The variables that commands get, and that are not in the daemon's own environment.
void carry_command_variables(const Request& request, const Variables& host, Plan& plan) {
  const settings::EnvironmentRules& rules = request.settings.environment;
  Variables for_commands = rules.set;
  for (const auto& [name, value] : host) {
    if (loads_writable_code(name, value, plan.installation.writable) && plan.variables.erase(name) > 0)
      for_commands.emplace(name, value);
  }
  if (for_commands != rules.set || (request.flags.contains("env") && !rules.set.empty()))
    plan.variables["CORDON_SHELL_ENV_SET"] = boost::json::serialize(boost::json::value_from(for_commands));
}

/// Gives the plan the flags and the variables that make the service behave as `cordon serve` would in this
/// shell. Whatever may be secret goes among the variables.
Result<> carry_surroundings(const Request& request, Plan& plan) {
  const Variables host = cell::host_variables();
  const std::string current = TRY(real_path("."));
  carry_toolchain_variables(request, host, plan.variables);
  for (const settings::Setting& setting : settings::settings_table()) {
    if (std::ranges::count(decided_settings, setting.name) == 0)
      carry_setting_variables(setting, host, current, plan.variables);
  }
  for (const settings::Setting& setting : settings::settings_table()) {
    const auto given = request.flags.find(setting.name);
    if (given == request.flags.end() || std::ranges::count(decided_settings, setting.name) > 0) continue;
    for (const std::string& value : given->second)
      carry_flag(setting, absolute_if_path(setting, value, current), plan);
  }

  carry_command_variables(request, host, plan);

  const settings::EnvironmentRules& rules = request.settings.environment;
  for (const std::string& name : rules.pass) {
    if (!host.contains(name) && !rules.set.contains(name))
      plan.warnings.push_back(fmt::format("--env {} names a variable that this shell does not have.", name));
  }
  // Drops names that the file cannot hold, such as those of the functions that bash exports.
  std::erase_if(plan.variables,
                [](const auto& variable) { return !fits_environment_file(variable.first, ""); });
  for (const auto& [name, value] : plan.variables) {
    if (!fits_environment_file(name, value))
      return fail(Code::invalid_argument, "systemd passes on only UTF-8 text, which the value of {} is not.",
                  name);
  }
  return {};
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
  TRY(check_not_writable_by_commands(request, installation));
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
