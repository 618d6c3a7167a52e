// Asks an OpenAI-compatible model for the next message of a conversation.

#pragma once

#include <chrono>
#include <expected>
#include <span>
#include <stop_token>

#include "delegate/model/connection.h"
#include "delegate/model/reasoning.h"
#include "delegate/model/silent_cut.h"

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
    /// With that of the attempts that failed.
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
  Request request_for(std::span<const boost::json::object> conversation) const;
  std::string body_with(boost::json::array messages) const;
  std::expected<Reply, Fault> ask_once(const Request& request, const std::stop_token& stop);
  std::expected<Reply, Fault> ask(const Request& request, Clock::time_point deadline,
                                  const std::stop_token& stop, Usage& wasted);

  const settings::ModelSettings& settings_;
  const Redactor redactor_;
  const std::string system_prompt_;
  const boost::json::array tools_;
  Connection connection_;
  /// The most bytes that a whole request may have.
  size_t room_bytes_;
  ReasoningRules reasoning_;
  SilentCutDetector cuts_;
  /// Whether this endpoint has ever given a `finish_reason`.
  bool names_finishes_ = false;
};

}  // namespace cordon::model
