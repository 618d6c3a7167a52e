#include <gmock/gmock.h>

#include "base/io.h"
#include "http_fixture.h"
#include "protocol/sockets.h"
#include "support/scratch.h"

namespace cordon::protocol {
namespace {

namespace json = boost::json;
using http_client::Client;
using http_client::post_text;

/// Knows the tokens "ada" and "bob", and echoes a body at /page.
class FakeAuthority : public Authority {
 public:
  Result<std::optional<std::string>> identify(std::string_view token, const Approach& /*approach*/) override {
    if (token != "ada" && token != "bob") return std::nullopt;
    return fmt::format("fake:{}", token);
  }
  std::string challenge(const Approach& approach) const override {
    return fmt::format(R"(at="{}")", approach.base_url);
  }
  bool serves(std::string_view path) const override { return path == "/page"; }
  void serve(const HttpRequest& request, const Approach& /*approach*/,
             const std::function<void(HttpResponse)>& done) override {
    if (request.body == "throw") throw std::runtime_error("out of luck");
    const HttpHeaders headers{{"Content-Type", "text/html"}, {"Location", "/a\r\nSet-Cookie: b"}};
    answering_ = std::jthread(done, HttpResponse{HttpStatus::see_other, headers, request.body});
  }

 private:
  std::jthread answering_;
};

class Callers : public Http {
 protected:
  void SetUp() override { options.authorities = {std::make_shared<FakeAuthority>()}; }

