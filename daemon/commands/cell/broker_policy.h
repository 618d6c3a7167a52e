#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "commands/cell/layout.h"
#include "commands/cell/programs.h"
#include "settings/settings.h"
#include "workspace/root/workspace.h"

namespace cordon::cell {

/// The most that the daemon can get from its broker. It comes from the operator's settings, and the broker
/// has its own copy from before the daemon serves the workspace.
struct BrokerPolicy {
  /// Refuses a granted path that cannot be granted, or that needs a yes in a terminal and has none.
  Result<> check_grant(const sandbox::Mount& grant) const;

  /// Opens the audit log, one of `named_files` for reading, or what lies in one of `mail_folders`. Anything
  /// else is EACCES.
  Result<Fd> open(const std::string& path, int flags, const std::vector<std::string>& mail_folders) const;

  const workspace::Workspace& workspace;
  const settings::Settings& settings;
  const Programs& programs;
  /// The environment that Cordon started with.
  Variables host;
  /// Commands' limit.
  uint64_t open_files = 1024;
  /// As planned at the start.
  Layout layout;
  /// Files outside the daemon's folders that it reads, whichever file has the name at the time.
  std::vector<std::string> named_files;
};

/// Where output goes that is too large for memory.
std::string spool_folder(const workspace::Workspace& workspace);

}  // namespace cordon::cell
