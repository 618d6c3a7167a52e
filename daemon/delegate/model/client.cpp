#include "delegate/model/client.h"

#include <condition_variable>
#include <mutex>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "base/crypto.h"
#include "base/log.h"
#include "base/text.h"
#include "delegate/model/context.h"

namespace cordon::model {
namespace {

constexpr int max_attempts = 8;
constexpr std::chrono::milliseconds first_backoff{250};

/// Up to a quarter more, so that tasks that failed together do not come back together.
Clock::duration with_jitter(Clock::duration wait) {
  return wait + wait / 1024 * parse_integer<int>(random_hex(1), 16).value_or(0);
}

void add_usage(Usage& sum, const Usage& more) {
  sum.prompt += more.prompt;
  sum.completion += more.completion;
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

std::string Client::body_with(boost::json::array messages) const {
  messages.insert(messages.begin(), boost::json::object{{"role", "system"}, {"content", system_prompt_}});
  // No max_tokens or temperature by default: some models refuse each, and every server has its own.
  boost::json::object request = boost::json::parse(settings_.extra_fields).as_object();
  request["model"] = settings_.name;
  request["stream"] = false;
  request["tools"] = tools_;
  request["messages"] = std::move(messages);
  return boost::json::serialize(request);
}

Request Client::request_for(std::span<const boost::json::object> conversation) const {
  boost::json::array messages =
      fit_messages(conversation, room_bytes_ - std::min(room_bytes_, body_with({}).size()));
  reasoning_.apply(messages);
  Request request;
  if (!messages.empty() && messages.back().at("role") == "tool")
    request.result_bytes = messages.back().at("content").as_string().size();
  const size_t reasoning = reasoning_bytes(messages);
  request.body = body_with(std::move(messages));
  request.text_bytes = request.body.size() - reasoning;
  return request;
}

std::expected<Reply, Fault> Client::ask_once(const Request& request, const std::stop_token& stop) {
  auto response = connection_.post(request.body, stop);
  if (!response) {
    response.error().message = excerpt(redactor_.complaint(response.error().message), 260);
    return std::unexpected(std::move(response.error()));
  }
  auto reply = read_reply(response->status, response->body, redactor_);
  if (!reply) {
    reply.error().retry_after = std::max(reply.error().retry_after, response->retry_after);
    return reply;
  }
  if (std::optional<Fault> cut = cuts_.check(request, *reply)) return std::unexpected(std::move(*cut));
  names_finishes_ |= !reply->finish_reason.empty();
  // Calls show by themselves whether they are whole, and xAI gives no reason with them.
  if (reply->finish != Finish::unnamed || !names_finishes_ || !reply->calls.empty()) return reply;
  return std::unexpected(Fault{.kind = Fault::Kind::passing,
                               .message = "The endpoint broke its reply off, with no finish_reason.",
                               .usage = reply->usage.value_or(Usage())});
}

std::expected<Reply, Fault> Client::ask(const Request& request, Clock::time_point deadline,
                                        const std::stop_token& stop, Usage& wasted) {
  Clock::duration backoff = first_backoff;
  for (int attempt = 1;; ++attempt, backoff *= 2) {
    auto reply = ask_once(request, stop);
    if (reply) return reply;
    Fault& fault = reply.error();
    add_usage(wasted, fault.usage);
    if (fault.kind != Fault::Kind::passing || attempt == max_attempts) return reply;

    const Clock::duration wait = std::max<Clock::duration>(fault.retry_after, with_jitter(backoff));
    if (Clock::now() + wait >= deadline) {
      if (fault.retry_after.count() > 0)
        fault.message += fmt::format(" (retry after {} s)", fault.retry_after.count());
      return reply;
    }
    log::info("asking the model again. {}", fault.message);
    if (!pause_for(wait, stop)) return reply;
  }
}

std::expected<Client::Answer, Fault> Client::complete(std::span<const boost::json::object> conversation,
                                                      Clock::time_point deadline,
                                                      const std::stop_token& stop) {
  Usage usage;
  for (Request request = request_for(conversation);;) {
    auto reply = ask(request, deadline, stop, usage);
    if (reply) {
      const auto tokens = [](size_t bytes) { return static_cast<int64_t>(bytes / bytes_of_token); };
      add_usage(usage, reply->usage.value_or(Usage{tokens(request.body.size()),
                                                   tokens(boost::json::serialize(reply->message).size())}));
      const bool is_estimate = !reply->usage;
      return Answer{std::move(*reply), usage, is_estimate};
    }
    Fault& fault = reply.error();
    const bool is_overflow = fault.kind == Fault::Kind::overflow;
    if (is_overflow) {
      // A fifth of the context is left for the answer.
      const double share = fault.share_that_fits.value_or(0.75) * 0.8;
      room_bytes_ = static_cast<size_t>(static_cast<double>(request.body.size()) * share);
    }
    reasoning_.learn_from(fault);
    // Each round sends less than the last or follows a new rule, of which there are few, so this ends.
    Request mended = request_for(conversation);
    if (is_overflow ? mended.body.size() >= request.body.size() : mended.body == request.body) {
      fault.usage = usage;
      return std::unexpected(std::move(fault));
    }
    request = std::move(mended);
  }
}

}  // namespace cordon::model
