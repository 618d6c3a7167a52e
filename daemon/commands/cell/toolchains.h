// Finding the user's toolchains and package caches, so that commands can use them with no configuration.

#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "commands/cell/variables.h"
#include "workspace/root/host_path.h"
#include "workspace/root/workspace.h"

namespace cordon::cell {

struct Cache {
  std::string source;
  /// Where commands see it.
  std::string target;
  /// See Toolchain.
  std::string private_files;
};

/// The files in it that hold other projects' work now, as commands see them. Nothing if they cannot all be
/// told.
std::optional<std::vector<std::string>> private_files_in(const Cache& cache);

/// What the user's PATH needs from outside the system's folders.
struct Toolchains {
  std::set<std::string> names;
  std::vector<workspace::HostPath> installed;
  std::vector<Cache> caches;
  /// Files that must read as empty, where commands see them.
  std::set<std::string> credentials;
  /// Tells a toolchain where its installation is.
  Variables variables;
  /// Variables that move a cache. Commands must not have them, since their cache is in its usual place.
  std::set<std::string> dropped_variables;
};

/// Applies toolchain_table.h to `host`'s PATH. Ignores whatever is in, or is reached through, a `writable`
/// folder: a command could have arranged it.
Toolchains find_toolchains(const Variables& host, const workspace::UserFolders& user,
                           const std::vector<std::string>& writable);

}  // namespace cordon::cell
