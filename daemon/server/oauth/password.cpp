#include "server/oauth/password.h"

#include "base/crypto.h"

namespace cordon::oauth {

Password::Verdict Password::check(std::string_view guess, const std::string& address, int64_t now) {
  const protocol::AttemptLimiter::Clock::time_point time{std::chrono::seconds(now)};
  const std::scoped_lock lock(mutex_);
  auto wait = by_address_.wait_for(address, time);
  if (!wait && !known_addresses_.contains(address)) wait = overall_.wait_for("", time);
  if (wait) return {.wait_seconds = wait->count()};

  if (secrets_equal(guess, password_)) {
    known_addresses_.insert(address);
    return {.is_right = true};
  }
  by_address_.record_failure(address, time);
  overall_.record_failure("", time);
  return {};
}

}  // namespace cordon::oauth
