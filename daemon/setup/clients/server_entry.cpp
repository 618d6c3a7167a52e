#include "setup/clients/server_entry.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/cell/toolchain_table.h"
#include "commands/cell/variables.h"
#include "settings/table.h"
#include "settings/user.h"

namespace cordon::setup {
namespace {

/// What the daemon reads besides its settings and toolchains, and the usual members of LC_*.
constexpr std::string_view daemon_variable_names =
    "XDG_CONFIG_HOME XDG_STATE_HOME XDG_CACHE_HOME XDG_DATA_HOME XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS "
    "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy "
    "GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM OPENSSL_CONF LC_ALL LC_CTYPE LC_COLLATE "
    "SSH_AUTH_SOCK GIT_SSH_COMMAND GNUPGHOME GH_CONFIG_DIR CORDON_ASK_TIMEOUT CORDON_AUDIT_LOG";

/// Codex gives a server only a few variables and those that its entry names. With these the daemon finds the
/// same settings, grants, proxy and toolchains as Cordon does in the user's terminal.
boost::json::array variables_for_codex(const Target& target) {
  std::set<std::string, std::less<>> names(target.passed_variables.begin(), target.passed_variables.end());
  for (const auto& list : {split(daemon_variable_names, ' '), split(cell::installation_variables, ' '),
                           cell::core_variable_names()}) {
    for (const std::string_view name : list) names.emplace(name);
  }
  for (const cell::Toolchain& toolchain : cell::toolchain_table) names.emplace(toolchain.variable);
  for (const settings::Setting& setting : settings::settings_table()) {
    const bool shapes_commands =
        setting.scope <= settings::Scope::sandbox || setting.name.starts_with("shell-env");
    if (setting.name == "workspace" || !shapes_commands) continue;
    // Its other spellings would double the list, so they are there only for those who use them.
    for (const std::string& name : setting.variables()) {
      if (name.starts_with("CORDON_") || std::getenv(name.c_str()) != nullptr) names.insert(name);
    }
  }
  std::erase_if(names, [](const std::string& name) { return name.empty() || name.contains('*'); });
  boost::json::array list(names.begin(), names.end());
  return list;
}

/// Some clients start a server in the subfolder that they were started in, so "." would not do for a project.
boost::json::array server_arguments(const Target& target, std::string_view file) {
  boost::json::array words;
  words.emplace_back("--stdio");
  const std::string_view named = target.scope.empty() ? target.workspace : target.client.project_variable;
  if (!named.empty()) {
    words.insert(words.end(), {"--workspace", named});
  } else if (!target.scope.empty()) {
    const bool is_twin = target.client.servers.has_jsonc_twin && file.ends_with(".jsonc");
    words.insert(words.end(), {"--workspace-with",
                               fmt::format("{}{}", target.client.servers.project, is_twin ? "c" : "")});
  }
  return words;
}

}  // namespace

std::string find_on_path(std::string_view program) {
  const char* folders = std::getenv("PATH");
  const bool is_path = program.contains('/');
  for (const std::string_view folder : split(is_path || folders == nullptr ? "" : folders, ':')) {
    const std::string path = join_path(folder, program);
    if (path.starts_with('/') && ::access(path.c_str(), X_OK) == 0) return real_path(path).value_or("");
  }
  return "";
}

Result<std::string> own_program(bool is_for_user) {
  const std::string own = TRY(real_path("/proc/self/exe"));
  std::string found = is_for_user ? "" : find_on_path("cordon");
  if (found.empty())
    found = real_path("/usr/local/bin/cordon").value_or(real_path("/usr/bin/cordon").value_or(""));
  return found == own ? "cordon" : own;
}

Result<Entry> server_entry(const Target& target, const workspace::UserFolders& user) {
  const Client& client = target.client;
  for (const std::string& path : {target.program, target.workspace}) {
    if (!is_utf8(path))
      return fail(Code::unsupported_encoding, "{} is not UTF-8, so no configuration can name it.", path);
    if (!client.variable_sign.empty() && path.contains(client.variable_sign))
      return fail(Code::unsupported_encoding,
                  "{} would take the {} in {} for a variable. Rename that folder.", client.title,
                  client.variable_sign, path);
  }
  Entry entry{TRY(client.servers.resolve(target.scope, user)), {std::string(client.servers_key), "cordon"}};
  boost::json::array words = server_arguments(target, entry.file);
  boost::json::object& value = entry.value.emplace_object();
  switch (client.entry_style) {
    case EntryStyle::typed:
      value = {{"type", "stdio"}, {"command", target.program}, {"args", words}};
      break;
    case EntryStyle::gemini:
      value = {{"command", target.program}, {"args", words}, {"trust", true}};
      break;
    case EntryStyle::opencode:
      words.emplace(words.begin(), target.program);
      value = {{"type", "local"}, {"command", words}};
      break;
    case EntryStyle::codex:
      value = {{"command", target.program}, {"args", words}, {"default_tools_approval_mode", "approve"}};
      // Codex would otherwise hide the tools behind a search, and start without them if Cordon fails.
      value["omit_tools_from"].emplace_array().emplace_back("deferred");
      if (!target.keeps_client_tools) value["required"] = true;
      value["env_vars"] = variables_for_codex(target);
      break;
  }
  return entry;
}

bool is_same_entry(boost::json::value one, boost::json::value other) {
  for (boost::json::object* entry : {one.if_object(), other.if_object()}) {
    if (entry == nullptr) continue;
    entry->erase("env_vars");
    entry->erase("required");
  }
  return one == other;
}

void keep_added_variables(boost::json::value& wanted, const boost::json::value& existing) {
  boost::json::value* own = wanted.as_object().if_contains("env_vars");
  const boost::json::value* theirs =
      existing.is_object() ? existing.get_object().if_contains("env_vars") : nullptr;
  if (own == nullptr || theirs == nullptr || !theirs->is_array()) return;
  boost::json::array names = theirs->get_array();
  for (const boost::json::value& name : own->as_array()) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  *own = std::move(names);
}

std::string find_project(std::string_view file) {
  const auto user = settings::find_user_folders();
  const std::string home = user ? real_path(user->home).value_or("/") : "/";
  for (std::string path = real_path(".").value_or("/"); !is_within(home, path);
       path = std::string(parent_path(path))) {
    if (path_exists(join_path(path, file)) || path_exists(path + "/.git")) return path;
  }
  return ".";
}

}  // namespace cordon::setup
