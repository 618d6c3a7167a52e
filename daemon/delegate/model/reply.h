// Reads what an OpenAI-compatible endpoint answers to a chat completion, in every form that servers give it.

#pragma once

#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/json/value.hpp>

#include "delegate/model/fault.h"
#include "delegate/model/redactor.h"

namespace cordon::model {

inline constexpr size_t max_calls_in_reply = 64;

struct ToolCall {
  /// Not empty, and no other call of the reply has it.
  std::string id;
  std::string name;
  boost::json::object arguments;
  /// Why it must not be run, as a sentence for the model. Empty otherwise.
  std::string fault;
};

enum class Finish {
  whole,
  /// `finish_reason` is null or empty. Some servers never give one.
  unnamed,
  /// It ran into the endpoint's limit on output.
  cut_off,
  /// It was a tool call that the server could not parse.
  garbled,
  /// The model or a filter declined.
  refused,
};

struct Reply {
  /// Without the model's thinking.
  std::string content;
  /// None where it is garbled or refused.
  std::vector<ToolCall> calls;
  Finish finish = Finish::whole;
  /// In the endpoint's words, and fit to be shown.
  std::string finish_reason;
  bool is_from_ollama = false;
  std::optional<Usage> usage;
  /// The assistant's message, to be stored and sent back.
  boost::json::object message;
};

/// A reply that does not end in a known way is a `passing` fault, since it may be half of one.
std::expected<Reply, Fault> read_reply(long status, std::string_view body, const Redactor& redactor);

/// Whether the text is a tool call that the server did not take for one.
bool looks_like_tool_call(std::string_view content);

}  // namespace cordon::model
