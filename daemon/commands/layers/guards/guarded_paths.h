// What needs a guard in the workspace, kept current while commands run.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "commands/layers/guards/command_guards.h"
#include "commands/layers/guards/places.h"
#include "workspace/tree/path_classes.h"

namespace cordon::guards {

/// For one thread at a time.
class GuardedPaths {
 public:
  GuardedPaths(const workspace::Workspace& workspace, tree::PathClasses& source, bool hides_git)
      : workspace_(workspace), source_(source), places_(workspace, hides_git) {}

  enum class Look {
    after_events,
    /// Only the next command must know of a change that makes no event, such as a new `core.hooksPath`.
    anew,
  };
  /// What is new is guarded from `next_command` on. The `running` ones may claim a new secret as their own.
  Result<> look(Look how, uint64_t next_command, const std::vector<const CommandGuards*>& running);
  /// The next look finds everything again.
  void forget() { classes_.reset(); }

  /// As of the last look, which must have succeeded.
  Situation situation() const { return {classes_.value(), places_, secrets_}; }
  Places& places() { return places_; }
  /// Counts the looks that may call for other guards.
  uint64_t version() const { return version_; }
  /// The files whose bytes decide what is hidden.
  const std::map<std::string, tree::Stamp>& deciding_files() const { return deciding_; }
  /// The user's own folders that are sealed and were not at the last call. Other users' were never readable.
  std::vector<std::string> take_newly_sealed();

 private:
  void find_secrets(const std::vector<const CommandGuards*>& running);
  std::map<std::string, tree::Stamp> stamp_git() const;
  bool is_git_plain() const;

  const workspace::Workspace& workspace_;
  tree::PathClasses& source_;
  Places places_;
  std::optional<tree::Classes> classes_;
  std::vector<tree::Rule> secrets_;
  std::map<std::string, tree::Stamp> deciding_;
  /// While these stay as they are, Git's settings need not be read again. Empty unless is_git_plain().
  std::map<std::string, tree::Stamp> plain_git_;
  uint64_t rings_ = 0;
  uint64_t version_ = 0;
  std::set<std::string> sealed_;
};

}  // namespace cordon::guards
