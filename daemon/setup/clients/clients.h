// The table of agent clients: where each keeps its servers, settings, hooks and skills, and in what form.

#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <boost/json/value.hpp>

#include "base/error.h"
#include "setup/edit/config_text.h"
#include "workspace/root/workspace.h"

namespace cordon::setup {

/// Where a client keeps one file or folder, for a project and for the user.
struct ConfigPath {
  /// From the workspace.
  std::string_view project;
  /// From the home folder, or from the folder that `variable` names.
  std::string_view user;
  /// An environment variable whose value, if it is set, stands for the first `replaced` names of `user`.
  const char* variable = nullptr;
  size_t replaced = 0;
  /// The client also reads a .jsonc file of this name. That one is meant if it exists.
  bool has_jsonc_twin = false;

  /// The user's, with no symlink resolved.
  std::string of_user(const workspace::UserFolders& folders) const;
  /// With symlinks resolved. An empty `workspace` means the user's.
  Result<std::string> resolve(const std::string& workspace, const workspace::UserFolders& folders) const;
};

/// A hook with these words in it is Cordon's, even if it has been edited.
inline constexpr std::string_view hook_words = " env context --hook ";

enum class HookStyle {
  /// The client has no start-up hook.
  none,
  /// A list of groups, each with its list of commands.
  grouped,
  /// A list of commands.
  flat,
  /// A list of commands, under names of Cursor's own.
  cursor,
};

/// The form of a server's entry.
enum class EntryStyle { typed, codex, gemini, opencode };

struct Client {
  std::string_view name;
  std::string_view title;
  ConfigPath servers;
  std::string_view servers_key;
  EntryStyle entry_style = EntryStyle::typed;
  /// What starts a variable in an entry, which a path therefore cannot hold. Empty if nothing does.
  std::string_view variable_sign = "$";
  /// The variable that stands for the project's folder in an entry, if there is one.
  std::string_view project_variable;
  /// The file in which its own tools are turned off. Empty if they cannot be.
  ConfigPath settings;
  /// Of `servers` and `settings`. Hooks are always in JSON.
  const ConfigFormat* format = &json_format;
  /// What no setting turns off.
  std::string_view stays_open;
  /// What else the user should know once its tools are off.
  std::string_view closing_note;
  ConfigPath hooks;
  HookStyle hook_style = HookStyle::grouped;
  ConfigPath skills;
  /// What is left for the user to do after an installation in a project.
  std::string_view next_step;
  /// What is left to do after the installation of a hook.
  std::string_view hook_step;
  bool reads_agents_file = true;
  bool reads_comments = true;
};

/// What one `install` or `uninstall` is about.
struct Target {
  const Client& client;
  /// Whose configuration it is: a workspace's, or if empty the user's.
  std::string scope;
  /// The workspace that an entry in the user's configuration names. Empty leaves that to the client.
  std::string workspace;
  /// How the client is to start Cordon.
  std::string program;
  /// The variables that the user's settings pass to commands.
  std::vector<std::string> passed_variables;
  bool keeps_client_tools = false;
};

std::span<const Client> all_clients();
std::vector<std::string> client_names();
/// Null for a name that a later Cordon may know.
const Client* find_client(std::string_view name);

/// What the client's start-up hook prints to give its model this text.
boost::json::object hook_output(const Client& client, std::string_view text);

}  // namespace cordon::setup
