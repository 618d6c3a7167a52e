// Slows down the guessing of tokens and passwords, by counting failures for each client address.

#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace cordon::protocol {

struct AttemptLimits {
  /// Failures that an address may have in a row.
  int burst = 10;
  /// After those, one more attempt is allowed in each interval.
  std::chrono::seconds interval{6};
  /// How many addresses are tracked. While that many have recent failures, all others share one allowance.
  size_t addresses = 4096;
};

/// Counts failed attempts by client address, IPv6 by its /64. Use it on one thread at a time.
class AttemptLimiter {
 public:
  using Clock = std::chrono::steady_clock;

  explicit AttemptLimiter(AttemptLimits limits = {}) : limits_(limits) {}

  /// How long the address has to wait, for Retry-After. Nothing where it may try now.
  std::optional<std::chrono::seconds> wait_for(std::string_view address,
                                               Clock::time_point now = Clock::now()) const;
  void record_failure(std::string_view address, Clock::time_point now = Clock::now());

 private:
  AttemptLimits limits_;
  /// When each address will have its whole allowance back.
  std::map<std::string, Clock::time_point> forgiven_at_;
  Clock::time_point others_forgiven_at_;
};

}  // namespace cordon::protocol
