#include "delegate/model/reasoning.h"

#include <algorithm>

#include <boost/json/serialize.hpp>

namespace cordon::model {

void ReasoningRules::learn_from(const Fault& fault) {
  refused_.insert(fault.fields.begin(), fault.fields.end());
  is_required_ |= fault.kind == Fault::Kind::wants_reasoning;
}

void ReasoningRules::apply(boost::json::array& messages) const {
  // DeepSeek wants the field in every message of the assistant's, even in one that Cordon has written.
  constexpr std::string_view required = "reasoning_content";
  const bool needs_it = is_required_ || std::ranges::any_of(messages, [&](const boost::json::value& each) {
                          return each.as_object().contains(required);
                        });
  for (boost::json::value& each : messages) {
    boost::json::object& message = each.as_object();
    if (needs_it && message.at("role") == "assistant") message.emplace(required, "");
    for (const std::string_view name : refused_) message.erase(name);
  }
}

size_t reasoning_bytes(const boost::json::array& messages) {
  size_t bytes = 0;
  for (const boost::json::value& message : messages) {
    for (const ReasoningField& field : reasoning_fields) {
      if (const boost::json::value* value = message.as_object().if_contains(field.name))
        bytes += boost::json::serialize(*value).size();
    }
  }
  return bytes;
}

}  // namespace cordon::model
