#include "delegate/model/reply.h"

#include <algorithm>
#include <set>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <re2/re2.h>

#include "base/crypto.h"
#include "base/io.h"
#include "base/text.h"

namespace cordon::model {
namespace {

namespace json = boost::json;

constexpr int64_t max_counted_tokens = int64_t{1} << 32;

/// Null where the text is not JSON.
json::value parse_leniently(std::string_view text) {
  json::error_code error;
  // A server may cut a character in two where a token ends.
  return json::parse(to_valid_utf8(text), error, {}, {.max_depth = 24, .allow_trailing_commas = true});
}

/// Null where there is nothing.
const json::value& at(const json::value& value, std::string_view pointer) {
  static const json::value nothing;
  json::error_code error;
  const json::value* found = value.find_pointer(pointer, error);
  return found != nullptr ? *found : nothing;
}

std::string_view text_at(const json::value& value, std::string_view pointer) {
  const json::string* text = at(value, pointer).if_string();
  return text != nullptr ? std::string_view(*text) : "";
}

/// 0 for anything but a count.
int64_t count_at(const json::value& value, std::string_view pointer) {
  json::error_code error;
  const auto count = at(value, pointer).to_number<int64_t>(error);
  return error || count > max_counted_tokens ? 0 : std::max<int64_t>(count, 0);
}

/// The endpoint's error message. OpenAI, vLLM and Ollama nest it in `error`, older servers have it at the
/// top, and Gemini wraps all in a list.
std::string_view complaint_in(const json::value& top, std::string_view body) {
  for (const char* pointer : {"/error/message", "/error", "/message", "/detail", "/0/error/message"}) {
    if (const std::string_view text = text_at(top, pointer); !text.empty()) return text;
  }
  return body;
}

std::optional<double> fitting_share(const json::value& top, std::string_view complaint) {
  static const RE2 counts(R"((?:maximum context length is|\bLimit) (\d{1,9})\D+(\d{1,9}))");
  int64_t room = count_at(top, "/error/n_ctx");
  int64_t asked = count_at(top, "/error/n_prompt_tokens");
  if (room == 0) RE2::PartialMatch(complaint, counts, &room, &asked);
  if (room == 0 || asked <= room) return std::nullopt;
  return static_cast<double>(room) / static_cast<double>(asked);
}

Fault read_fault(long status, const json::value& top, std::string_view body, const Redactor& redactor) {
  static const RE2 overflow(
      "(?i)context[ _](?:length|size|window)|maximum model length|prompt is too long|too many (?:input "
      ")?tokens");
  // Serializing the JSON again removes any escape that could hide the key. The text is shortened only after
  // the key is out.
  const std::string plain = top.is_null() ? std::string(body) : json::serialize(top);
  const std::string complaint = redactor.complaint(trim(complaint_in(top, plain)).substr(0, 16 * kib));
  Fault fault{.message = fmt::format("The endpoint answered {}: {}", status,
                                     complaint.empty() ? "nothing" : excerpt(complaint, 220))};
  // A gateway may put the real status in the body of a 200.
  if (const int64_t inner = count_at(top, "/error/code"); status == 200 && inner >= 400) status = inner;
  // OpenAI gives 429 for a request that is over the limit for a whole minute, so that no wait would help.
  if (status == 413 ||
      (status == 429 ? plain.contains("Request too large") : RE2::PartialMatch(plain, overflow))) {
    fault.kind = Fault::Kind::overflow;
    fault.share_that_fits = fitting_share(top, complaint);
  } else if (status == 200 || status == 408 || (status >= 500 && status != 501) ||
             (status == 429 && !plain.contains("insufficient_quota"))) {
    fault.kind = Fault::Kind::passing;
  }
  return fault;
}

/// Text, null or a list of parts.
std::string read_content(const json::value& content) {
  std::string text(text_at(content, ""));
  if (const json::array* parts = content.if_array()) {
    for (const json::value& part : *parts)
      text += part.is_string() ? text_at(part, "") : text_at(part, "/text");
  }
  // Some templates put the opening tag in the prompt.
  static const RE2 thought(R"((?s)\A(?:\s*<think>.*?</think>|.*?</think>\n))");
  RE2::Replace(&text, thought, "");
  return std::string(trim(text));
}

ToolCall read_call(const json::value& given, const Redactor& redactor) {
  ToolCall call{std::string(text_at(given, "/id")), std::string(trim(text_at(given, "/function/name")))};
  json::value arguments = at(given, "/function/arguments");
  const bool has_none =
      arguments.is_null() || (arguments.is_string() && trim(arguments.get_string()).empty());
  // Some models encode the arguments as JSON twice.
  for (int round = 0; round < 2 && arguments.is_string(); ++round)
    arguments = parse_leniently(arguments.get_string());
  redactor.all(arguments);
  if (arguments.is_object()) {
    if (redactor.has_marked(json::serialize(arguments)))
      call.fault = "The arguments hold the API key, or the mark that stands for it. Leave that text alone.";
    call.arguments = std::move(arguments.get_object());
  } else if (!has_none) {
    call.fault =
        "The arguments are not a valid JSON object. Escape quotes, backslashes and line breaks in strings.";
  }
  return call;
}

/// Servers parse the calls of earlier messages too, so these must be well-formed whatever the model sent.
json::object call_to_send_back(const ToolCall& call, const json::value& given) {
  static const RE2 valid_name(R"([\w-]{1,64})");
  json::object sent{{"id", call.id}, {"type", "function"}};
  sent["function"] = json::object{{"name", RE2::FullMatch(call.name, valid_name) ? call.name : "unknown"},
                                  {"arguments", json::serialize(call.arguments)}};
  // Gemini refuses a call that comes back without the signature of its thinking.
  if (const json::value& extra = at(given, "/extra_content"); extra.is_object())
    sent["extra_content"] = extra;
  return sent;
}

void read_calls(const json::array& given, const Redactor& redactor, Reply& reply) {
  std::set<std::string> ids;
  json::array sent;
  for (const json::value& each : given) {
    if (reply.calls.size() == max_calls_in_reply) break;
    ToolCall& call = reply.calls.emplace_back(read_call(each, redactor));
    // Mistral's templates take only nine letters and digits.
    while (call.id.empty() || !ids.insert(call.id).second) call.id = "c" + random_hex(4);
    // A server may close the brackets of what was cut off, so that half a patch parses.
    if (reply.is_cut_off && &each == &given.back())
      call.fault = "Your reply hit the limit on output, so this call may be incomplete. Send a smaller one.";
    sent.push_back(call_to_send_back(call, each));
  }
  if (!sent.empty()) reply.message["tool_calls"] = std::move(sent);
}

}  // namespace

std::expected<Reply, Fault> read_reply(long status, std::string_view body, const Redactor& redactor) {
  json::value top = parse_leniently(body);
  // Ollama's answer to a call that is not JSON. The same request may well get the same call again.
  if (status == 500 && complaint_in(top, "").starts_with("error parsing tool call"))
    return Reply{.is_garbled = true, .message = {{"role", "assistant"}, {"content", ""}}};
  if (status != 200 || !at(top, "/choices/0/message").is_object())
    return std::unexpected(read_fault(status, top, body, redactor));
  redactor.all(top);
  const json::value& message = at(top, "/choices/0/message");
  const std::string_view finish = text_at(top, "/choices/0/finish_reason");
  Reply reply{.content = redactor.text(read_content(at(message, "/content"))),
              .is_cut_off = finish == "length",
              .is_refusal = finish == "content_filter" || !text_at(message, "/refusal").empty()};
  if (reply.content.empty()) reply.content = text_at(message, "/refusal");
  reply.message = {{"role", "assistant"}, {"content", reply.content}};
  // DeepSeek requires its reasoning to be sent back along with the calls.
  if (const std::string_view thought = text_at(message, "/reasoning_content"); !thought.empty())
    reply.message["reasoning_content"] = thought;
  if (const json::array* calls = at(message, "/tool_calls").if_array()) read_calls(*calls, redactor, reply);
  const Usage usage{count_at(top, "/usage/prompt_tokens"), count_at(top, "/usage/completion_tokens")};
  if (usage.prompt > 0) reply.usage = usage;
  return reply;
}

bool looks_like_tool_call(std::string_view content) {
  static const RE2 call(
      R"(<tool_call>\s*[{<]|^\[TOOL_CALLS\]|<function=workspace_|"name"\s*:\s*"workspace_)");
  return RE2::PartialMatch(content, call);
}

}  // namespace cordon::model
