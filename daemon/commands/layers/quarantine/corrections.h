// Compares a snapshot with its baseline, and undoes each change that could make git run a program.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "commands/layers/quarantine/snapshot.h"

namespace cordon::quarantine {

/// One change that must not stay.
struct Correction {
  std::string path;
  /// What changed, for a person, such as "core.pager".
  std::string what;
  /// What is there now, and what should be. Either may be nothing.
  std::optional<Item> found;
  std::optional<Item> wanted;

  bool reopens_folder() const { return found && found->role == Item::Role::closed_folder; }
};

/// What has changed since the baseline that could make git run a program.
std::vector<Correction> judge(const Scope& scope, const Items& baseline, const Snapshot& now);

/// Carries out a correction, and gives the path at which what it took out is kept, or "" if there was
/// nothing. That is a copy in `keep_folder`. What cannot be copied is renamed where it is, to a name that git
/// ignores.
Result<std::string> undo(const Correction& correction, const std::string& keep_folder);

}  // namespace cordon::quarantine
