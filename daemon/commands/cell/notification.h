// The desktop notification that a request waits, which the broker shows for the daemon.

#pragma once

#include <chrono>
#include <optional>

#include "commands/cell/broker.h"

namespace cordon::cell {

/// The daemon chooses only the moment. The words, the program and its environment come from the policy.
class Notifier {
 public:
  explicit Notifier(const BrokerPolicy& policy) : policy_(policy) {}

  /// Forks, and leaves the child for the broker to reap. It does nothing without a desktop session, or soon
  /// after the last notification.
  void tell_of_request();

 private:
  const BrokerPolicy& policy_;
  std::optional<std::chrono::steady_clock::time_point> last_;
};

}  // namespace cordon::cell
