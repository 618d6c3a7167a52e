// Finding where the user's package managers download from, and passing that on to commands without the
// logins.

#pragma once

#include <map>
#include <string>
#include <vector>

#include "commands/cell/registry_table.h"
#include "commands/cell/variables.h"
#include "policy/hosts.h"
#include "workspace/root/workspace.h"

namespace cordon::cell {

/// A registry that a file or a variable names.
struct Mirror {
  policy::Destination place;
  bool is_plain = false;
  std::string_view preset;
  /// The same file or variable has a login for it.
  bool has_login = false;
};

struct MirrorSettings {
  /// In the file's own format. Empty where it names no registry.
  std::string text;
  std::vector<Mirror> mirrors;
};

/// Keeps only `file.keys`, and takes the logins out of their URLs. Fails where that would change what they
/// mean, as for a URL with a token in its path.
Result<MirrorSettings> mirror_settings(std::string_view bytes, const RegistryFile& file);

struct Registries {
  std::vector<policy::Destination> public_ones;
  std::vector<Mirror> mirrors;
  /// By their paths below the home folder.
  std::map<std::string, std::string> copies;
  Variables variables;
  /// Why a file or a variable was left out.
  std::vector<std::string> problems;
};

/// Applies registry_table.h. Ignores a file that is in, or is reached through, a `writable` folder.
Registries find_registries(const Variables& host, const workspace::UserFolders& user,
                           const std::vector<std::string>& writable);

bool is_public_registry(const policy::Destination& place);

}  // namespace cordon::cell
