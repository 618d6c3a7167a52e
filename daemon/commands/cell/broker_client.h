// The daemon's side of its channel to the broker.

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/broker.h"
#include "commands/cell/broker.h"
#include "commands/cell/running_cell.h"

namespace cordon::cell {

/// The daemon's handle on its broker (see broker.h). Destroying it ends the broker and every cell.
/// Thread-safe.
class BrokerClient final : public Broker {
 public:
  /// Forks. Call it before the process is confined.
  static Result<std::shared_ptr<BrokerClient>> start(const BrokerPolicy& policy);
  BrokerClient(Fd channel, Fd process) : channel_(std::move(channel)), process_(std::move(process)) {}
  ~BrokerClient() override;

  Result<ChosenTier> choose_tier() const;
  Result<std::shared_ptr<const RunningCell>> start_cell() const;
  void tell_of_request() const;
  Result<> keep_end_note(int note) const;
  /// Gives the channel to a new proxy.
  Result<Fd> start_proxy() const;

  Result<Fd> open(const std::string& path, int flags) const override;
  Result<Fd> open_unnamed_file(const std::string& folder) const override;
  Result<Fd> open_terminal_peer(int master) const override;

 private:
  Result<Fd> fetch_descriptor(const BrokerRequest& request, int fd = -1) const;

  Fd channel_;
  Fd process_;
};

}  // namespace cordon::cell
