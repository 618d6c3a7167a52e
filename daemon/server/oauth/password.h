// Checking the consent page's password, or a client's secret, with a limit on guesses.

#pragma once

#include <cstdint>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "protocol/attempt_limiter.h"

namespace cordon::oauth {

/// A secret that the operator chose, and the limits on guessing it. Thread-safe.
class Password {
 public:
  struct Verdict {
    bool is_right = false;
    /// If positive, there have been too many guesses, and this one was not compared.
    int64_t wait_seconds = 0;
  };

  explicit Password(std::string password) : password_(std::move(password)) {}

  Verdict check(std::string_view guess, const std::string& address, int64_t now);

 private:
  const std::string password_;
  std::mutex mutex_;
  protocol::AttemptLimiter by_address_{{.burst = 5, .interval = std::chrono::seconds(60)}};
  /// Limits guesses that are spread over many addresses. An address from which the right password has come is
  /// exempt, so that strangers cannot lock the operator out.
  protocol::AttemptLimiter overall_{{.burst = 30, .interval = std::chrono::seconds(10)}};
  std::set<std::string> known_addresses_;
};

}  // namespace cordon::oauth
