#include <set>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "base/text.h"
#include "delegate/model/context.h"
#include "delegate/model/reply.h"
#include "property.h"
#include "targets.h"

namespace cordon::fuzz {
namespace {

constexpr std::string_view api_key = "sk-0123456789";

/// Adds the reply and a result for each call.
void check_reply(const model::Reply& reply, std::vector<boost::json::object>& conversation) {
  const std::string stored = boost::json::serialize(reply.message);
  require(!stored.contains(api_key) && !reply.content.contains(api_key), "a reply has no key", stored);
  boost::json::error_code error;
  boost::json::parse(stored, error);
  require(!error, "a message can be stored and read again", stored);
  conversation.push_back(reply.message);
  std::set<std::string> ids;
  for (const model::ToolCall& call : reply.calls) {
    const boost::json::value& sent = reply.message.at("tool_calls").at(ids.size());
    require(!call.id.empty() && sent.at("id").as_string() == call.id && ids.insert(call.id).second,
            "each call has an id of its own");
    require(boost::json::parse(sent.at("function").at("arguments").as_string(), error).is_object(),
            "arguments go back as a JSON object");
    conversation.push_back({{"role", "tool"}, {"tool_call_id", call.id}, {"content", stored + stored}});
  }
}

void check_fitting(const std::vector<boost::json::object>& conversation, size_t room) {
  const boost::json::array sent = model::fit_messages(conversation, room);
  size_t open_calls = 0;
  for (const boost::json::value& message : sent) {
    const bool is_result = message.at("role") == "tool";
    require(is_result == (open_calls > 0),
            "each call is followed by its result, and each result follows a call");
    require(is_utf8(message.at("content").as_string()), "a cut splits no character");
    const auto* calls = message.as_object().if_contains("tool_calls");
    open_calls = is_result ? open_calls - 1 : calls != nullptr ? calls->as_array().size() : 0;
  }
  require(open_calls == 0 && sent.front().at("content") == "Task", "the instruction and the last step stay");
}

}  // namespace

/// Each field is a status of three digits, and a body.
void check_model(std::string_view input) {
  const model::Redactor redactor{std::string(api_key)};
  const size_t room = input.size();
  std::vector<boost::json::object> conversation{boost::json::object{{"role", "user"}, {"content", "Task"}}};
  while (!input.empty()) {
    std::string_view body = take_field(input);
    const long status = parse_integer<long>(body.substr(0, 3)).value_or(200);
    body.remove_prefix(std::min<size_t>(3, body.size()));
    if (const auto reply = model::read_reply(status, body, redactor)) {
      check_reply(*reply, conversation);
    } else {
      require_printable(reply.error().message);
      require(!reply.error().message.contains(api_key.substr(2)), "a fault has no key",
              reply.error().message);
      const double share = reply.error().share_that_fits.value_or(0.5);
      require(share > 0 && share < 1, "an overflow asks for less");
    }
  }
  for (const size_t each : {size_t{0}, room, 4 * room}) check_fitting(conversation, each);
}

}  // namespace cordon::fuzz
