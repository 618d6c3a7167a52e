#include "delegate/model/fault.h"

#include <array>
#include <cmath>

#include <boost/json/serialize.hpp>
#include <re2/re2.h>

#include "base/io.h"
#include "base/text.h"
#include "delegate/model/lenient_json.h"
#include "delegate/model/reasoning.h"

namespace cordon::model {
namespace {

/// The ways to say that a request is too long, in either letter case.
constexpr auto overflow_wordings = std::to_array<std::string_view>({
    "context[ _](?:length|size|window)",        // OpenAI, llama.cpp, Mistral and most others
    "maximum (?:model|prompt) length",          // vLLM, xAI
    "(?:prompt|input) (?:is )?too long",        // Anthropic, Bedrock
    "too many (?:input )?tokens",               // Cohere
    "input token count.{0,40}(?:exceeds|but)",  // Gemini
    "range of input length should be",          // DashScope
    "reduce the length of the messages",        // Groq
    "exceeded model token limit",               // Kimi
    "maximum allowed input length",             // OpenRouter
    R"(prompt token count of \d+ exceeds)",     // GitHub Copilot
});

/// Where an overflow's message has the tokens that fit and those that were sent.
struct CountWording {
  const char* pattern;
  bool starts_with_room;
};

constexpr auto count_wordings = std::to_array<CountWording>({
    {R"((?:maximum (?:context|prompt) length is|\bLimit|token limit:) (\d{1,9})\D+(\d{1,9}))", true},
    {R"((?i)(?:input token count|input length|prompt is too long|prompt token count))"
     R"(\D{1,8}(\d{1,9})\D+(\d{1,9}))",
     false},
});

/// Errors that a field in the request prevents, and the value of --model-extra that adds it.
constexpr auto field_remedies = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"tools with reasoning_effort", R"({"reasoning_effort":"none"})"},         // OpenAI
    {"enable_thinking must be set to false", R"({"enable_thinking":false})"},  // DashScope
});

/// OpenAI, vLLM and Ollama nest the message in `error`, older servers have it at the top, and Gemini wraps
/// all in a list.
std::string_view message_in(const boost::json::value& top, std::string_view otherwise) {
  for (const char* pointer : {"/error/message", "/error", "/message", "/detail", "/0/error/message"}) {
    if (const std::string_view text = text_at(top, pointer); !text.empty()) return text;
  }
  return otherwise;
}

/// OpenRouter says only "Provider returned error", and has the provider's own answer beside that.
std::string cause_in(const boost::json::value& top, std::string_view plain) {
  std::string cause(trim(message_in(top, plain)));
  const boost::json::value& raw = at(top, "/error/metadata/raw");
  if (raw.is_null()) return cause;
  const boost::json::value inner = raw.is_string() ? parse_leniently(raw.get_string()) : raw;
  const std::string whole = inner.is_null() ? std::string(text_at(raw, "")) : boost::json::serialize(inner);
  const std::string_view provider = text_at(top, "/error/metadata/provider_name");
  if (!provider.empty()) cause += fmt::format(" ({})", provider);
  return fmt::format("{}: {}", cause, trim(message_in(inner, whole)));
}

std::optional<double> fitting_share(const boost::json::value& top, std::string_view cause) {
  int64_t room = count_at(top, "/error/n_ctx");
  int64_t sent = count_at(top, "/error/n_prompt_tokens");
  for (const auto& [pattern, starts_with_room] : count_wordings) {
    if (room == 0 && RE2::PartialMatch(cause, pattern, &room, &sent) && !starts_with_room)
      std::swap(room, sent);
  }
  if (room == 0 || sent <= room) return std::nullopt;
  return static_cast<double>(room) / static_cast<double>(sent);
}

bool says_overflow(long status, std::string_view plain) {
  static const RE2 wording(
      "(?i)" + join(std::vector<std::string>(overflow_wordings.begin(), overflow_wordings.end()), "|"));
  // OpenAI gives 429 for a request that is over the limit for a whole minute, so that no wait would help.
  if (status == 429) return plain.contains("Request too large");
  return status == 413 || RE2::PartialMatch(plain, wording);
}

/// Gemini sends no Retry-After, but a `retryDelay` among the details. Others put the wait in the message.
std::chrono::seconds asked_wait(std::string_view plain) {
  static const RE2 wait(R"((?i)(?:retryDelay[\\": ]+|(?:try again|retry) in )(\d{1,6}(?:\.\d{1,12})?) ?s)");
  double seconds = 0;
  RE2::PartialMatch(plain, wait, &seconds);
  return std::chrono::seconds(static_cast<int64_t>(std::ceil(seconds)));
}

/// Groq has codes for it, and Ollama only a message.
bool says_garbled_call(const boost::json::value& top) {
  const std::string_view code = text_at(top, "/error/code");
  return code == "tool_use_failed" || code == "output_parse_failed" ||
         message_in(top, "").starts_with("error parsing tool call");
}

/// Groq and Cerebras refuse reasoning that they have sent themselves, and a task may go on at another
/// endpoint than it began with.
std::vector<std::string_view> refused_fields(std::string_view cause) {
  static const RE2 refusal("(?i)unsupported|not (?:supported|permitted|allowed)|unknown|unrecognized");
  std::vector<std::string_view> fields;
  if (!RE2::PartialMatch(cause, refusal)) return fields;
  for (const ReasoningField& field : reasoning_fields) {
    if (RE2::PartialMatch(cause, fmt::format(R"(\b{}\b)", field.name))) fields.push_back(field.name);
  }
  return fields;
}

}  // namespace

Fault read_fault(long status, const boost::json::value& top, std::string_view body,
                 const Redactor& redactor) {
  static const RE2 wants_reasoning(
      "(?i)reasoning_content.{0,40}(?:passed back|missing)|missing .?reasoning_content");
  // Serializing the JSON again removes any escape that could hide the key. The text is shortened only after
  // the key is out.
  const std::string plain = top.is_null() ? std::string(body) : boost::json::serialize(top);
  const std::string cause = redactor.complaint(cause_in(top, plain).substr(0, 16 * kib));
  Fault fault{.message = fmt::format("The endpoint answered {}: {}", status,
                                     cause.empty() ? "nothing" : excerpt(cause, 260))};
  // A gateway may put the real status in the body of a 200.
  if (const int64_t inner = count_at(top, "/error/code"); status == 200 && inner >= 400) status = inner;
  if (says_garbled_call(top)) {
    fault.kind = Fault::Kind::garbled_call;
  } else if (says_overflow(status, plain)) {
    fault.kind = Fault::Kind::overflow;
    fault.share_that_fits = fitting_share(top, cause);
  } else if (status == 200 || status == 408 || (status >= 500 && status != 501) ||
             (status == 429 && !plain.contains("insufficient_quota"))) {
    fault.kind = Fault::Kind::passing;
    fault.retry_after = asked_wait(plain);
  } else if (RE2::PartialMatch(cause, wants_reasoning)) {
    fault.kind = Fault::Kind::wants_reasoning;
  } else if (fault.fields = refused_fields(cause); !fault.fields.empty()) {
    fault.kind = Fault::Kind::refuses_fields;
  }
  for (const auto& [words, fields] : field_remedies) {
    if (cause.contains(words)) fault.message += fmt::format(" Start Cordon with --model-extra '{}'.", fields);
  }
  return fault;
}

}  // namespace cordon::model
