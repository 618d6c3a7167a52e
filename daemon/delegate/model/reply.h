// Reads what an OpenAI-compatible endpoint answers to a chat completion, in every form that servers give it.

#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/json/value.hpp>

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

struct Usage {
  int64_t prompt = 0;
  int64_t completion = 0;
};

struct Reply {
  /// Without the model's thinking.
  std::string content;
  std::vector<ToolCall> calls;
  /// It ran into the endpoint's limit on output.
  bool is_cut_off = false;
  /// It was a tool call that the server could not parse.
  bool is_garbled = false;
  /// The model or a filter declined.
  bool is_refusal = false;
  std::optional<Usage> usage;
  /// The assistant's message, in a form that every server takes back.
  boost::json::object message;
};

struct Fault {
  /// A retry can help with a `passing` fault but not a `lasting` one. `overflow` calls for a shorter request.
  enum class Kind { lasting, passing, overflow };

  Kind kind = Kind::lasting;
  /// One line without the key.
  std::string message;
  /// With `overflow`: the share of the request that would have fitted, if the endpoint says.
  std::optional<double> share_that_fits;
};

std::expected<Reply, Fault> read_reply(long status, std::string_view body, const Redactor& redactor);

/// Whether the text is a tool call that the server did not take for one.
bool looks_like_tool_call(std::string_view content);

}  // namespace cordon::model
