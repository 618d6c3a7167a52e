// The fields in which a model's reasoning comes with its message. They go back as they came, since a server
// that misses them refuses the request, or has the model start its thinking anew.

#pragma once

#include <array>
#include <set>
#include <string_view>

#include <boost/json/value.hpp>

#include "delegate/model/fault.h"

namespace cordon::model {

struct ReasoningField {
  std::string_view name;
  boost::json::kind kind;
};

inline constexpr auto reasoning_fields = std::to_array<ReasoningField>({
    {"reasoning_content", boost::json::kind::string},  // DeepSeek, Kimi, llama.cpp
    {"reasoning", boost::json::kind::string},          // vLLM, Ollama, OpenRouter
    {"reasoning_details", boost::json::kind::array},   // OpenRouter, MiniMax
    {"thinking_blocks", boost::json::kind::array},     // LiteLLM
    {"extra_content", boost::json::kind::object},      // Gemini
});

/// What one endpoint's errors have shown about the reasoning that it takes.
class ReasoningRules {
 public:
  void learn_from(const Fault& fault);
  void apply(boost::json::array& messages) const;

 private:
  std::set<std::string_view> refused_;
  bool is_required_ = false;
};

/// The bytes of JSON that the reasoning in these messages takes.
size_t reasoning_bytes(const boost::json::array& messages);

}  // namespace cordon::model
