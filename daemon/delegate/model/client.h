// Asks an OpenAI-compatible model for the next message of a conversation.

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

/// Retries where that can help, and trims the conversation to fit the model's context. When the endpoint
/// reports an overflow, it lowers its estimate of that size. For one thread at a time.
class Client {
 public:
  struct Answer {
    Reply reply;
    Usage usage;
    /// The endpoint gave no usage, so it is reckoned from the bytes.
    bool is_estimate = false;
  };

  /// `tools` is sent as the `tools` field of each request.
  Client(const settings::ModelSettings& settings, std::string system_prompt, boost::json::array tools);

  /// `deadline` only limits retries: none is waited for that would start after it. Only `stop` interrupts a
  /// request.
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
  /// The most bytes that a whole request may have.
  size_t room_bytes_;
};

}  // namespace cordon::model
