// The daemon's side of a cell: the namespaces and root that one workspace's commands share.

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "sandbox/launch.h"
#include "sandbox/messages.h"
#include "sandbox/process.h"
#include "sandbox/spares.h"

namespace cordon::sandbox {

/// The Landlock ABI version of the running kernel, or 0 where Landlock is missing or switched off.
int landlock_abi();

/// Starts one of Cordon's open programs in a session of its own, with no environment and no descriptor but
/// its channel. Gives a pidfd.
Result<Fd> spawn_helper(std::string name, int program, int channel);

/// A handle on a running cordon-sandbox, which holds one workspace's namespaces and root, and
/// forks each command. Destroying it ends the helper and every command. Thread-safe.
class Cell : public std::enable_shared_from_this<Cell> {
 public:
  /// `helper` is the open program. The helper keeps `lock` open for as long as it uses the plan's folders,
  /// and asks at the door `broker` about each granted path.
  static Result<std::shared_ptr<Cell>> start(int helper, const CellPlan& plan, int lock, int broker);

  Cell(Fd channel, Fd helper, const CellPlan& plan, std::vector<std::string> empty_caches = {});
  ~Cell();

  /// The broker starts the helper and passes this descriptor to the daemon, which makes its own Cell from it.
  /// The helper ends as soon as either of the two is destroyed.
  int channel() const { return channel_.get(); }
  int helper() const { return helper_.get(); }

  /// Returns once the program has been executed.
  Result<Process> launch(const Launch& launch, const LaunchDescriptors& descriptors = {}) const;

  /// A new non-blocking socket that belongs to the cell's network, to listen or connect with
  /// there. Takes a fork. Only in the full tier.
  Result<Fd> open_socket(SocketKind kind) const;

  /// Applies those of `guards` that a running command lacks. Takes a fork. Only in the full tier.
  Result<> guard(const Handle& command, const std::vector<Guard>& guards) const;

  /// The system's folders in which root's commands have only the world's rights (helper/disowned.h).
  Result<std::vector<std::string>> disowned_folders() const;

  /// Ends the helper, and returns once every command has gone. The helper's own end can take seconds more.
  Result<> end() const;

  Tier tier() const { return tier_; }

  bool is_alive() const;
  /// The copy-on-write targets where overlayfs refused, so that commands see an empty cache.
  const std::vector<std::string>& empty_caches() const { return empty_caches_; }

 private:
  /// Has the helper fork a child for one request, and gives the channel to it.
  Result<Fd> open_channel(Errand errand) const;
  /// Starts an init and sends it an encoded Enclosure.
  Result<Fd> enclose(const std::string& enclosure, int program) const;
  /// Starts one more spare with this enclosure, unless `wanted` of them already wait.
  void stock(const std::string& enclosure, size_t wanted) const;

  Fd channel_;
  Fd helper_;
  Tier tier_;
  mutable Spares spares_;
  std::vector<std::string> empty_caches_;
};

}  // namespace cordon::sandbox
