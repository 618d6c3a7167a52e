#include "delegate/model/silent_cut.h"

#include <algorithm>

#include <fmt/core.h>

namespace cordon::model {
namespace {

/// A prompt that is too long is cut to the context's size, or by newer releases to half of it and a few
/// tokens. The count is then close to a round number, and too low for the bytes sent. Gives the bytes that
/// would fit, or 0 if nothing was cut.
size_t room_if_tokens_dropped(const Request& request, size_t tokens, bool is_from_ollama) {
  constexpr size_t most_bytes_of_token = 5;
  constexpr size_t most_kept_tokens = 4;
  if (tokens < 1000 || request.text_bytes <= tokens * most_bytes_of_token) return 0;
  // A gateway may hide who answers, but then only the usual sizes count, since a false alarm costs context.
  const size_t rest = is_from_ollama ? std::min(tokens % 512, tokens % 500) : tokens % 1024;
  if (rest > most_kept_tokens) return 0;
  return (rest == 0 ? tokens : 2 * (tokens - rest)) * bytes_of_token;
}

}  // namespace

/// Before it cuts a prompt, Ollama leaves out the oldest messages. The count then stops growing with the
/// conversation.
size_t SilentCutDetector::room_if_messages_dropped(const Request& request, size_t tokens) const {
  constexpr size_t most_bytes_of_sparse_token = 32;
  const std::string_view last_messages = std::string_view(last_body_).substr(0, last_body_.rfind(']'));
  // After a user's message the count may fall by itself, as templates then drop the earlier reasoning.
  const bool has_grown =
      request.result_bytes > 0 && !last_body_.empty() && request.body.starts_with(last_messages);
  if (!has_grown || tokens > last_tokens_ + request.result_bytes / most_bytes_of_sparse_token) return 0;
  return std::max(tokens * bytes_of_token, last_body_.size());
}

std::optional<Fault> SilentCutDetector::check(const Request& request, const Reply& reply) {
  if (!reply.usage) return std::nullopt;
  const auto tokens = static_cast<size_t>(reply.usage->prompt);
  size_t room = room_if_tokens_dropped(request, tokens, reply.is_from_ollama);
  if (room == 0 && reply.is_from_ollama) room = room_if_messages_dropped(request, tokens);
  if (room == 0) {
    last_body_ = request.body;
    last_tokens_ = tokens;
    return std::nullopt;
  }
  return Fault{
      .kind = Fault::Kind::overflow,
      .message =
          fmt::format("The endpoint cut the request to {} tokens. Give the model a longer context.", tokens),
      .share_that_fits = std::min(static_cast<double>(room) / static_cast<double>(request.text_bytes), 1.0),
      .usage = *reply.usage};
}

}  // namespace cordon::model
