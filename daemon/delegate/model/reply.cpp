#include "delegate/model/reply.h"

#include <algorithm>
#include <array>
#include <set>

#include <boost/json/serialize.hpp>
#include <re2/re2.h>

#include "base/crypto.h"
#include "base/text.h"
#include "delegate/model/lenient_json.h"
#include "delegate/model/reasoning.h"

namespace cordon::model {
namespace {

namespace json = boost::json;

/// The values of `finish_reason`, in lower case. Any other, such as "error", "aborted" or
/// "insufficient_system_resource", means that the server broke the reply off.
constexpr auto finish_reasons = std::to_array<std::pair<Finish, std::string_view>>({
    {Finish::whole,
     "stop tool_calls tool_call tool_use function_call end_turn eos eos_token stop_sequence complete "
     "completed"},
    {Finish::cut_off, "length max_tokens model_length token_limit model_context_window_exceeded"},
    {Finish::garbled, "function_call_filter malformed_function_call"},
    {Finish::refused, "content_filter refusal safety sensitive recitation prohibited_content"},
});

std::optional<Finish> finish_of(const json::value& choice) {
  if (!at(choice, "/error").is_null()) return std::nullopt;
  const std::string_view reason = text_at(choice, "/finish_reason");
  // Gemini appends a cause, as in "content_filter: PROHIBITED_CONTENT".
  const std::string word = to_lower(trim(reason.substr(0, reason.find(':'))));
  if (word.empty()) return Finish::unnamed;
  for (const auto& [finish, words] : finish_reasons) {
    if (std::ranges::count(split(words, ' '), word) > 0) return finish;
  }
  return std::nullopt;
}

/// Gemini and xAI count the model's thinking only in the total.
std::optional<Usage> read_usage(const json::value& top) {
  const int64_t prompt = count_at(top, "/usage/prompt_tokens");
  if (prompt == 0) return std::nullopt;
  return Usage{prompt, std::max(count_at(top, "/usage/completion_tokens"),
                                count_at(top, "/usage/total_tokens") - prompt)};
}

/// OpenRouter puts the cause in the choice, or beside it. The model's own words are no evidence of one.
Fault broken_off(const json::value& top, std::string_view reason, const Redactor& redactor) {
  const json::value& inner = at(top, "/choices/0/error");
  const json::value& error = inner.is_null() ? at(top, "/error") : inner;
  Fault fault{Fault::Kind::passing,
              fmt::format("The endpoint broke its reply off, with the finish_reason \"{}\".", reason)};
  if (!error.is_null()) fault = read_fault(200, json::object{{"error", error}}, "", redactor);
  fault.usage = read_usage(top).value_or(Usage());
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
    if (reply.finish == Finish::cut_off && &each == &given.back())
      call.fault = "Your reply hit the limit on output, so this call may be incomplete. Send a smaller one.";
    sent.push_back(call_to_send_back(call, each));
  }
  if (!sent.empty()) reply.message["tool_calls"] = std::move(sent);
}

/// The same request may well get the same call again, so the model is told of a garbled one instead.
std::expected<Reply, Fault> unless_garbled(Fault fault) {
  if (fault.kind != Fault::Kind::garbled_call) return std::unexpected(std::move(fault));
  return Reply{.finish = Finish::garbled, .message = {{"role", "assistant"}, {"content", ""}}};
}

}  // namespace

std::expected<Reply, Fault> read_reply(long status, std::string_view body, const Redactor& redactor) {
  json::value top = parse_leniently(body);
  if (status != 200 || !at(top, "/choices/0").is_object())
    return unless_garbled(read_fault(status, top, body, redactor));
  redactor.all(top);
  const json::value& choice = at(top, "/choices/0");
  const json::value& message = at(choice, "/message");
  const std::string reason =
      excerpt(redactor.complaint(text_at(choice, "/finish_reason").substr(0, 500)), 80);
  const std::optional<Finish> finish = finish_of(choice);
  // Gemini leaves the message out where a filter has stopped it.
  const bool has_message = message.is_object() || (finish != Finish::whole && finish != Finish::unnamed);
  if (!finish || !has_message || !at(top, "/error").is_null())
    return unless_garbled(broken_off(top, reason, redactor));

  Reply reply{.finish = text_at(message, "/refusal").empty() ? *finish : Finish::refused,
              .finish_reason = reason,
              .is_from_ollama = text_at(top, "/system_fingerprint") == "fp_ollama",
              .usage = read_usage(top)};
  if (reply.finish != Finish::garbled) reply.content = redactor.text(read_content(at(message, "/content")));
  if (reply.content.empty()) reply.content = text_at(message, "/refusal");
  reply.message = {{"role", "assistant"}, {"content", reply.content}};
  for (const auto& [name, kind] : reasoning_fields) {
    if (const json::value& value = at(message, fmt::format("/{}", name)); value.kind() == kind)
      reply.message[name] = value;
  }
  const json::array* calls = at(message, "/tool_calls").if_array();
  if (calls != nullptr && reply.finish != Finish::garbled && reply.finish != Finish::refused)
    read_calls(*calls, redactor, reply);
  // MiniMax has its reasoning in the text, and needs it back along with the calls.
  if (const std::string_view text = text_at(message, "/content");
      !reply.calls.empty() && trim(text).starts_with("<think>"))
    reply.message["content"] = text;
  return reply;
}

bool looks_like_tool_call(std::string_view content) {
  static const RE2 call(
      R"(<tool_call>\s*[{<]|^\[TOOL_CALLS\]|<function=workspace_|"name"\s*:\s*"workspace_)");
  return RE2::PartialMatch(content, call);
}

}  // namespace cordon::model
