// The broker: a fork of the daemon that stays unconfined, with one thread and no network.
//
// It starts the cells, since nothing can mount under a Landlock domain, and the proxy. It opens the files
// that the daemon knows by name, and notifies the desktop. It assumes that the daemon is hostile: what a cell
// shows, and its tier, come from the BrokerPolicy alone.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "commands/cell/layout.h"
#include "commands/cell/programs.h"
#include "sandbox/proxy/credentials.h"
#include "settings/settings.h"
#include "workspace/root/workspace.h"

namespace cordon::cell {

/// What the proxy gets beyond the user's file of credentials.
struct ProxySupplies {
  std::vector<proxy::Credential> credentials;
  /// See proxy::withhold_variables(). It may be empty.
  Fd withheld;
};

/// The most that the daemon can get from its broker. It comes from the operator's settings, and the broker
/// has its own copy from before the daemon serves the workspace.
struct BrokerPolicy {
  /// Refuses a granted path that cannot be granted, or that needs a yes in a terminal and has none.
  Result<> check_grant(const sandbox::Mount& grant) const;

  /// Opens the audit log, one of `named_files` or a worktree's record for reading, or what lies in one of
  /// `open_folders`. Anything else is EACCES.
  Result<Fd> open(const std::string& path, int flags, const std::vector<std::string>& open_folders) const;

  const workspace::Workspace& workspace;
  const settings::Settings& settings;
  const Programs& programs;
  /// The environment that Cordon started with.
  Variables host;
  /// The limit on open files that commands get.
  uint64_t open_files = 1024;
  /// The layout that was planned at start-up.
  Layout layout;
  /// Files outside the daemon's folders that it may read, such as a TLS certificate. They go by name, since a
  /// renewal replaces them.
  std::vector<std::string> named_files;
  ProxySupplies proxy;
};

/// Whether the broker takes the daemon's word that the person allowed a path in their client.
bool prompts_open_paths(const settings::Settings& settings);

/// Where output goes that is too large for memory.
std::string spool_folder(const workspace::Workspace& workspace);

/// All that the daemon can ask for. Those that open something are answered with a descriptor.
struct BrokerRequest {
  enum class Kind : uint8_t {
    start_cell,
    open,
    open_unnamed_file,
    open_terminal_peer,
    choose_tier,
    tell_of_request,
    start_proxy,
    keep_end_note
  };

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

/// Call it in a new child. It exits when the daemon's end of `channel` closes.
[[noreturn]] void run_broker(const BrokerPolicy& policy, Fd channel);

}  // namespace cordon::cell
