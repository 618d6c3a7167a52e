#pragma once

#include <string>
#include <vector>

#include "sandbox/self.h"
#include "server/setup.h"

// Which files the daemon may still use once it has confined itself.
namespace cordon::server {

/// All the files that a serving daemon can use. A feature that needs another adds it in plan_daemon_paths().
struct DaemonPaths {
  /// These become Landlock rules, which stay with the file or folder that is there at the start.
  std::vector<sandbox::PathRule> path_rules;
  /// Single files that may appear or be replaced later. The broker opens them for reading.
  std::vector<std::string> named_files;
};

DaemonPaths plan_daemon_paths(const Setup& setup);

/// The folder that holds the state of every workspace. It must exist before the daemon is confined.
std::string state_root(const workspace::Workspace& workspace);

}  // namespace cordon::server
