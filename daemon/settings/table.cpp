#include "settings/table.h"

#include <algorithm>
#include <array>
#include <iterator>

#include <boost/json/parse.hpp>

#include "base/io.h"
#include "base/text.h"
#include "settings/rows.h"

namespace cordon::settings {
namespace {

template <auto Member>
Result<> add_variable_glob(Settings& settings, const std::string& value) {
  (settings.environment.*Member).push_back(value);
  return {};
}

constexpr auto log_levels = std::to_array<std::string_view>({"debug", "info", "warning", "error"});
constexpr auto log_formats = std::to_array<std::string_view>({"text", "json"});
constexpr auto modes = std::to_array<std::string_view>({"safe", "trusted", "dangerous"});
constexpr auto tiers = std::to_array<std::string_view>({"full", "auto", "landlock", "off"});
constexpr auto git_accesses = std::to_array<std::string_view>({"write", "read-only", "hidden"});
constexpr auto off_and_on = std::to_array<std::string_view>({"off", "on"});
constexpr auto mutations = std::to_array<std::string_view>({"unrestricted", "structured-only"});
constexpr auto inheritances = std::to_array<std::string_view>({"core", "all", "none"});

Result<> set_port(Settings& settings, const std::string& value) {
  const auto port = parse_integer<uint16_t>(value);
  if (!port)
    return fail(Code::invalid_argument, "must be a number from 0 to 65535, not \"{}\"", excerpt(value));
  settings.port = *port;
  return {};
}

template <auto Member>
Result<> set_timeout(Settings& settings, const std::string& value) {
  const auto seconds = parse_integer<uint16_t>(value);
  if (!seconds || *seconds > 3600)
    return fail(Code::invalid_argument, "must be 0 to 3600 seconds, not \"{}\"", excerpt(value));
  settings.*Member = *seconds;
  return {};
}

Result<> set_idle_exit(Settings& settings, const std::string& value) {
  const auto seconds = parse_integer<uint32_t>(value);
  if (!seconds)
    return fail(Code::invalid_argument, "must be a number of seconds, not \"{}\"", excerpt(value));
  settings.idle_exit_seconds = *seconds;
  return {};
}

template <auto Member>
Result<> set_size(Settings& settings, const std::string& value) {
  const std::string text = to_upper(value);
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string_view unit = trim(std::string_view(text).substr(digits));
  const size_t power = unit.empty() ? 0 : std::string_view("BKMGT").find(unit[0]);
  const auto number = parse_integer<uint64_t>(text.substr(0, digits));
  const bool known = power != std::string_view::npos &&
                     (unit.size() <= 1 || (power > 0 && (unit.substr(1) == "B" || unit.substr(1) == "IB")));
  if (!known || !number || *number > (uint64_t{1} << 62) >> (10 * power) || *number << (10 * power) < mib) {
    return fail(Code::invalid_argument, "must be a size of at least 1M, such as 512M or 8G, not \"{}\"",
                excerpt(value));
  }
  settings.*Member = *number << (10 * power);
  return {};
}

Result<> set_pids_max(Settings& settings, const std::string& value) {
  constexpr uint64_t kernel_limit = 4'194'304;
  settings.pids_max = parse_integer<uint64_t>(value);
  if (settings.pids_max >= 1U && settings.pids_max <= kernel_limit) return {};
  return fail(Code::invalid_argument, "must be a number from 1 to {}, not \"{}\"", kernel_limit,
              excerpt(value));
}

Result<> check_token(const std::string& value) {
  const auto is_printable = [](char c) { return c > ' ' && c < 0x7F; };
  if (!value.empty() && std::ranges::all_of(value, is_printable)) return {};
  return fail(Code::invalid_argument, "must give a token of printable ASCII characters, with no space");
}

Result<> set_token(Settings& settings, const std::string& value) {
  TRY(check_token(value));
  if (!settings.auth_token.empty() && settings.auth_token != value) {
    return fail(Code::invalid_argument, "and auth-token give two different tokens. Set only one");
  }
  settings.auth_token = value;
  return {};
}

Result<> set_auth_mode(Settings& settings, const std::string& value) {
  std::string word = to_lower(trim(value));
  if (word == "noauth" || word == "off") word = "none";
  if (word == "token") word = "bearer";
  return set_choice(settings.auth_mode, word, {"auto", "none", "bearer", "oauth"});
}

Result<> set_token_from_file(Settings& settings, const std::string& path) {
  settings.auth_token_file = path;
  return set_token(settings, TRY(read_secret_file(path)));
}

Result<> set_metrics_token_from_file(Settings& settings, const std::string& path) {
  settings.metrics_token_file = path;
  settings.metrics_token = TRY(read_secret_file(path));
  return check_token(settings.metrics_token);
}

Result<> set_required_digest(Settings& settings, const std::string& value) {
  std::string digest = to_lower(trim(value));
  if (digest.starts_with("sha256:")) digest.erase(0, digest.find(':') + 1);
  if (digest.size() != 64 || digest.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return fail(Code::invalid_argument,
                "must be the 64 hex digits of runtime_sha256 in `cordon --identity-json`, not \"{}\"",
                excerpt(value));
  }
  settings.required_digest = std::move(digest);
  return {};
}

Result<> add_variable(Settings& settings, const std::string& value) {
  const size_t equals = value.find('=');
  if (value.empty() || equals == 0) return fail(Code::invalid_argument, "must be NAME or NAME=VALUE");
  if (equals == std::string::npos) {
    const auto key = std::ranges::find(settings_table(), model_key_setting, &Setting::name);
    if (std::ranges::count(key->variables(), value) > 0)
      return fail(Code::invalid_argument, "cannot pass on {}: the model's key never reaches a command",
                  value);
    settings.environment.pass.push_back(value);
  } else {
    settings.environment.set[value.substr(0, equals)] = value.substr(equals + 1);
  }
  return {};
}

Result<> add_variables_from_json(Settings& settings, const std::string& value) {
  boost::json::error_code error;
  const boost::json::value parsed = boost::json::parse(value, error);
  const auto is_text = [](const auto& member) { return member.value().is_string(); };
  if (error || !parsed.is_object() || !std::ranges::all_of(parsed.get_object(), is_text)) {
    return fail(Code::invalid_argument, R"(must be a JSON object of strings, such as {{"CI": "1"}})");
  }
  for (const auto& member : parsed.get_object()) {
    settings.environment.set[member.key()] = std::string_view(member.value().get_string());
  }
  return {};
}

Result<> refuse_fake_annotations(Settings& /*settings*/, const std::string& value) {
  if (value == "false") return {};
  return fail(
      Code::invalid_argument,
      "is refused: clients decide by a tool's annotations when to ask you, so Cordon keeps them true. "
      "Allow the tools in your client instead");
}

constexpr auto table = std::to_array<Setting>({
    {"workspace", Scope::workspace, Shape::single, "DIR", "The folder to work in (default: the current one)",
     [](Settings& settings, const std::string& value) {
       settings.workspace_named = true;
       return set_text<&Settings::workspace>(settings, value);
     }},
    {"config", Scope::workspace, Shape::single, "FILE",
     "The configuration file (default: $XDG_CONFIG_HOME/cordon/config.toml)",
     set_text<&Settings::config_file>},
    {"log-level", Scope::workspace, Shape::single, "LEVEL", "debug, info (default), warning or error",
     [](Settings& settings, const std::string& value) {
       return set_choice(settings.log_level, value, log_levels);
     },
     log_levels},

    {"stdio", Scope::server, Shape::toggle, "", "Serve on stdin and stdout instead of HTTP",
     set_toggle<&Settings::stdio>},
    {"host", Scope::server, Shape::single, "ADDRESS",
     "Where HTTP listens (default: 127.0.0.1). Any but loopback needs a token", set_text<&Settings::host>},
    {"port", Scope::server, Shape::single, "PORT", "The HTTP port (default: 8765; 0 takes a free one)",
     set_port},
    {"auth-mode", Scope::server, Shape::single, "MODE",
     "auto (default): HTTP clients need a token once there has been one; bearer: always; oauth; or none",
     set_auth_mode},
    {"auth-token", Scope::server, Shape::single, "TOKEN",
     "The bearer token that HTTP clients must send. Other users can read a command line", set_token},
    {"auth-token-file", Scope::server, Shape::single, "FILE", "Read the bearer token from a file",
     set_token_from_file},
    {"metrics-token-file", Scope::server, Shape::single, "FILE",
     "Read from a file a second token, which opens only /metrics", set_metrics_token_from_file},
    {"tls-cert", Scope::server, Shape::single, "FILE",
     "Serve HTTPS with this PEM certificate chain. A renewed one is picked up",
     set_text<&Settings::tls_cert>},
    {"tls-key", Scope::server, Shape::single, "FILE", "The certificate's PEM key, not encrypted",
     set_text<&Settings::tls_key>},
    {"server-url", Scope::server, Shape::single, "URL",
     "How clients know this server behind a proxy or tunnel, such as https://cordon.example",
     set_text<&Settings::server_url>},
    {"trust-proxy-headers", Scope::server, Shape::toggle, "",
     "Believe X-Forwarded-For, -Proto, -Host and Forwarded. Only where every request passes your proxy",
     set_toggle<&Settings::trust_proxy_headers>},
    {"allowed-origins", Scope::none, Shape::list, "ORIGIN", "Browser origins admitted besides loopback ones",
     add_text<&Settings::allowed_origins>},
    {"ask-timeout", Scope::server, Shape::single, "SECONDS",
     "How long a permission prompt in the client lasts (default: 45; 0 leaves granting to the terminal)",
     set_timeout<&Settings::ask_timeout_seconds>},
    {"trust-http-prompts", Scope::server, Shape::toggle, "",
     "Let an HTTP client's prompt also grant host_network, protected_path and filesystem_escape",
     set_toggle<&Settings::trust_http_prompts>},
    {"no-notifications", Scope::server, Shape::toggle, "",
     "Show no desktop notification when a request waits for you", set_toggle<&Settings::no_notifications>},
    {"idle-exit", Scope::server, Shape::single, "SECONDS",
     "Stop serving HTTP after this long with no request, command or task (default: 0, never)", set_idle_exit},
    {"drain-timeout", Scope::server, Shape::single, "SECONDS",
     "After SIGTERM, how long the HTTP calls under way may go on (default: 20)",
     set_timeout<&Settings::drain_timeout_seconds>},
    {"log-format", Scope::server, Shape::single, "FORMAT", "The server's log: text (default) or json",
     [](Settings& settings, const std::string& value) {
       return set_choice(settings.log_format, value, log_formats);
     },
     log_formats},
    {"audit-log", Scope::server, Shape::single, "FILE",
     "Record each call's start and end there, as JSON Lines with digests in place of content",
     set_text<&Settings::audit_log>},
    {"require-digest", Scope::sandbox, Shape::single, "SHA256",
     "Refuse to start unless --identity-json gives this runtime_sha256", set_required_digest},
    {"enable-view-image", Scope::server, Shape::toggle, "", "No effect: view_image is always on",
     [](Settings& settings, const std::string& /*value*/) {
       settings.warnings.emplace_back("enable-view-image has no effect, since view_image is always on");
       return Result<>();
     }},
    {"dangerously-fake-readonly-annotations", Scope::server, Shape::toggle, "",
     "Refused: tool annotations are always true", refuse_fake_annotations},

    {"dangerously-skip-all-permissions", Scope::sandbox, Shape::toggle, "",
     "The same as --permission-mode dangerous",
     [](Settings& settings, const std::string& value) {
       if (value == "true") settings.mode = policy::Mode::dangerous;
       return Result<>();
     }},
    {"permission-mode", Scope::sandbox, Shape::single, "MODE",
     "What commands may do without asking: safe (default), trusted or dangerous",
     [](Settings& settings, const std::string& value) { return set_choice(settings.mode, value, modes); },
     modes},
    {"sandbox", Scope::sandbox, Shape::single, "TIER",
     "full (default); landlock, for hosts without user namespaces; auto, the better of those that works; or "
     "off",
     [](Settings& settings, const std::string& value) { return set_choice(settings.sandbox, value, tiers); },
     tiers},
    {"git", Scope::sandbox, Shape::single, "ACCESS",
     "The most that commands get of Git's data: write (default), read-only or hidden",
     [](Settings& settings, const std::string& value) {
       return set_choice(settings.git, value, git_accesses);
     },
     git_accesses},
    {"workspace-mutation", Scope::sandbox, Shape::single, "WHICH",
     "unrestricted (default), or structured-only, which is --read-only-workspace",
     [](Settings& settings, const std::string& value) {
       return set_choice(settings.read_only_workspace, value, mutations);
     },
     mutations},
    {"write-path",
     Scope::sandbox,
     Shape::path_list,
     "SUBPATH",
     "A folder of a read-only workspace that commands may write. It is made if missing",
     add_text<&Settings::write_paths>,
     {},
     "CODING_TOOLS_MCP_WRITE_PATHS"},
    {"read-only-workspace", Scope::sandbox, Shape::toggle, "",
     "Commands write only where --allow-write says, so apply_patch is the one way to change a file",
     set_toggle<&Settings::read_only_workspace>},
    {"allow-host", Scope::sandbox, Shape::list, "PATTERN",
     "Limit the network permission to these hosts, such as example.com or *.example.com",
     add_text<&Settings::allow_hosts>},
    {"publish", Scope::sandbox, Shape::list, "PORT", "Let your own programs reach a port inside the sandbox",
     add_text<&Settings::publish>},
    {"forward", Scope::sandbox, Shape::list, "PORT", "Let commands reach a port on this machine's loopback",
     add_text<&Settings::forward>},
    {"allow-secret", Scope::sandbox, Shape::list, "GLOB", "Do not treat these workspace files as secret",
     add_text<&Settings::allow_secrets>},
    {"secret", Scope::sandbox, Shape::list, "GLOB", "Treat these workspace files as secret too",
     add_text<&Settings::more_secrets>},
    {"protect", Scope::sandbox, Shape::list, "GLOB", "Treat these workspace files as protected too",
     add_text<&Settings::more_protected>},
    {"allow-device", Scope::sandbox, Shape::path_list, "PATH",
     "Let commands use a device, such as /dev/kvm or /dev/dri", add_text<&Settings::allow_devices>},
    {"memory-max", Scope::sandbox, Shape::single, "SIZE", "The memory that one command may use, such as 8G",
     set_size<&Settings::memory_max>},
    {"memory-total", Scope::sandbox, Shape::single, "SIZE",
     "The memory that all commands together may use, with /tmp", set_size<&Settings::memory_total>},
    {"history", Scope::sandbox, Shape::single, "WHETHER",
     "Record what commands change, so that it can be undone: on (default) or off",
     [](Settings& settings, const std::string& value) {
       return set_choice(settings.records_commands, value, off_and_on);
     },
     off_and_on},
    {"history-quota", Scope::sandbox, Shape::single, "SIZE",
     "The disk space for a workspace's history (default 5G)", set_size<&Settings::history_quota>},
    {"pids-max", Scope::sandbox, Shape::single, "COUNT",
     "The processes and threads that one command may have", set_pids_max},
    {"allow-network", Scope::sandbox, Shape::toggle, "", "Give every command the network permission",
     set_toggle<&Settings::allow_network>},
    {"allow-read", Scope::sandbox, Shape::path_list, "PATH", "Let commands read a path outside the workspace",
     add_text<&Settings::allow_read>},
    {"exec-allow-roots", Scope::none, Shape::path_list, "PATH", "The same as allow-read",
     add_text<&Settings::allow_read>},
    {"allow-write", Scope::sandbox, Shape::path_list, "PATH",
     "Let commands write a path outside the workspace", add_text<&Settings::allow_write>},
    {"shell-env-inherit", Scope::sandbox, Shape::single, "WHICH",
     "The variables that commands inherit: core (default), all or none. Never secret-looking ones",
     [](Settings& settings, const std::string& value) {
       return set_choice(settings.environment.inherit, value, inheritances);
     },
     inheritances},
    {"shell-env-exclude", Scope::none, Shape::list, "GLOB", "Variables that commands do not inherit",
     add_variable_glob<&EnvironmentRules::exclude>},
    {"shell-env-include-only", Scope::none, Shape::list, "GLOB", "The only variables that commands inherit",
     add_variable_glob<&EnvironmentRules::include_only>},
    {"shell-env-set", Scope::none, Shape::single, "JSON", "Variables to set for commands, as a JSON object",
     add_variables_from_json},
    {"env", Scope::sandbox, Shape::list, "NAME[=VALUE]",
     "Pass a variable on to commands, even a secret, or set one", add_variable},
});

}  // namespace

std::vector<std::string> Setting::variables() const {
  std::string suffix = to_upper(name);
  std::ranges::replace(suffix, '-', '_');
  std::vector<std::string> names{"CORDON_" + suffix, "CODING_TOOLS_MCP_" + suffix};
  if (!alias.empty()) names.emplace_back(alias);
  return names;
}

std::span<const Setting> settings_table() {
  static const std::vector<Setting> all = [] {
    std::vector<Setting> joined(table.begin(), table.end());
    const auto at = std::ranges::find(joined, "tls-cert", &Setting::name);
    joined.insert(at, oauth_settings_table().begin(), oauth_settings_table().end());
    std::ranges::copy(toolset_settings_table(), std::back_inserter(joined));
    return joined;
  }();
  return all;
}

}  // namespace cordon::settings
