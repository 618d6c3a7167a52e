#include "tools/declare/outcome.h"

#include <boost/json/serialize.hpp>

#include "base/crypto.h"
#include "base/text.h"

namespace cordon::tools {
namespace {

namespace json = boost::json;

void repair_strings(json::value& value) {
  if (json::string* text = value.if_string()) {
    if (!is_utf8(*text)) *text = to_valid_utf8(*text);
  } else if (json::array* items = value.if_array()) {
    for (json::value& item : *items) repair_strings(item);
  } else if (json::object* members = value.if_object()) {
    for (json::key_value_pair& member : *members) repair_strings(member.value());
  }
}

json::object text_block(std::string_view text) {
  json::object block(2);
  block.emplace("type", "text");
  block.emplace("text", text);
  return block;
}

std::string next_action_line(const NextAction& action) {
  return fmt::format("Next: {} {}", action.tool, json::serialize(action.arguments));
}

json::object envelope(json::array content, bool ok, json::object fields) {
  json::object structured(fields.size() + 1);
  structured["ok"] = ok;
  for (json::key_value_pair& field : fields) structured[field.key()] = std::move(field.value());
  json::object result(3);
  result["content"] = std::move(content);
  result["structuredContent"] = std::move(structured);
  result["isError"] = !ok;
  for (json::key_value_pair& member : result) repair_strings(member.value());
  return result;
}

json::object success_result(Success success) {
  json::array content;
  for (const std::string& text : success.text) {
    // Some model APIs refuse an empty text block.
    if (!text.empty()) content.push_back(text_block(text));
  }
  if (success.image) {
    content.push_back(json::object{{"type", "image"},
                                   {"data", to_base64(success.image->bytes)},
                                   {"mimeType", success.image->mime_type}});
  }
  std::vector<std::string> notes;
  notes.reserve(success.warnings.size() + 1);
  for (const std::string& warning : success.warnings) notes.push_back("Warning: " + warning);
  if (!notes.empty())
    success.fields["warnings"] = json::array(success.warnings.begin(), success.warnings.end());
  if (success.next_action) {
    success.fields["next_action"] = to_json(*success.next_action);
    notes.push_back(next_action_line(*success.next_action));
  }
  if (!notes.empty()) content.push_back(text_block(join(notes, "\n")));
  return envelope(std::move(content), true, std::move(success.fields));
}

json::object failure_result(Failure failure) {
  const CodeInfo& code = describe(failure.error.code);
  std::string text = fmt::format("{}: {}", code.name, failure.error.message);
  if (failure.next_action) {
    failure.fields["next_action"] = to_json(*failure.next_action);
    text += "\n" + next_action_line(*failure.next_action);
  }
  failure.fields["error"] = json::object{{"code", code.name},
                                         {"message", failure.error.message},
                                         {"category", code.category},
                                         {"retryable", code.retryable},
                                         {"details", std::move(failure.details)}};
  json::array content;
  content.push_back(text_block(text));
  return envelope(std::move(content), false, std::move(failure.fields));
}

}  // namespace

json::object to_json(const NextAction& action) {
  return {{"tool", action.tool}, {"arguments", action.arguments}};
}

json::object to_call_result(Outcome outcome) {
  return outcome ? success_result(std::move(*outcome)) : failure_result(std::move(outcome.error()));
}

}  // namespace cordon::tools
