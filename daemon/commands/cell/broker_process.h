#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "commands/cell/broker_policy.h"
#include "commands/cell/layout.h"

// The broker is a fork of the daemon that stays unconfined, with one thread and no network. It starts the
// cells, since nothing can mount under a Landlock domain, and opens the files that the daemon knows by name.
// It assumes that the daemon is hostile: what a cell shows, and its tier, come from the policy alone.
namespace cordon::cell {

/// All that the daemon can ask for. Those that open something are answered with a descriptor.
struct BrokerRequest {
  enum class Kind : uint8_t { start_cell, open, open_unnamed_file, open_terminal_peer, choose_tier };

  Kind kind = Kind::start_cell;
  std::string path;
  int32_t flags = 0;
};

/// Its packet carries the helper's channel and a pidfd. The cell lasts until that channel is shut down.
struct StartedCell {
  Layout layout;
  std::vector<std::string> empty_caches;
};

/// The tier of every cell that this broker starts. Once chosen it never changes.
struct ChosenTier {
  sandbox::Tier tier = sandbox::Tier::full;
  /// Why `--sandbox auto` did not get the full tier. Empty otherwise.
  std::string fallback_reason;
};

/// The tier that the setting names. Nothing for `auto`, which takes a trial.
std::optional<sandbox::Tier> tier_named_by(const settings::Settings& settings);

/// Call it in a new child. It exits when the daemon's end of `door` closes.
[[noreturn]] void run_broker(const BrokerPolicy& policy, Fd door);

}  // namespace cordon::cell
