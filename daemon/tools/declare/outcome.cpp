#include "tools/declare/outcome.h"

#include <algorithm>

#include <boost/json/serialize.hpp>

#include "base/crypto.h"
#include "base/text.h"
#include "protocol/json_writer.h"

namespace cordon::tools {
namespace {

namespace json = boost::json;
using permissions::Missing;

void common_result_fields(Fields<ToolResult>& fields) {
  fields.add_if_set("warnings", &ToolResult::warnings)
      .add_if_set("next_action", &ToolResult::next_action, NextAction::declare);
}

void need_fields(Fields<policy::Need>& fields) {
  fields.add("permission", [](const policy::Need& need) { return policy::name_of(need.permission); })
      .add("reason", &policy::Need::reason)
      .add_if_set("path", permissions::path_to_ask_for);
}

std::vector<std::string_view> missing_permission_names(const Missing& missing) {
  std::vector<std::string_view> names;
  for (const policy::Need& need : missing.needs) {
    const std::string_view name = policy::name_of(need.permission);
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

void missing_fields(Fields<Missing>& fields) {
  fields.add("permission", [](const Missing& all) { return policy::name_of(all.needs.front().permission); })
      .add("permissions", missing_permission_names)
      .add("missing", &Missing::needs, need_fields)
      .add_if_set("path", [](const Missing& all) { return all.needs.front().path; });
}

void request_fields(Fields<RequestState>& fields) {
  fields.add("status", [](const RequestState& request) { return request.is_pending ? "pending" : "denied"; })
      .add_if_set("request_id", &RequestState::id);
}

void request_detail_fields(Fields<RequestState>& fields) {
  fields.when(&RequestState::is_pending, [](Fields<RequestState>& pending) {
    pending.add("request_id", &RequestState::id)
        .add("approve_command", &RequestState::approve_command)
        .add_if_set("path", &RequestState::path);
  });
}

/// `failure` is null for the names alone.
void write_failure(FieldWriter& out, const Failure* failure) {
  Fields<Failure> fields(out, failure);
  fields.include(&Failure::request, request_fields)
      .add_if_set("next_action", &Failure::next_action, NextAction::declare);
  out.key("error");
  out.begin_object();
  fields.add("code", [](const Failure& each) { return describe(each.error.code).name; })
      .add("message", [](const Failure& each) { return std::string_view(each.error.message); })
      .add("category", [](const Failure& each) { return describe(each.error.code).category; })
      .add("retryable", [](const Failure& each) { return describe(each.error.code).retryable; });
  out.key("details");
  out.begin_object();
  fields.include(&Failure::missing, missing_fields).include(&Failure::request, request_detail_fields);
  if (failure != nullptr && failure->details) failure->details(out);
  out.end_object();
  out.end_object();
}

WriteFields fields_of_outcome(const Outcome<>& outcome) {
  return [&outcome](FieldWriter& out) {
    out.key("ok");
    out.flag(outcome.has_value());
    if (!outcome) return write_failure(out, &outcome.error());
    outcome->write_fields(out);
    detail::write_members<ToolResult>(out, outcome->operator->(), common_result_fields);
  };
}

void add_text_block(json::array& content, std::string_view text) {
  // Some model APIs refuse an empty text block.
  if (text.empty()) return;
  json::object block(2);
  block.emplace("type", "text");
  is_utf8(text) ? block.emplace("text", text) : block.emplace("text", to_valid_utf8(text));
  content.push_back(std::move(block));
}

json::array content_of(const Outcome<>& outcome) {
  json::array content;
  std::vector<std::string> last_lines;
  if (outcome) {
    const AnyResult& result = *outcome;
    for (const std::string& text : result.to_text()) add_text_block(content, text);
    if (const auto& image = result->image) {
      content.push_back(
          json::object{{"type", "image"}, {"data", to_base64(image->bytes)}, {"mimeType", image->mime_type}});
    }
    for (const std::string& warning : result->warnings) last_lines.push_back("Warning: " + warning);
  } else {
    const Error& error = outcome.error().error;
    last_lines.push_back(fmt::format("{}: {}", describe(error.code).name, error.message));
  }
  if (const auto& next = outcome ? (*outcome)->next_action : outcome.error().next_action)
    last_lines.push_back("Next: " + next->to_text());
  add_text_block(content, join(last_lines, "\n"));
  return content;
}

}  // namespace

NextAction NextAction::with(std::string_view argument, json::value value) && {
  arguments[argument] = std::move(value);
  return std::move(*this);
}

std::string NextAction::to_text() const {
  return fmt::format("{} {}", tool, json::serialize(arguments));
}

void NextAction::declare(Fields<NextAction>& fields) {
  fields.add("tool", &NextAction::tool).add("arguments", &NextAction::arguments);
}

json::object structured_content(const Outcome<>& outcome) {
  return to_json_object(fields_of_outcome(outcome));
}

json::object to_call_result(const Outcome<>& outcome, JsonForm form) {
  json::object result(3);
  result["content"] = content_of(outcome);
  result["structuredContent"] = form == JsonForm::for_reading
                                    ? json::value(structured_content(outcome))
                                    : protocol::prewritten(to_json_text(fields_of_outcome(outcome),
                                                                        outcome ? (*outcome)->size_hint : 0));
  result["isError"] = !outcome;
  return result;
}

size_t serialized_size(const Outcome<>& outcome) {
  return std::max(json::serialize(content_of(outcome)).size(),
                  to_json_text(fields_of_outcome(outcome)).size());
}

std::vector<std::string> common_field_names() {
  return field_names([](FieldWriter& out) {
    out.key("ok");
    detail::write_members<ToolResult>(out, nullptr, common_result_fields);
    write_failure(out, nullptr);
  });
}

}  // namespace cordon::tools
