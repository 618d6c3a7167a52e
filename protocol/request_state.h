#pragma once

#include <chrono>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "protocol/jsonrpc.h"

namespace cordon::protocol {

/// Makes and checks the modern era's `requestState`. One is signed with a key that never leaves this process,
/// fits only the caller and the call that it was made for, and counts once. Safe on any thread.
class RequestStates {
 public:
  struct Call {
    std::string_view caller;
    std::string_view tool;
    const boost::json::object& arguments;
  };

  struct Redeemed {
    std::string memo;
    /// If not, the answer that came with it must not count.
    bool in_time = false;
  };

  std::string issue(const Call& call, std::string_view memo, std::chrono::milliseconds lifetime);
  RpcResult<Redeemed> redeem(const Call& call, std::string_view state);

 private:
  std::string signature(std::string_view body, const Call& call);

  std::mutex mutex_;
  /// Made on first use.
  std::string key_;
  /// The expiry and nonce of each state that is used and has not yet expired.
  std::set<std::pair<int64_t, std::string>> used_;
};

}  // namespace cordon::protocol
