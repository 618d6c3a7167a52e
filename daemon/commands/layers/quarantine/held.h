// What the quarantine has taken out, kept until the person puts it back or discards it.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "commands/diagnostic.h"
#include "commands/layers/quarantine/corrections.h"
#include "workspace/root/workspace.h"

namespace cordon::quarantine {

/// One change that was taken out.
struct HeldChange {
  Correction correction;
  /// For what could not be copied: the name that it has now, beside its own.
  std::string aside;
  int64_t time_ns = 0;
};

/// What one answer covers: a change, or the new files of one folder.
struct HeldItem {
  /// A hash of all that it holds, so an answer cannot go to anything but what the person saw.
  std::string id;
  std::vector<HeldChange> changes;

  /// In Unix seconds.
  int64_t time() const { return changes.front().time_ns / tree::second_ns; }
};

/// Each change is a file in the state folder, named by its hash, so processes share them without a lock.
class Held {
 public:
  explicit Held(const workspace::Workspace& workspace)
      : workspace_(workspace), folder_(workspace.state_folder() + "/held") {}

  /// Keeps what a correction found, and carries the correction out.
  Result<> take(const Correction& correction) const;
  /// Only keeps it, for a change that never landed.
  Result<> keep(const HeldChange& change) const;
  void forget(const HeldChange& change) const;

  /// Oldest first.
  Result<std::vector<HeldItem>> list() const;
  /// These two are `not_found` for an unknown id.
  Result<HeldItem> put_back(std::string_view id) const;
  Result<HeldItem> discard(std::string_view id) const;

 private:
  Result<HeldItem> find(std::string_view id) const;
  Result<> put_back(const HeldChange& change) const;

  const workspace::Workspace& workspace_;
  std::string folder_;
};

/// Goes with what is listed.
inline constexpr std::string_view held_notice =
    "What is held appeared while a command ran, and could run a program outside the sandbox. Put it back "
    "only if it "
    "is yours, or you have read it.";

/// All that a person needs in order to decide, as lines that are safe to print.
std::string describe(const HeldItem& item, const std::string& workspace);

/// Tells the agent, and logs it for the operator, since the agent may keep a result to itself.
commands::Diagnostic report_held(const Correction& correction, const std::string& workspace);

}  // namespace cordon::quarantine
