#include <algorithm>
#include <string>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "base/text.h"
#include "exchange.h"
#include "property.h"
#include "protocol/jsonrpc.h"
#include "targets.h"

namespace cordon::fuzz {
namespace {

namespace json = boost::json;

/// `echo` answers at once, `hold` at the end, and `ask` after a question.
class ThreeTools final : public protocol::Service {
 public:
  const protocol::ServerIdentity& identity() const override { return identity_; }
  const json::array& tools() const override { return tools_; }
  bool has_tool(std::string_view name) const override {
    return name == "echo" || name == "hold" || name == "ask";
  }
  void instructions(const protocol::ClientAbilities& /*client*/,
                    std::function<void(std::string)> done) override {
    done("");
  }

  void call_tool(protocol::ToolCall call) override {
    if (call.progress) call.progress("started");
    if (call.name == "hold") return held.push_back(std::move(call));
    if (call.name == "ask" && call.client.elicitation && !call.answer)
      return call.ask({.method = "elicitation/create", .memo = "memo", .time_limit = std::chrono::hours(1)});
    call.respond({{"structuredContent", std::move(call.arguments)}});
  }

  std::vector<protocol::ToolCall> held;

 private:
  protocol::ServerIdentity identity_{"fuzz", "Fuzz", "1"};
  json::array tools_;
};

struct Recorder final : protocol::Channel {
  void notify(std::string notification) override {
    spoke_after_the_end |= !endings.empty();
    notifications.push_back(std::move(notification));
  }
  void finish(protocol::Ending ending, std::string text) override {
    endings.push_back(ending);
    answer = std::move(text);
  }

  std::vector<std::string> notifications;
  std::vector<protocol::Ending> endings;
  std::string answer;
  bool spoke_after_the_end = false;
};

json::value parse_line(std::string_view line) {
  require(is_utf8(line) && !line.contains('\n'), "a message is one line of UTF-8", line);
  json::error_code error;
  json::value value = json::parse(line, error, {}, {.max_depth = 2 * protocol::max_message_depth});
  require(!error, "a message is JSON", line);
  return value;
}

void check_answer(const json::value& answer, std::string_view line) {
  const json::object& members = answer.as_object();
  require(members.at("jsonrpc") == "2.0" && members.contains("result") != members.contains("error"),
          "an answer has a result or an error", line);
  if (members.contains("result"))
    return require(members.at("result").is_object() && members.contains("id"), "a result has an id", line);
  const json::value& error = members.at("error");
  require(error.at("code").is_int64() && !error.at("message").as_string().empty(), "an error says why", line);
  // A call whose question is still open at the end is dropped.
  require(error.at("code") != -32603 || error.at("message").as_string().ends_with("without a result"),
          "no input causes an internal error", line);
}

bool is_request(const json::value& message) {
  const json::object* members = message.if_object();
  return members != nullptr && members->contains("method") && !protocol::id_of(message).is_null();
}

void check_ending(std::string_view message, const Recorder& recorder) {
  require(recorder.endings.size() == 1 && !recorder.spoke_after_the_end, "a message ends once", message);
  std::ranges::for_each(recorder.notifications, parse_line);
  const auto sent = protocol::parse_json(message);
  if (recorder.answer.empty()) {
    return require(sent && (!is_request(*sent) || recorder.endings[0] == protocol::Ending::cancelled),
                   "a request is answered", message);
  }
  const json::value answer = parse_line(recorder.answer);
  if (const json::array* batch = answer.if_array()) {
    require(sent && !batch->empty() && batch->size() <= sent->as_array().size(), "a batch answers a batch");
    for (const json::value& each : *batch) check_answer(each, recorder.answer);
    return;
  }
  check_answer(answer, recorder.answer);
  if (sent && is_request(*sent))
    require(protocol::id_of(answer) == protocol::id_of(*sent), "an answer has its request's id",
            recorder.answer);
}

void check_id_scanner(std::string_view message) {
  protocol::IdScanner whole;
  whole.feed(message);
  protocol::IdScanner pieced;
  for (const std::string_view piece : pieces_of(message)) pieced.feed(piece);
  require(whole.id() == pieced.id(), "the id is the same wherever the pieces end");

  const auto sent = protocol::parse_json(message);
  if (!sent || !sent->is_object()) return;
  // Written anew, it has no member twice.
  const std::string plain = json::serialize(*sent);
  protocol::IdScanner scanner;
  scanner.feed(plain);
  require(scanner.id() == protocol::id_of(*sent) || (scanner.id().is_null() && plain.size() > 500),
          "the scanner finds the id that the parser finds", plain);
}

}  // namespace

void check_exchange(const std::vector<std::string_view>& messages, const protocol::Delivery& delivery) {
  ThreeTools service;
  std::vector<std::shared_ptr<Recorder>> recorders;
  {
    protocol::Dispatcher dispatcher(service);
    for (const std::string_view message : messages)
      dispatcher.receive(message, delivery, recorders.emplace_back(std::make_shared<Recorder>()));
    for (const protocol::ToolCall& call : service.held) call.respond({});
    dispatcher.stop_all();
  }
  for (size_t i = 0; i < messages.size(); ++i) check_ending(messages[i], *recorders[i]);
}

/// Each line of the input is a message on stdio.
void check_rpc(std::string_view input) {
  const std::vector<std::string_view> messages = split(input, '\n');
  std::ranges::for_each(messages, check_id_scanner);
  check_exchange(messages, {});
}

}  // namespace cordon::fuzz
