// Compares a snapshot with its baseline, and finds each change that could make a program run.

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

/// What has changed since the baseline that could make a program run.
std::vector<Correction> judge(const Scope& scope, const Items& baseline, const Snapshot& now);

Result<> reopen_folder(const Correction& correction);

}  // namespace cordon::quarantine
