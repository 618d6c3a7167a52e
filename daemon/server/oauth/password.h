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
    /// If positive, the guess was not looked at.
    int64_t wait_seconds = 0;
  };

  explicit Password(std::string password) : password_(std::move(password)) {}

  Verdict check(std::string_view guess, const std::string& address, int64_t now);

 private:
  const std::string password_;
  std::mutex mutex_;
  protocol::AttemptLimiter by_address_{{.burst = 5, .interval = std::chrono::seconds(60)}};
  /// Against guesses from many addresses. It spares those from which the password has been right, so that
  /// strangers cannot lock the operator out there.
  protocol::AttemptLimiter overall_{{.burst = 30, .interval = std::chrono::seconds(10)}};
  std::set<std::string> known_addresses_;
};

}  // namespace cordon::oauth
