#include "protocol/attempt_limiter.h"

#include <algorithm>

#include "protocol/sockets.h"

namespace cordon::protocol {
namespace {

/// The key under which an address is counted. One IPv6 subscriber has a whole /64, and all text that is no
/// address shares one key.
std::string subscriber_of(std::string_view text) {
  std::optional<SocketAddress> address = parse_address(text);
  if (!address) return "";
  if (address->is_v6()) std::fill_n(&address->v6.sin6_addr.s6_addr[8], 8, 0);
  return address->ip();
}

}  // namespace

std::optional<std::chrono::seconds> AttemptLimiter::wait_for(std::string_view address,
                                                             Clock::time_point now) const {
  const auto known = forgiven_at_.find(subscriber_of(address));
  if (known == forgiven_at_.end() && forgiven_at_.size() < limits_.addresses) return std::nullopt;
  const Clock::time_point forgiven = known != forgiven_at_.end() ? known->second : others_forgiven_at_;
  const Clock::time_point next_try = forgiven - (limits_.burst - 1) * limits_.interval;
  if (next_try <= now) return std::nullopt;
  return std::chrono::ceil<std::chrono::seconds>(next_try - now);
}

void AttemptLimiter::record_failure(std::string_view address, Clock::time_point now) {
  const std::string subscriber = subscriber_of(address);
  const auto has_room = [&] {
    return forgiven_at_.size() < limits_.addresses || forgiven_at_.contains(subscriber);
  };
  // Only entries whose failures have expired are dropped. Otherwise a flood from many addresses would erase
  // the record of each.
  if (!has_room()) std::erase_if(forgiven_at_, [&](const auto& entry) { return entry.second <= now; });
  Clock::time_point& forgiven = has_room() ? forgiven_at_[subscriber] : others_forgiven_at_;
  forgiven = std::min(std::max(forgiven, now) + limits_.interval, now + limits_.burst * limits_.interval);
}

}  // namespace cordon::protocol
