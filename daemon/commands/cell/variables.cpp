#include "commands/cell/variables.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"

namespace cordon::cell {
namespace {

// Globs, separated by spaces.

/// The locale, and what selects and configures a toolchain.
constexpr std::string_view core_names =
    "PATH USER LOGNAME LANG LANGUAGE LC_* TZ "
    "CC CXX FC AR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH "
    "LD_LIBRARY_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH CMAKE_GENERATOR MAKEFLAGS CUDA_HOME CUDA_PATH "
    "PYENV_VERSION VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV PYTHONDONTWRITEBYTECODE PYTHONUNBUFFERED "
    "RUSTUP_TOOLCHAIN RUSTFLAGS RUST_BACKTRACE GOROOT GOFLAGS GOTOOLCHAIN RBENV_VERSION ASDF_*_VERSION "
    "JAVA_HOME MAVEN_HOME M2_HOME GRADLE_HOME ANDROID_HOME ANDROID_SDK_ROOT DOTNET_ROOT "
    "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO "
    "PIP_CERT CARGO_HTTP_CAINFO npm_config_cafile NIX_SSL_CERT_FILE LOCALE_ARCHIVE";

constexpr std::string_view secret_names =
    "*TOKEN *TOKEN_* *TOKENS *SECRET* *PASSWORD* *PASSWD* *PASSPHRASE* *CREDENTIAL* *APIKEY* *KEY *KEY_* "
    "*_KEYS *PRIVATE* *AUTH *AUTH_* *AUTHORIZATION* *COOKIE* *SESSION* *_DSN *_PAT *_PASS *_PWD *WEBHOOK* "
    "*_JWT *BEARER* *CONNECTION_STRING*";

/// These describe the daemon's own surroundings, which a command does not share.
constexpr std::string_view host_only_names =
    "CORDON_* CODING_TOOLS_MCP_* AGENTBRIDGE_* XDG_* DBUS_* DISPLAY WAYLAND_DISPLAY XAUTHORITY SSH_* GPG_* "
    "TMUX* STY *_PROXY TMP TEMP PWD OLDPWD SHLVL _ LINES COLUMNS COLORTERM LISTEN_* NOTIFY_SOCKET WATCHDOG_* "
    "INVOCATION_ID JOURNAL_STREAM GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_CONFIG* GIT_ASKPASS BASH_ENV ENV";

bool matches_glob(std::string_view glob, std::string_view name) {
  return ::fnmatch(std::string(glob).c_str(), std::string(name).c_str(), FNM_CASEFOLD) == 0;
}

template <class Globs>
bool matches_any(const Globs& globs, std::string_view name) {
  return std::ranges::any_of(globs, [&](std::string_view glob) { return matches_glob(glob, name); });
}

bool has_url_credentials(std::string_view value) {
  for (size_t at = value.find("://"); at != std::string_view::npos; at = value.find("://", at + 3)) {
    const std::string_view rest = value.substr(at + 3);
    if (rest.substr(0, rest.find_first_of("/ ")).contains('@')) return true;
  }
  return false;
}

}  // namespace

Variables host_variables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos && equals > 0)
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

std::vector<std::string_view> core_variable_names() {
  return split(core_names, ' ');
}

bool looks_secret(std::string_view name, std::string_view value) {
  return matches_any(split(secret_names, ' '), name) || has_url_credentials(value) ||
         value.contains("PRIVATE KEY-----");
}

bool may_be_inherited(std::string_view name, const settings::EnvironmentRules& rules) {
  return rules.inherit != settings::Inherit::none && !matches_any(rules.exclude, name) &&
         (rules.include_only.empty() || matches_any(rules.include_only, name));
}

Variables inherited_variables(const Variables& host, const settings::EnvironmentRules& rules) {
  Variables inherited;
  const auto core = core_variable_names();
  const auto host_only = split(host_only_names, ' ');
  for (const auto& [name, value] : host) {
    const bool wanted = rules.inherit == settings::Inherit::all || matches_any(core, name);
    if (wanted && may_be_inherited(name, rules) && !matches_any(host_only, name) &&
        !looks_secret(name, value)) {
      inherited.emplace(name, value);
    }
  }
  return inherited;
}

Variables operator_variables(const Variables& host, const settings::EnvironmentRules& rules) {
  Variables chosen = rules.set;
  for (const std::string& name : rules.pass) {
    if (const auto found = host.find(name); found != host.end()) chosen.insert(*found);
  }
  return chosen;
}

Variables terminal_variables(sandbox::Terminal terminal) {
  if (terminal == sandbox::Terminal::interactive)
    return {{"TERM", "xterm-256color"}, {"GIT_PAGER", "cat"}, {"PAGER", "cat"}};
  // An editor of `true` accepts the prepared text, so `git merge` and `git rebase --continue` go through.
  return {{"TERM", "dumb"},
          {"NO_COLOR", "1"},
          {"PAGER", "cat"},
          {"GIT_PAGER", "cat"},
          {"MANPAGER", "cat"},
          {"SYSTEMD_PAGER", "cat"},
          {"AWS_PAGER", ""},
          {"EDITOR", "true"},
          {"VISUAL", "true"},
          {"GIT_EDITOR", "true"},
          {"PIP_NO_INPUT", "1"},
          {"GIT_TERMINAL_PROMPT", "0"},
          {"GCM_INTERACTIVE", "never"},
          {"SSH_ASKPASS", "false"},
          {"SSH_ASKPASS_REQUIRE", "force"},
          {"DEBIAN_FRONTEND", "noninteractive"}};
}

void overlay(Variables& variables, const Variables& more) {
  for (const auto& [name, value] : more) variables[name] = value;
}

}  // namespace cordon::cell
