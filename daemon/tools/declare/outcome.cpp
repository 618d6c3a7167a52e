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

std::vector<policy::Need> first_needs(const Missing& missing) {
  constexpr ptrdiff_t most = 20;
  return {missing.needs.begin(), missing.needs.begin() + std::min(most, std::ssize(missing.needs))};
}

void missing_fields(Fields<Missing>& fields) {
  fields.add("permission", [](const Missing& all) { return policy::name_of(all.needs.front().permission); })
      .add("permissions", missing_permission_names)
      .add("missing", first_needs, need_fields)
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
  fields.add_if_set("note", &RequestState::note);
}

/// `failure` is null for the names alone.
void write_failure(FieldWriter& out, const Failure* failure, bool with_next_action) {
  Fields<Failure> fields(out, failure);
  fields.include(&Failure::request, request_fields);
  if (with_next_action) fields.add_if_set("next_action", &Failure::next_action, NextAction::declare);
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

void write_outcome(FieldWriter& out, const Outcome<>& outcome, bool with_next_action) {
  out.key("ok");
  out.flag(outcome.has_value());
  if (!outcome) return write_failure(out, &outcome.error(), with_next_action);
  outcome->write_fields(out);
  if (with_next_action) detail::write_members<ToolResult>(out, outcome->operator->(), common_result_fields);
}

/// Passes on the start of each list and each string. The caller writes `truncated` itself.
class ClippingWriter final : public FieldWriter {
 public:
  ClippingWriter(FieldWriter& out, const Clip& clip) : out_(out), clip_(clip) {}

  void key(std::string_view name) override {
    skips_next_ = open_.size() == 1 && name == "truncated";
    if (open_.back().is_shown && !skips_next_) out_.key(name);
  }
  void text(std::string_view value) override {
    if (!shows_next()) return;
    out_.text(value.size() <= clip_.string_bytes
                  ? value
                  : std::string(utf8_prefix(value, clip_.string_bytes)) + "[...]");
  }
  void integer(int64_t value) override {
    if (shows_next()) out_.integer(value);
  }
  void flag(bool value) override {
    if (shows_next()) out_.flag(value);
  }
  void other(const json::value& value) override {
    if (shows_next()) out_.other(json::serialize(value).size() <= clip_.string_bytes ? value : nullptr);
  }
  void begin_object() override {
    if (open_.emplace_back(shows_next(), false).is_shown) out_.begin_object();
  }
  void begin_list() override {
    if (open_.emplace_back(shows_next(), true).is_shown) out_.begin_list();
  }
  void end_object() override {
    if (close()) out_.end_object();
  }
  void end_list() override {
    if (close()) out_.end_list();
  }

 private:
  struct Open {
    bool is_shown = true;
    bool is_list = false;
    size_t items = 0;
  };

  bool shows_next() {
    Open& open = open_.back();
    return !std::exchange(skips_next_, false) && open.is_shown &&
           (!open.is_list || open.items++ < clip_.items);
  }
  bool close() {
    const bool was_shown = open_.back().is_shown;
    open_.pop_back();
    return was_shown;
  }

  FieldWriter& out_;
  const Clip& clip_;
  std::vector<Open> open_{Open()};
  bool skips_next_ = false;
};

const std::optional<Clip>& clip_of(const Outcome<>& outcome) {
  return outcome ? (*outcome)->clip : outcome.error().clip;
}

const std::optional<NextAction>& next_action_of(const Outcome<>& outcome) {
  return outcome ? (*outcome)->next_action : outcome.error().next_action;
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
  const TextBlocks blocks = text_of(outcome);
  for (const std::string& text : blocks) {
    if (&text == &blocks.back() && outcome && (*outcome)->image) {
      const Image& image = *(*outcome)->image;
      content.push_back(
          json::object{{"type", "image"}, {"data", to_base64(image.bytes)}, {"mimeType", image.mime_type}});
    }
    add_text_block(content, text);
  }
  return content;
}

}  // namespace

WriteFields fields_of_outcome(const Outcome<>& outcome) {
  return [&outcome](FieldWriter& out) {
    if (!clip_of(outcome)) return write_outcome(out, outcome, true);
    ClippingWriter clipping(out, *clip_of(outcome));
    write_outcome(clipping, outcome, false);
    out.key("truncated");
    out.flag(true);
    if (outcome) {
      detail::write_members<ToolResult>(out, outcome->operator->(), common_result_fields);
    } else {
      Fields<Failure>(out, &outcome.error())
          .add_if_set("next_action", &Failure::next_action, NextAction::declare);
    }
  };
}

TextBlocks text_of(const Outcome<>& outcome) {
  TextBlocks blocks = outcome ? outcome->to_text()
                              : text_blocks(fmt::format("{}: {}", describe(outcome.error().error.code).name,
                                                        outcome.error().error.message));
  size_t room = clip_of(outcome).value_or(Clip()).text_bytes;
  for (std::string& block : blocks) {
    if (block.size() > room)
      block = room == 0 ? "" : std::string(utf8_prefix(block, room)) + "\n[Truncated: there is more.]";
    room -= std::min(room, block.size());
  }

  std::vector<std::string> last_lines;
  if (outcome) {
    for (const std::string& warning : (*outcome)->warnings) last_lines.push_back("Warning: " + warning);
  } else {
    last_lines = std::exchange(blocks, {});
  }
  if (const auto& next = next_action_of(outcome)) last_lines.push_back("Next: " + next->to_text());
  blocks.push_back(join(last_lines, "\n"));
  return blocks;
}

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
  if (form == JsonForm::for_reading) result["structuredContent"] = structured_content(outcome);
  if (form == JsonForm::for_sending) {
    result["structuredContent"] =
        protocol::prewritten(to_json_text(fields_of_outcome(outcome), outcome ? (*outcome)->size_hint : 0));
  }
  result["isError"] = !outcome;
  return result;
}

std::vector<std::string> common_field_names() {
  return field_names([](FieldWriter& out) {
    out.key("ok");
    detail::write_members<ToolResult>(out, nullptr, common_result_fields);
    write_failure(out, nullptr, true);
  });
}

}  // namespace cordon::tools
