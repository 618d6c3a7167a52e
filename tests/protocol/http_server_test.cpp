#include <sys/socket.h>

#include <gmock/gmock.h>

#include "base/io.h"
#include "http_fixture.h"

namespace cordon::protocol {
namespace {

using http_client::Client;
using http_client::post_text;

http_client::Headers mirrored(const std::string& tool) {
  return {{"MCP-Protocol-Version", "2026-07-28"}, {"Mcp-Method", "tools/call"}, {"Mcp-Name", tool}};
}

TEST_F(Http, OneConnectionServesPipelinedRequestsInOrderWithoutASession) {
  Client client = connect();
  client.send(post_text(call_text(1, "hold")) + post_text(request_text(2, "initialize")) +
              post_text(cancel_text(9), {{"Mcp-Session-Id", "unknown"}}));
  service.take_held().respond({{"big", std::string(8 * mib, 'x')}});
  EXPECT_EQ(client.receive().at("result/big").as_string().size(), 8 * mib);
  const http_client::Response initialized = client.receive();
  EXPECT_EQ(initialized.headers.at("content-type"), "application/json");
  EXPECT_FALSE(initialized.headers.contains("mcp-session-id"));
  EXPECT_EQ(client.receive().status, 202);
  EXPECT_EQ(client.post(ping, {{"Connection", "close"}}).status, 200);
  EXPECT_TRUE(client.closed_by_server());
}

TEST_F(Http, StatusesAreThoseOfTheSpecification) {
  const std::string modern = call_text(1, "echo", modern_meta());
  const auto modern_with = [&](const std::string& header, const std::string& value) {
    http_client::Headers headers = mirrored("echo");
    headers[header] = value;
    return post_text(modern, headers);
  };
  const std::vector<std::tuple<std::string, int, int>> cases{
      {post_text(modern, mirrored("echo")), 200, 0},
      {modern_with("Mcp-Name", "=?base64?ZWNobw==?="), 200, 0},
      {modern_with("Mcp-Name", "hold"), 400, -32020},
      {modern_with("Mcp-Name", ""), 400, -32020},
      {post_text(call_text(1, "é", modern_meta()), mirrored("=?base64?w6k=?=")), 200, -32602},
      {post_text(call_text(1, "é", modern_meta()), mirrored("é")), 400, -32020},
      {post_text(call_text(1, "=?base64?!?=", modern_meta()), mirrored("=?base64?!?=")), 400, -32020},
      {post_text(call_text(1, "echo"), {{"Mcp-Method", "tools/call"}, {"Mcp-Name", "echo"}}), 200, 0},
      {post_text(call_text(1, "echo"), {{"Mcp-Method", "tools/list"}}), 400, -32020},
      {post_text(call_text(1, "echo"), {{"Mcp-Name", "hold"}}), 400, -32020},
      {modern_with("Mcp-Method", "Tools/Call"), 400, -32020},
      {modern_with("MCP-Protocol-Version", ""), 400, -32020},
      {modern_with("MCP-Protocol-Version", "2025-11-25"), 400, -32020},
      {post_text(call_text(1, "echo"), mirrored("echo")), 400, -32602},
      {post_text(call_text(1, "missing", modern_meta()), mirrored("missing")), 200, -32602},
      {post_text(request_text(1, "nope", {{"_meta", modern_meta()}}),
                 {{"MCP-Protocol-Version", "2026-07-28"}, {"Mcp-Method", "nope"}}),
       404, -32601},
      {post_text(request_text(1, "nope")), 200, -32601},
      {post_text(ping, {{"MCP-Protocol-Version", "1999"}}), 400, -32022},
      {post_text("[" + ping + "]", {{"MCP-Protocol-Version", "2025-03-26"}}), 200, 0},
      {post_text("[" + ping + "]", {{"MCP-Protocol-Version", "2025-06-18"}}), 400, -32600},
      {post_text(""), 400, -32700},
      {post_text("\xEF\xBB\xBF" + ping, {{"Content-Type", "Application/JSON; charset=utf-8"}}), 200, 0},
      {post_text(ping, {{"Accept", ""}}), 200, 0},
      {post_text(ping, {{"Accept", "text/html"}}), 406, -32600},
      {post_text(ping, {{"Content-Type", "text/plain"}}), 415, -32600},
      {post_text(ping, {{"Expect", "magic"}}), 417, -32600},
      {post_text(ping, {{"Host", ""}}), 400, -32600},
      {post_text(ping, {{"Origin", "https://other.test"}}), 403, -32600},
      {post_text(std::string(32 * mib + 1, ' ')), 413, -32600},
      {"GET /mcp HTTP/1.1\r\nHost: localhost\r\n\r\n", 405, -32600},
      {"DELETE /mcp HTTP/1.1\r\nHost: localhost\r\n\r\n", 405, -32600},
      {"GET /sse HTTP/1.1\r\nHost: localhost\r\n\r\n", 404, -32600}};
  for (const auto& [request, status, code] : cases) {
    SCOPED_TRACE(request.substr(0, 400));
    const http_client::Response response = connect().exchange(request);
    EXPECT_EQ(response.status, status);
    EXPECT_EQ(response.body.contains("\"error\"") ? response.at("error/code").as_int64() : 0, code);
  }
}

TEST_F(Http, AnAnswerIsAStreamOnlyOnceThereIsProgress) {
  Client client = connect();
  const std::string wants_progress = call_text(1, "hold", {{"progressToken", 5}});
  client.send(post_text(wants_progress));
  ToolCall call = service.take_held();
  call.progress("half way");
  EXPECT_EQ(client.receive().headers.at("content-type"), "text/event-stream");
  EXPECT_EQ(client.next_event().at_pointer("/params/message"), "half way");
  call.respond({{"done", true}});
  EXPECT_EQ(client.next_event().at_pointer("/result/done"), true);
  EXPECT_TRUE(client.next_event().is_null());

  client.send(post_text(wants_progress));
  service.take_held().respond({});
  EXPECT_EQ(client.receive().headers.at("content-type"), "application/json");

  client.send(post_text(wants_progress, {{"Accept", "application/json"}}));
  call = service.take_held();
  call.progress("unwanted");
  call.respond({});
  EXPECT_EQ(client.receive().at("id"), 1);
}

TEST_F(Http, HangingUpCancelsButEndingTheInputDoesNot) {
  Client old_client = connect();
  old_client.send(post_text(call_text(1, "hold")));
  const ToolCall old_call = service.take_held();
  ::shutdown(old_client.socket(), SHUT_WR);

  for (const std::string& request :
       {post_text(call_text(2, "hold")), post_text(call_text(1, "hold", modern_meta()), mirrored("hold"))}) {
    Client client = connect();
    client.send(request);
    const ToolCall call = service.take_held();
    client.hang_up();
    EXPECT_TRUE(support::eventually([&] { return call.cancelled.stop_requested(); }));
  }

  EXPECT_FALSE(old_call.cancelled.stop_requested());
  old_call.respond({});
  EXPECT_EQ(old_client.receive().status, 200);
}

TEST_F(Http, ACancellationReachesOnlyItsSendersRequest) {
  Client ada = connect();
  ada.send(post_text(call_text(1, "hold"), {{"User-Agent", "ada"}}));
  const ToolCall adas = service.take_held();
  Client bob = connect();
  bob.send(post_text(call_text(1, "hold"), {{"User-Agent", "bob"}}));
  const ToolCall bobs = service.take_held();

  EXPECT_EQ(connect().post(cancel_text(1), {{"User-Agent", "ada"}}).status, 202);
  EXPECT_TRUE(adas.cancelled.stop_requested());
  EXPECT_FALSE(bobs.cancelled.stop_requested());
  EXPECT_EQ(ada.receive().headers.at("content-type"), "text/event-stream");
  EXPECT_TRUE(ada.next_event().is_null());
}

TEST_F(Http, OnlyAnAdmittedClientIsToldToContinue) {
  options.auth_token = "secret";
  http_client::Headers headers{{"Expect", "100-continue"}, {"Content-Length", std::to_string(ping.size())}};
  EXPECT_EQ(connect().post("", headers).status, 401);
  headers["Authorization"] = "Bearer secret";
  Client client = connect();
  EXPECT_EQ(client.post("", headers).status, 100);
  EXPECT_EQ(client.exchange(ping).at("id"), 1);
}

TEST_F(Http, AListedPagePassesPreflightAndCanReadARefusal) {
  options.auth_token = "secret";
  options.allowed_origins = {"https://app.example"};
  const http_client::Response preflight =
      connect().exchange("OPTIONS /mcp HTTP/1.1\r\nHost: a\r\nOrigin: https://app.example\r\n\r\n");
  EXPECT_EQ(preflight.status, 204);
  EXPECT_EQ(preflight.headers.at("access-control-allow-origin"), "https://app.example");
  EXPECT_THAT(preflight.headers.at("access-control-allow-headers"), testing::HasSubstr("Mcp-Method"));
  const http_client::Response refusal = connect().post(ping, {{"Origin", "https://app.example"}});
  EXPECT_EQ(refusal.status, 401);
  EXPECT_EQ(refusal.headers.at("access-control-allow-origin"), "https://app.example");
}

TEST_F(Http, ConnectionsPastTheLimitAreToldSo) {
  options.limits.connections = 2;
  Client first = connect();
  Client second = connect();
  EXPECT_EQ(second.post(ping).status, 200);
  EXPECT_EQ(connect().post(ping).status, 503);
  first.hang_up();
  EXPECT_TRUE(support::eventually([&] { return connect().post(ping).status == 200; }));
}

TEST_F(Http, SlowAndIdleClientsAreDroppedButALongCallIsNot) {
  const std::chrono::seconds brief{1};
  options.limits = {.header_time = brief, .body_time = brief, .idle_time = brief};
  Client waiting = connect();
  waiting.send(post_text(call_text(1, "hold")));
  const ToolCall call = service.take_held();
  Client silent = connect();
  Client slow_head = connect();
  slow_head.send("POST /mcp HTTP/1.1\r\nHo");
  Client slow_body = connect();
  slow_body.send(post_text("{", {{"Content-Length", "9"}}));
  Client idle = connect();
  EXPECT_EQ(idle.post(ping).status, 200);

  EXPECT_TRUE(silent.closed_by_server());
  EXPECT_EQ(slow_head.receive().status, 408);
  EXPECT_EQ(slow_body.receive().status, 408);
  EXPECT_TRUE(idle.closed_by_server());
  call.respond({});
  EXPECT_EQ(waiting.receive().status, 200);
}

TEST_F(Http, ASignalStopsWaitsDeliversTheirAnswersAndOutlivesNone) {
  Client client = connect();
  client.send(post_text(call_text(1, "hold")));
  const ToolCall call = service.take_held();
  const std::stop_callback at_once(call.cancelled, [&] { call.respond({{"stopped", true}}); });
  Client stuck = connect();
  stuck.send(post_text(call_text(2, "hold", {{"progressToken", 1}})));
  const ToolCall stuck_call = service.take_held();

  stop();
  EXPECT_EQ(client.receive().at("result/stopped"), true);
  stuck_call.progress("after the server has gone");
  stuck_call.respond({});
  EXPECT_TRUE(stuck.closed_by_server());
}

}  // namespace
}  // namespace cordon::protocol
