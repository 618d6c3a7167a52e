#include "delegate/model/context.h"

#include <algorithm>
#include <vector>

#include <boost/json/serialize.hpp>
#include <fmt/core.h>

#include "base/text.h"
#include "delegate/model/lenient_json.h"
#include "delegate/model/reasoning.h"

namespace cordon::model {
namespace {

using Message = boost::json::object;

constexpr std::string_view removed_output =
    "[This old output was removed to save room. Call again if you need it.]";
constexpr std::string_view removed_arguments = R"({"note":"These arguments were removed to save room."})";
constexpr size_t least_kept_output = 400;

bool has_role(const Message& message, std::string_view role) {
  return message.at("role").as_string() == role;
}

std::string_view content_of(const Message& message) {
  return message.at("content").as_string();
}

size_t size_of(const Message& message) {
  return message.empty() ? 0 : boost::json::serialize(message).size() + 1;
}

Message shortened(Message message, size_t limit) {
  const auto cut = [&](boost::json::value* text) {
    if (text != nullptr && text->is_string()) *text = cut_middle(text->get_string(), limit);
  };
  cut(message.if_contains("content"));
  for (const ReasoningField& field : reasoning_fields) cut(message.if_contains(field.name));
  if (boost::json::value* details = message.if_contains("reasoning_details")) {
    for (boost::json::value& detail : details->as_array()) {
      // Servers check a signature against its text.
      if (detail.is_object() && text_at(detail, "/signature").empty())
        cut(detail.get_object().if_contains("text"));
    }
  }
  if (boost::json::value* calls = message.if_contains("tool_calls")) {
    for (boost::json::value& call : calls->as_array()) {
      // Servers parse a call's arguments as JSON, so they are kept whole or dropped, never cut.
      boost::json::string& arguments = call.at("function").at("arguments").as_string();
      if (arguments.size() > limit) arguments = removed_arguments;
    }
  }
  return message;
}

/// Shrinks a copy of a conversation step by step. A dropped message stays in place, empty, until finish().
class MessageTrimmer {
 public:
  MessageTrimmer(std::span<const Message> conversation, size_t room)
      : messages_(conversation.begin(), conversation.end()), room_(room) {
    for (size_t i = 0; i < messages_.size(); ++i) {
      size_ += size_of(messages_[i]);
      if (has_role(messages_[i], "assistant")) latest_step_ = i;
    }
  }

  void remove_old_outputs() {
    for (size_t i = 0; i < latest_step_ && size_ > room_; ++i) {
      if (!has_role(messages_[i], "tool") || content_of(messages_[i]).size() <= least_kept_output) continue;
      Message emptied = messages_[i];
      emptied["content"] = removed_output;
      replace(messages_[i], std::move(emptied));
    }
  }

  void remove_old_steps() {
    bool removing = false;
    for (size_t i = 0; i < latest_step_; ++i) {
      if (!has_role(messages_[i], "tool")) removing = size_ > room_ && has_role(messages_[i], "assistant");
      if (removing) replace(messages_[i], {});
    }
  }

  /// The longest first, so that short texts stay whole.
  void shorten_latest_step(std::span<const Message> conversation) {
    size_t limit = 0;
    for (const Message& message : conversation.subspan(latest_step_))
      limit = std::max(limit, size_of(message));
    while (size_ > room_ && limit > least_kept_output) {
      limit = std::max(limit * 3 / 4, least_kept_output);
      for (size_t i = latest_step_; i < messages_.size(); ++i) {
        if (!has_role(conversation[i], "user")) replace(messages_[i], shortened(conversation[i], limit));
      }
    }
  }

  /// Some chat templates refuse a user's message that follows anything but the assistant's, and Kimi refuses
  /// a message with neither text nor calls.
  boost::json::array finish() {
    boost::json::array sent;
    for (Message& message : messages_) {
      if (message.empty()) continue;
      if (trim(content_of(message)).empty() && !message.contains("tool_calls"))
        message["content"] = "(Empty.)";
      Message* last = sent.empty() || !has_role(message, "user") ? nullptr : &sent.back().as_object();
      if (last != nullptr && has_role(*last, "user")) {
        last->at("content").as_string().append("\n\n").append(content_of(message));
        continue;
      }
      if (last != nullptr && has_role(*last, "tool"))
        sent.push_back(Message{{"role", "assistant"}, {"content", "(I was stopped here.)"}});
      sent.push_back(std::move(message));
    }
    return sent;
  }

 private:
  void replace(Message& message, Message other) {
    size_ = size_ - size_of(message) + size_of(other);
    message = std::move(other);
  }

  std::vector<Message> messages_;
  size_t room_;
  size_t size_ = 0;
  size_t latest_step_ = 0;
};

}  // namespace

std::string cut_middle(std::string_view text, size_t limit) {
  constexpr size_t line_bytes = 64;
  if (text.size() <= std::max(limit, line_bytes)) return std::string(text);
  const size_t half = (std::max(limit, line_bytes) - line_bytes) / 2;
  const std::string_view start = utf8_prefix(text, half);
  const std::string_view end = utf8_suffix(text, half);
  return fmt::format("{}\n[{} bytes left out here]\n{}", start, text.size() - start.size() - end.size(), end);
}

boost::json::array fit_messages(std::span<const Message> conversation, size_t room) {
  MessageTrimmer trimmer(conversation, room);
  trimmer.remove_old_outputs();
  trimmer.remove_old_steps();
  trimmer.shorten_latest_step(conversation);
  return trimmer.finish();
}

}  // namespace cordon::model
