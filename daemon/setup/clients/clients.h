// The table of agent clients: where each keeps its servers, hooks and skills, and in what form.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <boost/json/value.hpp>

#include "base/error.h"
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

  /// With symlinks resolved. An empty `workspace` means the user's.
  Result<std::string> resolve(const std::string& workspace, const workspace::UserFolders& folders) const;
};

enum class HookStyle {
  /// A list of groups, each with its list of commands.
  grouped,
  /// A list of commands.
  flat,
  /// A list of commands, under names of Cursor's own.
  cursor,
};

struct Client {
  std::string_view name;
  std::string_view title;
  ConfigPath servers;
  std::string_view servers_key;
  /// Whether an entry says that it is of the type "stdio".
  bool is_typed = false;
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

std::vector<std::string> client_names();
/// Null for a name that a later Cordon may know.
const Client* find_client(std::string_view name);

/// What the client's start-up hook prints to give its model this text.
boost::json::object hook_output(const Client& client, std::string_view text);

}  // namespace cordon::setup
