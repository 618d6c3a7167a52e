#pragma once

#include <chrono>
#include <expected>
#include <span>
#include <stop_token>

#include "delegate/model/connection.h"

namespace cordon::model {

using Clock = std::chrono::steady_clock;

/// Sleeps, and gives false as soon as `stop` is requested.
bool pause_for(Clock::duration time, const std::stop_token& stop);

/// Asks a model for its next message. It tries again where that can help, and keeps the conversation within
/// the context, whose size it corrects when the endpoint reports an overflow. For one thread at a time.
class Client {
 public:
  struct Answer {
    Reply reply;
    Usage usage;
    /// The endpoint gave no usage, so it is reckoned from the bytes.
    bool is_estimate = false;
  };

  /// `tools` is the request's list of that name.
  Client(const settings::ModelSettings& settings, std::string system_prompt, boost::json::array tools);

  /// Waits for no retry that would come after `deadline`. Only `stop` ends a request.
  std::expected<Answer, Fault> complete(std::span<const boost::json::object> conversation,
                                        Clock::time_point deadline, const std::stop_token& stop);

 private:
  std::string request_for(std::span<const boost::json::object> conversation) const;
  std::string request_with(boost::json::array messages) const;
  std::expected<Reply, Fault> ask(const std::string& request, Clock::time_point deadline,
                                  const std::stop_token& stop);

  const settings::ModelSettings& settings_;
  const Redactor redactor_;
  const std::string system_prompt_;
  const boost::json::array tools_;
  Connection connection_;
  /// For a whole request.
  size_t room_bytes_;
};

}  // namespace cordon::model
