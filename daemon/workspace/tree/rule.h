// The classes that a path can have, and rules, which give a class to the place that a path leads to.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "workspace/tree/entry.h"

namespace cordon::tree {

/// Where a path leads. Every path in it is absolute.
struct Destination {
  /// Has no symlink in it.
  std::string path;
  /// Nothing where it does not exist.
  std::optional<Type> type;
  /// The symlinks on the way, and the folders that ".." left. Replacing one would lead somewhere else.
  std::vector<std::string> way;
};

/// Follows an absolute path as the kernel would. A loop of symlinks ends at one of them.
Destination follow(const std::string& path);

enum class Class : uint8_t {
  git_data,
  /// Hooks and included configuration, which make git run programs. No permission opens them.
  git_program,
  protected_file,
  /// Such as `.vscode` at the top of the workspace. It is mounted even while it holds no protected file.
  client_folder,
  secret,
  /// A folder that may hold any of the above.
  sealed,
};

/// How a place is kept from commands.
enum class Guarding : uint8_t { none, watched, mounted };

/// A file, or a folder with all that it holds, that belongs to a class.
struct Rule {
  Class kind = Class::sealed;
  Destination place;
  Guarding guarding = Guarding::mounted;
  /// Only Classes::hidden_rules() fills these in. A secret that has moved is known by its inode alone.
  uint64_t inode = 0;
  bool has_moved = false;
};

}  // namespace cordon::tree
