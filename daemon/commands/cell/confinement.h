// One workspace's sandbox: its tier, its current cell, and the layers that every launch passes through.

#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "commands/cell/broker_client.h"
#include "commands/cell/host_sockets.h"
#include "commands/cell/launcher.h"
#include "commands/cell/private_files.h"
#include "commands/cell/programs.h"
#include "commands/cell/running_cell.h"
#include "commands/layer.h"
#include "sandbox/self.h"
#include "settings/settings.h"
#include "workspace/root/mount_watch.h"

namespace cordon::cell {

/// It starts the cell on first need, and a new one when that has died or gone stale.
class Confinement final : public Launcher {
 public:
  /// The arguments must outlive it. Raises this process's limit on open files, but not that of commands.
  /// Starts the broker, which will open `named_files` for a daemon that has confined itself.
  static Result<std::unique_ptr<Confinement>> create(const workspace::Workspace& workspace,
                                                     const settings::Settings& settings,
                                                     const Programs& programs,
                                                     std::vector<std::string> named_files = {},
                                                     ProxySupplies proxy = {});
  Confinement(const workspace::Workspace& workspace, const settings::Settings& settings,
              const Programs& programs, std::vector<std::string> visible_paths,
              std::vector<std::string> writable_paths, std::shared_ptr<BrokerClient> broker);

  /// Confines this process too, unless the sandbox is off. Call it once, before any other method.
  Result<> confine_daemon(const std::vector<sandbox::PathRule>& path_rules);

  /// Fails once a folder that the confined daemon writes has been replaced: its rule went with the old one.
  Result<> check_reach() const;

  /// Before the first command. Layers prepare a command in the order in which they were added.
  void add(std::unique_ptr<commands::Layer> layer);

  Result<StartedCommand> start(const permissions::ApprovedCommand& command,
                               const sandbox::Streams& streams) override;
  Result<JobResult> run(const Job& job) override;

  /// The tier in which every command runs, which never changes. Whatever depends on the tier asks here, and
  /// not the settings. Under `--sandbox auto` the first call waits for a trial of the full tier. If that
  /// decides nothing, as when memory is short, this fails, and the caller must assume the weaker tier.
  Result<sandbox::Tier> tier();

  /// Starts the cell if it is not running, and gives its layout.
  Result<std::shared_ptr<const Layout>> prepare();

  /// For a layer that prepares a command. Fails with ESTALE once another cell has taken that one's place.
  Result<std::shared_ptr<const Layout>> layout_of(const sandbox::Cell& cell);

  const BrokerClient& broker() const { return *broker_; }

  /// See Layer.
  void recover() {
    for (const auto& layer : layers_) layer->recover();
  }
  void warm_up() {
    for (const auto& layer : layers_) layer->warm_up();
  }

  /// Runs a shell in the cell, past the layers, so that nothing records it.
  Result<> try_shell();
  /// Runs a command with every layer on.
  commands::Assessment assess();

  /// Has the broker show a desktop notification that a request waits, unless this one was the last.
  void tell_of_request(const std::string& id);
  /// Has the broker note at `path` when the last command has gone (end_note.h).
  Result<> note_end_in(const std::string& path) const;

  /// The paths below which commands see the host's files.
  const std::vector<std::string>& visible_paths() const { return visible_paths_; }
  /// The host folders that they can change without a grant.
  const std::vector<std::string>& writable_paths() const { return writable_paths_; }

 private:
  /// A live cell other than `stale`.
  Result<std::shared_ptr<const RunningCell>> cell(const RunningCell* stale = nullptr);
  /// Calls `attempt` with the cell, and once more with a new one if the first has gone stale.
  template <class Attempt>
  auto with_cell(Attempt attempt);
  /// Call it once the guards are planned. Fails with ESTALE unless the cell has the mounts that they are for.
  Result<> check_mounts(const RunningCell& running);

  const workspace::Workspace& workspace_;
  const settings::Settings& settings_;
  const Programs& programs_;
  const std::vector<std::string> visible_paths_;
  const std::vector<std::string> writable_paths_;
  const std::shared_ptr<BrokerClient> broker_;
  std::vector<sandbox::PathRule> own_rules_;
  sandbox::SelfConfinement daemon_;
  /// The inode of each folder that has a rule for writing.
  std::map<std::string, uint64_t> writable_folders_;
  std::vector<std::unique_ptr<commands::Layer>> layers_;
  workspace::MountWatch mounts_;
  PrivateFiles private_files_;
  HostSockets host_sockets_;

  /// Apart from `mutex_`, so that policy never waits for a cell to start.
  std::mutex tier_mutex_;
  /// Written once.
  std::optional<ChosenTier> chosen_;

  std::mutex request_mutex_;
  std::string last_request_;

  std::mutex mutex_;
  std::shared_ptr<const RunningCell> cell_;
  /// The version of `mounts_` from before `cell_` was started.
  uint64_t cell_mounts_ = 0;
};

}  // namespace cordon::cell
