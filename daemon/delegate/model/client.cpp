#include "delegate/model/client.h"

#include <condition_variable>
#include <mutex>

#include <boost/json/serialize.hpp>

#include "base/crypto.h"
#include "base/log.h"
#include "base/text.h"
#include "delegate/model/context.h"

namespace cordon::model {
namespace {

/// A token of code is three to four bytes, so this overestimates the tokens.
constexpr size_t bytes_of_token = 3;
constexpr int max_attempts = 8;
constexpr std::chrono::milliseconds first_backoff{250};

/// Up to a quarter more, so that tasks that failed together do not come back together.
Clock::duration with_jitter(Clock::duration wait) {
  return wait + wait / 1024 * parse_integer<int>(random_hex(1), 16).value_or(0);
}

/// Ollama drops what does not fit its context and reports no error. Its count of the prompt is then exactly
/// that round size, and too low for the bytes sent.
std::optional<Fault> silent_overflow(const Reply& reply, size_t request_bytes) {
  constexpr size_t most_bytes_of_token = 5;
  const auto tokens = static_cast<size_t>(reply.usage.value_or(Usage()).prompt);
  if (tokens == 0 || tokens % 1024 != 0 || request_bytes <= tokens * most_bytes_of_token) return std::nullopt;
  return Fault{
      Fault::Kind::overflow,
      fmt::format("The endpoint cut the request to {} tokens. Give the model a longer context.", tokens),
      static_cast<double>(tokens * bytes_of_token) / static_cast<double>(request_bytes)};
}

}  // namespace

bool pause_for(Clock::duration time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

Client::Client(const settings::ModelSettings& settings, std::string system_prompt, boost::json::array tools)
    : settings_(settings),
      redactor_(settings.api_key),
      system_prompt_(std::move(system_prompt)),
      tools_(std::move(tools)),
      connection_(settings),
      room_bytes_(settings.context_tokens * bytes_of_token) {}

std::string Client::request_with(boost::json::array messages) const {
  messages.insert(messages.begin(), boost::json::object{{"role", "system"}, {"content", system_prompt_}});
  // No max_tokens or temperature: some models refuse each, and every server has a default.
  boost::json::object request{{"model", settings_.name}, {"stream", false}};
  request["tools"] = tools_;
  request["messages"] = std::move(messages);
  return boost::json::serialize(request);
}

std::string Client::request_for(std::span<const boost::json::object> conversation) const {
  return request_with(
      fit_messages(conversation, room_bytes_ - std::min(room_bytes_, request_with({}).size())));
}

std::expected<Reply, Fault> Client::ask(const std::string& request, Clock::time_point deadline,
                                        const std::stop_token& stop) {
  Clock::duration backoff = first_backoff;
  for (int attempt = 1;; ++attempt, backoff *= 2) {
    auto response = connection_.post(request, stop);
    if (!response) response.error().message = excerpt(redactor_.complaint(response.error().message), 260);
    auto reply = response ? read_reply(response->status, response->body, redactor_)
                          : std::unexpected(response.error());
    if (reply || reply.error().kind != Fault::Kind::passing || attempt == max_attempts) return reply;

    const std::chrono::seconds asked = response ? response->retry_after : std::chrono::seconds(0);
    const Clock::duration wait = std::max<Clock::duration>(asked, with_jitter(backoff));
    if (Clock::now() + wait >= deadline) {
      if (asked.count() > 0) reply.error().message += fmt::format(" (retry after {} s)", asked.count());
      return reply;
    }
    log::info("asking the model again. {}", reply.error().message);
    if (!pause_for(wait, stop)) return reply;
  }
}

std::expected<Client::Answer, Fault> Client::complete(std::span<const boost::json::object> conversation,
                                                      Clock::time_point deadline,
                                                      const std::stop_token& stop) {
  std::string request = request_for(conversation);
  for (;;) {
    auto reply = ask(request, deadline, stop);
    if (auto fault = reply ? silent_overflow(*reply, request.size()) : std::nullopt)
      reply = std::unexpected(std::move(*fault));
    if (reply) {
      const auto tokens = [](size_t bytes) { return static_cast<int64_t>(bytes / bytes_of_token); };
      const Usage usage = reply->usage.value_or(
          Usage{tokens(request.size()), tokens(boost::json::serialize(reply->message).size())});
      const bool is_estimate = !reply->usage;
      return Answer{std::move(*reply), usage, is_estimate};
    }
    if (reply.error().kind != Fault::Kind::overflow) return std::unexpected(std::move(reply.error()));
    // A fifth of the context is left for the answer. Each round sends less than the last, so this ends.
    const double share = reply.error().share_that_fits.value_or(0.75) * 0.8;
    room_bytes_ = static_cast<size_t>(static_cast<double>(request.size()) * share);
    std::string smaller = request_for(conversation);
    if (smaller.size() >= request.size()) return std::unexpected(std::move(reply.error()));
    request = std::move(smaller);
  }
}

}  // namespace cordon::model
