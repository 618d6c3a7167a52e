// Ollama drops what does not fit its context, starting with the task, and reports no error. Only its count of
// the prompt's tokens gives that away.

#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "delegate/model/reply.h"

namespace cordon::model {

/// A token of code is three to four bytes, so this overestimates the tokens.
inline constexpr size_t bytes_of_token = 3;

struct Request {
  /// It ends with the list of messages.
  std::string body;
  /// Of the body, without the reasoning, which a chat template may leave out.
  size_t text_bytes = 0;
  /// Of the last message, if that is a tool's result.
  size_t result_bytes = 0;
};

/// Follows the requests of one conversation.
class SilentCutDetector {
 public:
  /// An `overflow` if the endpoint has read only a part of the request.
  std::optional<Fault> check(const Request& request, const Reply& reply);

 private:
  size_t room_if_messages_dropped(const Request& request, size_t tokens) const;

  /// The latest request that was read whole.
  std::string last_body_;
  size_t last_tokens_ = 0;
};

}  // namespace cordon::model
