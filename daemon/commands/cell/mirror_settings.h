// Reading a package manager's settings for where packages come from, and leaving the logins behind.

#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "commands/cell/registry_table.h"
#include "policy/hosts.h"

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
  /// The file of the certificate authority that it names, if any.
  std::string authority;
};

/// Keeps only `format.keys`, and takes the logins out of their URLs. Fails where that would change what they
/// mean, as for a URL with a token in its path.
Result<MirrorSettings> mirror_settings(std::string_view bytes, const RegistryFile::Format& format);

/// The same for a variable's value.
Result<MirrorSettings> without_logins(std::string_view text);

bool is_one_of_globs(std::string_view globs, std::string_view name, int fnmatch_flags = 0);

}  // namespace cordon::cell
