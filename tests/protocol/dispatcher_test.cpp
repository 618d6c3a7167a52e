#include "protocol/dispatcher.h"

#include <boost/json/parse.hpp>
#include <gmock/gmock.h>

#include "fake_service.h"
#include "protocol/jsonrpc.h"

namespace cordon::protocol {
namespace {

namespace json = boost::json;
using testing::HasSubstr;

struct Recording : Channel {
  void notify(std::string text) override { notifications.push_back(json::parse(text)); }
  void finish(Ending how, std::string text) override {
    EXPECT_FALSE(ending) << "finished twice";
    ending = how;
    if (!text.empty()) answer = json::parse(text, {}, {.max_depth = 2 * max_message_depth});
  }
  json::value at(const std::string& pointer) const { return answer.at_pointer("/" + pointer); }

  std::vector<json::value> notifications;
  std::optional<Ending> ending;
  json::value answer;
};

class Dispatch : public testing::Test {
 protected:
  std::shared_ptr<Recording> send(std::string_view text, const Delivery& delivery = {}) {
    auto channel = std::make_shared<Recording>();
    dispatcher.receive(text, delivery, channel);
    return channel;
  }

  FakeService service;
  Dispatcher dispatcher{service};
};

TEST_F(Dispatch, InitializeAgreesOnAHandshakeVersionAndMayRepeat) {
  const std::map<std::string, std::string> agreed{{"2024-11-05", "2024-11-05"}, {"2025-03-26", "2025-03-26"},
                                                  {"2025-06-18", "2025-06-18"}, {"2025-11-25", "2025-11-25"},
                                                  {"2026-07-28", "2025-11-25"}, {"1999", "2025-11-25"}};
  for (const auto& [asked, given] : agreed) {
    const auto reply = send(request_text(1, "initialize", {{"protocolVersion", asked}}));
    EXPECT_EQ(reply->at("result/protocolVersion").as_string(), given);
    EXPECT_EQ(reply->at("result/instructions"), "Be kind.");
    EXPECT_EQ(reply->at("result/serverInfo/version"), "1.2.3");
  }
}

TEST_F(Dispatch, OnlyModernResultsCarryTheModernFields) {
  EXPECT_EQ(send(request_text(1, "tools/list"))->at("result"), json::parse(R"({"tools":[{"name":"echo"}]})"));
  EXPECT_EQ(send(call_text(1, "echo", modern_meta("2025-06-18")))->at("result"), json::object());

  const json::value info = json::parse(
      R"({"io.modelcontextprotocol/serverInfo":{"name":"fake","title":"Fake","version":"1.2.3"}})");
  EXPECT_EQ(send(call_text(1, "echo", modern_meta()))->at("result"),
            (json::object{{"resultType", "complete"}, {"_meta", info}}));
  for (const char* method : {"tools/list", "server/discover"}) {
    const auto reply = send(request_text(1, method, {{"_meta", modern_meta()}}));
    EXPECT_EQ(reply->at("result/resultType"), "complete");
    EXPECT_EQ(reply->at("result/cacheScope"), "private");
    EXPECT_TRUE(reply->at("result/ttlMs").is_int64());
    EXPECT_EQ(reply->at("result/_meta"), info);
  }
}

TEST_F(Dispatch, ASubscriptionIsAcknowledgedAsEmptyAndEnds) {
  const json::value wanted = json::parse(R"({"toolsListChanged":true})");
  const auto reply =
      send(request_text(4, "subscriptions/listen", {{"_meta", modern_meta()}, {"notifications", wanted}}));
  EXPECT_THAT(reply->notifications, testing::ElementsAre(json::parse(R"({"jsonrpc":"2.0",
      "method":"notifications/subscriptions/acknowledged",
      "params":{"_meta":{"io.modelcontextprotocol/subscriptionId":4},"notifications":{}}})")));
  EXPECT_EQ(reply->at("result/resultType"), "complete");
  EXPECT_EQ(reply->at("result/_meta/io.modelcontextprotocol~1subscriptionId"), 4);
}

TEST_F(Dispatch, AnUnknownVersionGetsTheSupportedOnes) {
  const auto reply = send(call_text(1, "echo", modern_meta("2031-01-01")));
  EXPECT_EQ(reply->at("error/code"), -32022);
  EXPECT_EQ(reply->at("error/data"), json::parse(R"({"requested":"2031-01-01",
      "supported":["2026-07-28","2025-11-25","2025-06-18","2025-03-26","2024-11-05"]})"));
}

TEST_F(Dispatch, BadRequestsGetTheirCodeTheirCauseAndTheirId) {
  const auto with_argument = [](const std::string& value) {
    return R"({"method":"tools/call","params":{"id":1,"name":"echo","arguments":{"a":)" + value +
           R"(}},"jsonrpc":"2.0","id":7})";
  };
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {with_argument("tru"), -32700, "invalid JSON at byte"},
      {R"({"id":7,"method":"pi)", -32700, "ends too early"},
      {with_argument(std::string(5000, '9')), -32700, "out of range"},
      {with_argument("1e99999999999"), -32700, "out of range"},
      {with_argument(std::string(100'000, '[') + std::string(100'000, ']')), -32700, "limit of 64"},
      {with_argument("\"caf\xE9\""), -32700, "UTF-8"},
      {with_argument(R"("\ud83d")"), -32700, "surrogate"},
      {with_argument(R"("\uDE00 and more")"), -32700, "surrogate"},
      {with_argument(R"("\ud83d\u0041")"), -32700, "surrogate"},
      {R"({"id":7,"method":"ping"})", -32600, "jsonrpc"},
      {R"({"jsonrpc":"2.0","id":7})", -32600, "method"},
      {R"({"jsonrpc":"2.0","id":7,"method":"ping","params":[]})", -32600, "params"},
      {request_text(7, "prompts/list"), -32601, "prompts/list"},
      {request_text(7, "ping", {{"_meta", modern_meta()}}), -32601, "ping"},
      {request_text(7, "subscriptions/listen"), -32601, "subscriptions/listen"},
      {request_text(7, "subscriptions/listen", {{"_meta", modern_meta()}}), -32602, "notifications"},
      {request_text(7, "server/discover"), -32602, "protocolVersion"},
      {call_text(7, "echo", {{"io.modelcontextprotocol/protocolVersion", "2026-07-28"}}), -32602,
       "Capabilities"},
      {request_text(7, "tools/list", {{"cursor", "2"}}), -32602, "cursor"},
      {request_text(7, "tools/call"), -32602, "name"},
      {request_text(7, "tools/call", {{"name", "echo"}, {"arguments", 1}}), -32602, "arguments"},
      {call_text(7, "missing"), -32602, "Unknown tool: missing"},
      {call_text(7, "throw"), -32603, "out of luck"},
      {call_text(7, "forget"), -32603, "without a result"},
  };
  for (const auto& [text, code, cause] : cases) {
    SCOPED_TRACE(text.substr(0, 120));
    const auto reply = send(text);
    EXPECT_EQ(reply->at("id"), 7);
    EXPECT_EQ(reply->at("error/code"), code);
    EXPECT_THAT(reply->at("error/message").as_string().c_str(), HasSubstr(cause));
  }
}

TEST_F(Dispatch, AnErrorHasNoIdWhereNoneCanBeRead) {
  for (const char* text : {"hello", "5", "[]", R"({"jsonrpc":"2.0","id":null,"method":"ping"})",
                           R"({"jsonrpc":"2.0","id":1.5,"method":"ping"})"}) {
    const auto reply = send(text);
    EXPECT_EQ(reply->ending, Ending::malformed) << text;
    EXPECT_FALSE(reply->answer.as_object().contains("id")) << text;
  }
  const auto wide = send(std::string_view("\xFF\xFE{\0}\0", 6));
  EXPECT_THAT(wide->at("error/message").as_string().c_str(), HasSubstr("UTF-16"));
}

TEST_F(Dispatch, NestingIsAllowedUpToTheLimit) {
  const auto nested = [&](size_t depth) {
    return send(R"({"jsonrpc":"2.0","id":1,"method":"ping","x":)" + std::string(depth - 1, '[') +
                std::string(depth - 1, ']') + "}");
  };
  EXPECT_EQ(nested(64)->ending, Ending::answered);
  EXPECT_EQ(nested(65)->ending, Ending::malformed);
}

TEST(IdScanner, IsNotMisledByStringsOrNestedIdsInAnyPieces) {
  IdScanner scanner;
  for (const char byte :
       std::string_view(R"({"a":"\\\",\"id\":1,}","b":{"id":2},"c":"id", "id" : "x,}" })")) {
    scanner.feed({&byte, 1});
  }
  EXPECT_EQ(scanner.id(), "x,}");
}

TEST_F(Dispatch, NotificationsAndResponsesAreNeverAnswered) {
  for (const char* text : {R"({"jsonrpc":"2.0","method":"notifications/initialized"})",
                           R"({"jsonrpc":"2.0","method":"notifications/cancelled"})",
                           R"({"jsonrpc":"2.0","method":"notifications/cancelled","params":[1]})",
                           R"({"jsonrpc":"2.0","method":"tools/call","params":{"name":"throw"}})",
                           R"({"jsonrpc":"2.0","id":1,"result":{}})"}) {
    EXPECT_EQ(send(text)->ending, Ending::accepted) << text;
  }
}

TEST_F(Dispatch, ProgressRisesAndEndsWithTheAnswer) {
  send(call_text(1, "hold"));
  EXPECT_FALSE(service.take_held().progress);

  const auto reply = send(call_text(2, "hold", {{"progressToken", "t"}}));
  const ToolCall call = service.take_held();
  call.progress("one");
  call.progress("two");
  call.respond({});
  call.progress("late");
  ASSERT_EQ(reply->notifications.size(), 2);
  EXPECT_EQ(reply->notifications[1].at("params"),
            json::parse(R"({"progressToken":"t","progress":2,"message":"two"})"));
}

TEST_F(Dispatch, ACancelledRequestStopsAndSaysNothingMore) {
  const auto reply = send(call_text(1, "hold", {{"progressToken", 1}}));
  const ToolCall call = service.take_held();
  send(R"({"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"1"}})");
  EXPECT_FALSE(call.cancelled.stop_requested());

