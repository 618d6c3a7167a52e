// Recognizing from a command's output that the sandbox made it fail, and saying what to do about it.

#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "commands/diagnostic.h"
#include "policy/permission.h"

namespace cordon::commands {

/// What the sandbox keeps from every command. Its functions take absolute paths, and run only on evidence.
struct Bounds {
  /// False where the operator turned the sandbox off.
  bool confined = true;
  /// Commands have a network of their own.
  bool own_network = true;
  bool as_root = false;
  bool can_grant_git_write = true;
  bool hides_git = false;
  std::string workspace;
  /// Whether this is a host file that the daemon can read and commands do not see.
  std::function<bool(const std::string& path)> is_hidden = [](const std::string&) { return false; };
  std::function<bool(const std::string& path)> is_readable = [](const std::string&) { return false; };
  std::function<bool(const std::string& path)> is_writable = [](const std::string&) { return false; };
  std::function<bool(const std::string& path)> is_secret = [](const std::string&) { return false; };
  /// The permissions that would lift the guards on the files below a folder, or on a file's siblings.
  std::function<policy::Permissions(const std::string& path)> guards_near = [](const std::string&) {
    return policy::Permissions();
  };
  /// What a `filesystem_escape` request should name to reach this, or "" if none would be accepted.
  std::function<std::string(const std::string& path)> path_to_ask_for = [](const std::string&) { return ""; };
};

/// What is known about a command when its shell has ended, or so far.
struct Ending {
  std::string_view cmd;
  /// It exited with a status other than 0.
  bool failed = false;
  /// The ends of its streams.
  std::string_view output;
  std::string_view errors;
  /// The signal that ended the shell, or that its status says ended the last program.
  int signal = 0;
  policy::Permissions permissions;
  /// Relative to the workspace.
  std::string_view workdir = ".";
  /// The ids of the other commands that are alive.
  std::vector<std::string> other_commands;
  Bounds bounds;
};

/// A quick test of whether diagnose() could find that a guard stopped something.
bool may_show_a_guard(std::string_view text);

/// At most one for each code, and none without evidence.
std::vector<Diagnostic> diagnose(const Ending& ending);

}  // namespace cordon::commands