  static http_client::Headers as(const std::string& token, http_client::Headers more = {}) {
    more["Authorization"] = "Bearer " + token;
    return more;
  }
};

TEST_F(Callers, TheChallengeHasEachAuthoritysPartAndAnErrorOnlyForAToken) {
  EXPECT_EQ(connect().post(ping).headers.at("www-authenticate"),
            R"(Bearer realm="mcp", at="http://127.0.0.1")");
  EXPECT_EQ(connect().post(ping, as("eve")).headers.at("www-authenticate"),
            R"(Bearer realm="mcp", error="invalid_token", at="http://127.0.0.1")");
}

TEST_F(Callers, AnAuthoritysPageNeedsNoTokenOrKnownOriginAndTakesASmallBody) {
  const std::string head = "POST /page?a HTTP/1.1\r\nHost: a\r\nOrigin: https://other.test\r\n";
  const std::string body(64 * kib, 'x');
  const http_client::Response page = connect().exchange(head + "Content-Length: 65536\r\n\r\n" + body);
  EXPECT_EQ(page.status, 303);
  EXPECT_EQ(page.body, body);
  EXPECT_EQ(page.headers.at("content-type"), "text/html");
  EXPECT_FALSE(page.headers.contains("set-cookie"));
  EXPECT_EQ(connect().exchange(head + "Content-Length: 65537\r\n\r\n").status, 413);
  EXPECT_EQ(connect().exchange(head + "Transfer-Encoding: chunked\r\n\r\n10001\r\nx" + body).status, 413);
  EXPECT_EQ(connect().exchange(head + "Content-Length: 5\r\n\r\nthrow").status, 500);
}

TEST_F(Callers, WrongTokensAreLimitedByAddressWhichHoldsBackOnlyAGuessableToken) {
  options.auth_token = "short";
  options.trust_proxy_headers = true;
  const auto from = [&](const char* address, const char* token) {
    return connect().post(ping, as(token, {{"X-Forwarded-For", address}}));
  };
  for (int i = 0; i < 20; ++i) ASSERT_EQ(from("192.0.2.1", "").status, 401);
  for (int i = 0; i < 10; ++i) ASSERT_EQ(from("192.0.2.1", "eve").status, 401);
  // The allowance comes back with time, so on a slow machine it may have to be used up again.
  EXPECT_TRUE(support::eventually([&] {
    const http_client::Response limited = from("192.0.2.1", "eve");
    return limited.status == 429 && limited.headers.contains("retry-after") &&
           from("192.0.2.1", "short").status == 429;
  }));
  EXPECT_EQ(from("192.0.2.1", "ada").status, 200);
  EXPECT_EQ(from("192.0.2.2", "eve").status, 401);
  EXPECT_EQ(from("192.0.2.2", "short").status, 200);
}

TEST_F(Callers, ANewConnectionDisplacesTheOldestThatHasShownNoToken) {
  options.limits = {.connections = 3, .header_time = 2 * support::patience};
  Client ada = connect();
  EXPECT_EQ(ada.post(ping, as("ada")).status, 200);
  Client older = connect();
  Client newer = connect();
  Client bob = connect();
  EXPECT_EQ(bob.post(ping, as("bob")).status, 200);
  EXPECT_TRUE(older.closed_by_server());
  EXPECT_EQ(newer.post(ping, as("bob")).status, 200);
  EXPECT_EQ(connect().post(ping, as("bob")).status, 503);
  EXPECT_EQ(ada.post(ping, as("ada")).status, 200);
}

TEST_F(Callers, OnlyItsCallerCancelsARequestOrAnswersItsQuestion) {
  const http_client::Headers session{{"Mcp-Session-Id", "elicits-1"}};
  Client ada = connect();
  ada.send(post_text(call_text(1, "hold"), as("ada", session)));
  const ToolCall call = service.take_held();
  EXPECT_EQ(call.caller, "fake:ada");
  call.ask({.method = "elicitation/create", .time_limit = support::patience});
  ASSERT_EQ(ada.receive().status, 200);
  const json::value id = ada.next_event().at("id");

  EXPECT_EQ(connect().post(cancel_text(1), as("bob", session)).status, 202);
  EXPECT_FALSE(call.cancelled.stop_requested());
  for (const char* name : {"bob", "ada"}) {
    const json::object answer{{"jsonrpc", "2.0"}, {"id", id}, {"result", json::object{{"by", name}}}};
    EXPECT_EQ(connect().post(json::serialize(answer), as(name, session)).status, 202);
  }
  EXPECT_EQ(service.take_held().answer.value_or(Answer()).result, (json::object{{"by", "ada"}}));
  connect().post(cancel_text(1), as("ada", session));
  EXPECT_TRUE(call.cancelled.stop_requested());
}

TEST_F(Callers, ARequestStateFitsOnlyItsCaller) {
  const http_client::Headers modern{
      {"MCP-Protocol-Version", "2026-07-28"}, {"Mcp-Method", "tools/call"}, {"Mcp-Name", "hold"}};
  json::object meta = modern_meta();
  meta["io.modelcontextprotocol/clientCapabilities"] = json::object{{"elicitation", json::object()}};
  Client ada = connect();
  ada.send(post_text(call_text(1, "hold", meta), as("ada", modern)));
  service.take_held().ask({.method = "elicitation/create", .memo = "kept", .time_limit = support::patience});
  const std::string again = request_text(
      2, "tools/call",
      {{"name", "hold"}, {"_meta", meta}, {"requestState", ada.receive().at("result/requestState")}});

  EXPECT_EQ(connect().post(again, as("bob", modern)).at("error/code"), -32602);
  ada.send(post_text(again, as("ada", modern)));
  EXPECT_EQ(service.take_held().answer.value_or(Answer()).memo, "kept");
}

TEST_F(Http, ServesAListeningSocketThatIsPassedInAndRefusesAnyOther) {
  const Fd unbound(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  options.listener = unbound.get();
  EXPECT_THAT(serve_http(service, options).error().message, testing::HasSubstr("not a listening TCP socket"));

  const Fd listener = listen_on(resolve_address("127.0.0.1", 0).value()).value();
  Client early(local_address(listener.get()).value().port());
  early.send(post_text(ping));
  options.listener = listener.get();
  options.host = "192.0.2.1";
  connect();
  EXPECT_EQ(early.receive().status, 200);
}

TEST_F(Http, ASocketThatIsPassedInNeedsATokenBeyondLoopback) {
  // An address reserved for documentation, so nothing can reach this socket.
  const SocketAddress address = resolve_address("192.0.2.1", 0).value();
  const Fd listener(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  ASSERT_EQ(::setsockopt(listener.get(), IPPROTO_IP, IP_FREEBIND, &on, sizeof on), 0);
  ASSERT_EQ(::bind(listener.get(), &address.any, sizeof address), 0);
  ASSERT_EQ(::listen(listener.get(), 1), 0);
  options.listener = listener.get();
  options.idle_exit = IdleExit();
  const Result<> refused = serve_http(service, options);
  ASSERT_FALSE(refused);
  EXPECT_THAT(refused.error().message, testing::HasSubstr("192.0.2.1 is not a loopback address"));

  options.auth_token = "0123456789abcdef";
  testing::internal::CaptureStderr();
  EXPECT_TRUE(serve_http(service, options));
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("plain HTTP beyond loopback"));
}

TEST_F(Http, TheIdleExitWaitsForTheServiceAndForEveryRequest) {
  std::atomic<bool> busy = true;
  std::atomic<int> beats = 0;
  const std::chrono::milliseconds brief{5};
  options.heartbeat = {brief, [&] { ++beats; }};
  options.idle_exit = {brief, [&] { return busy.load(); }};
  const auto stays = [&] {
    const int enough = beats + 10;
    return support::eventually([&] { return beats >= enough || ended; }) && !ended;
  };
  Client client = connect();
  EXPECT_EQ(client.post(ping).status, 200);
  EXPECT_TRUE(stays());

  const std::string request = post_text(call_text(1, "hold"));
  client.send(request.substr(0, 10));
  busy = false;
  EXPECT_TRUE(stays());
  client.send(request.substr(10));
  const ToolCall call = service.take_held();
  EXPECT_TRUE(stays());
  call.respond({});
  EXPECT_EQ(client.receive().status, 200);
  EXPECT_TRUE(support::eventually([&] { return ended.load(); }));
  stop();
}

TEST_F(Http, ATlsHandshakeHasTheHeadersTimeLimit) {
  const support::Scratch scratch;
  options.tls_cert = options.tls_key = scratch.path() + "/both.pem";
  const support::Finished made =
      support::run({"/usr/bin/openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=a",
                    "-keyout", options.tls_key, "-out", options.tls_cert},
                   {}, scratch.path());
  ASSERT_EQ(made.status, 0) << made.errors;
  options.limits.header_time = std::chrono::milliseconds(200);
  Client stalled = connect();
  stalled.send("\x16\x03\x01");
  EXPECT_TRUE(stalled.closed_by_server());
}

}  // namespace
}  // namespace cordon::protocol