  const std::stop_callback at_once(call.cancelled, [&] { call.respond({}); });
  send(cancel_text(1));
  call.progress("late");
  EXPECT_TRUE(call.cancelled.stop_requested());
  EXPECT_EQ(reply->ending, Ending::cancelled);
  EXPECT_TRUE(reply->answer.is_null());
  EXPECT_TRUE(reply->notifications.empty());
}

TEST_F(Dispatch, ACancellationThatCouldMeanAnotherClientsRequestIsIgnored) {
  const Delivery lookalike{.sender = {.name = "node", .may_be_several = true}};
  send(call_text(1, "hold"), lookalike);
  send(call_text(1, "hold"), lookalike);
  const ToolCall first = service.take_held();
  const ToolCall second = service.take_held();
  send(cancel_text(1), lookalike);
  EXPECT_FALSE(first.cancelled.stop_requested());

  // The first client's cancellation crosses its answer.
  first.respond({});
  send(cancel_text(1), lookalike);
  EXPECT_FALSE(second.cancelled.stop_requested());
}

TEST_F(Dispatch, ABatchIsAnsweredAsOneArrayWhenAllHaveEnded) {
  const auto reply = send("[" + call_text(1, "hold") + "," + cancel_text(9) + "," + request_text(2, "ping") +
                          "," + request_text(3, "initialize") + "]");
  EXPECT_FALSE(reply->ending);
  service.take_held().respond({});
  ASSERT_EQ(reply->answer.as_array().size(), 3);
  EXPECT_EQ(reply->at("0/id"), 2);
  EXPECT_EQ(reply->at("1/error/code"), -32600);
  EXPECT_EQ(reply->at("2/id"), 1);
  EXPECT_EQ(send("[" + cancel_text(9) + "]")->ending, Ending::accepted);
}

TEST_F(Dispatch, BatchesAndPendingRequestsHaveLimits) {
  std::string batch = "[" + request_text(0, "ping");
  for (int id = 1; id < 64; ++id) batch += "," + request_text(id, "ping");
  EXPECT_EQ(send(batch + "]")->answer.as_array().size(), 64);
  EXPECT_EQ(send(batch + "," + request_text(64, "ping") + "]")->ending, Ending::malformed);

  for (int id = 0; id < 2048; ++id) ASSERT_FALSE(send(call_text(id, "hold"))->ending);
  EXPECT_EQ(send(call_text(2048, "echo"))->ending, Ending::overloaded);
  EXPECT_EQ(send(request_text(2048, "ping"))->at("result"), json::object());
  service.take_held().respond({});
  EXPECT_EQ(send(call_text(2048, "echo"))->ending, Ending::answered);
}

}  // namespace
}  // namespace cordon::protocol
