// Finding where the user's package managers download from, and passing that on to commands without the
// logins.

#pragma once

#include <map>
#include <string>
#include <vector>

#include "commands/cell/mirror_settings.h"
#include "commands/cell/variables.h"
#include "policy/hosts.h"
#include "workspace/root/workspace.h"

namespace cordon::cell {

struct Registries {
  std::vector<policy::Destination> public_ones;
  std::vector<Mirror> mirrors;
  /// By their paths below the home folder.
  std::map<std::string, std::string> copies;
  Variables variables;
  /// The mirrors' certificate authorities, as the variables that would name them.
  Variables authorities;
  /// Why a file or a variable was left out.
  std::vector<std::string> problems;
};

/// Applies registry_table.h. Ignores a file that is in, or is reached through, a `writable` folder.
Registries find_registries(const Variables& host, const workspace::UserFolders& user,
                           const std::vector<std::string>& writable);

bool is_public_registry(const policy::Destination& place);

}  // namespace cordon::cell
