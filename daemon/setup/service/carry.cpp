#include "setup/service/carry.h"

#include <algorithm>
#include <array>

#include <boost/json/serialize.hpp>
#include <boost/json/value_from.hpp>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/cell/toolchain_table.h"
#include "settings/table.h"
#include "workspace/root/host_path.h"

namespace cordon::service {
namespace {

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

/// The service starts in another folder.
std::string anchored(const settings::Setting& setting, std::string_view value, const std::string& current) {
  return setting.takes_path() && !value.starts_with('/') ? join_path(current, value) : std::string(value);
}

void carry_toolchain_variables(const Request& request, const Variables& host, Variables& variables) {
  variables = cell::inherited_variables(host, request.settings.environment);
  // These find the toolchains, whatever commands inherit.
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
      variables[found->first] = anchored(setting, found->second, current);
      continue;
    }
    std::vector<std::string> paths;
    for (const std::string_view path : split(found->second, ':')) {
      if (!trim(path).empty()) paths.push_back(anchored(setting, trim(path), current));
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
    // Only the value can tell: names such as auth-mode look secret, and a variable ranks below a flag.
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

}  // namespace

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
      carry_flag(setting, anchored(setting, value, current), plan);
  }

  carry_command_variables(request, host, plan);

  const settings::EnvironmentRules& rules = request.settings.environment;
  for (const std::string& name : rules.pass) {
    if (!host.contains(name) && !rules.set.contains(name))
      plan.warnings.push_back(fmt::format("--env {} names a variable that this shell does not have.", name));
  }
  // Such as the functions that bash exports.
  std::erase_if(plan.variables,
                [](const auto& variable) { return !fits_environment_file(variable.first, ""); });
  for (const auto& [name, value] : plan.variables) {
    if (!fits_environment_file(name, value))
      return fail(Code::invalid_argument, "systemd passes on only UTF-8 text, which the value of {} is not.",
                  name);
  }
  return {};
}

}  // namespace cordon::service
