#include <sys/socket.h>

#include <atomic>

#include <gmock/gmock.h>

#include "sandbox/proxy/acceptor.h"
#include "sandbox/proxy/framing.h"
#include "sandbox/proxy/relay.h"
#include "sandbox/proxy/session.h"
#include "support/child.h"

namespace cordon::proxy {
namespace {

using namespace std::string_literals;

TEST(Handshake, APlainRequestIsWrittenAnewForItsOneDestination) {
  const std::string bytes =
      "POST HTTP://me@a.example:81?q#f HTTP/1.1\r\nHost: b.example\nProxy-Authorization: x\r\n"
      "Connection: keep-alive\r\nContent-Length: 2\r\n\r\n";
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_FALSE(parse_http_request(bytes.substr(0, size)).value());
  const Request request = parse_http_request(bytes + "hi").value().value();
  EXPECT_EQ(request.size, bytes.size());
  EXPECT_EQ(forwarded_head(request.plain.value(), request.destination, std::nullopt),
            "POST /?q HTTP/1.1\r\nHost: a.example:81\r\nContent-Length: 2\r\nConnection: close\r\n\r\n");
}

TEST(Handshake, WhatIsAmbiguousIsMalformed) {
  for (const std::string& line :
       {"GET / HTTP/1.1"s, "GET https://a/ HTTP/1.1"s, "GET http://a:0/ HTTP/1.1"s,
        "GET http://a:65536/ HTTP/1.1"s, "GET http:// HTTP/1.1"s, "CONNECT a HTTP/1.1"s,
        "CONNECT [::1:2 HTTP/1.1"s, "PRI * HTTP/2.0"s, "\x16\x03\x01"s}) {
    EXPECT_FALSE(parse_http_request(line + "\r\n\r\n")) << line;
  }
  for (const std::string& headers :
       {"Content-Length: 1\r\nTransfer-Encoding: chunked"s, "Content-Length: +1"s, "Content-Length : 1"s,
        "Transfer-Encoding: gzip"s, "A: b\r\n c: d"s, "A: b\rC: d"s, "A: " + std::string(70'000, 'x')}) {
    EXPECT_FALSE(parse_http_request("PUT http://a/ HTTP/1.1\r\n" + headers + "\r\n\r\n"))
        << headers.substr(0, 50);
  }
}

TEST(Handshake, SocksTakesEachKindOfAddressAndOnlyConnect) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\5\1\0\1\177\0\0\2\1\273"s, "127.0.0.2:443"},
      {"\5\1\0\3\3a.b\0\120"s, "a.b:80"},
      {"\5\1\0\4"s + std::string(15, '\0') + "\1\377\377", "[::1]:65535"}};
  for (const auto& [bytes, expected] : cases) {
    for (size_t size = 0; size < bytes.size(); ++size)
      EXPECT_FALSE(parse_socks_request(bytes.substr(0, size)).value());
    EXPECT_EQ(parse_socks_request(bytes).value().value().destination.text(), expected);
  }
  EXPECT_FALSE(parse_socks_request("\5\3\0\1\177\0\0\2\1\273"s));
  EXPECT_FALSE(parse_socks_greeting("\5\1\2").value().value().offers_no_authentication);
}

TEST(Framing, NothingAfterOneBodyPasses) {
  EXPECT_EQ(OneBody(2)("hiGET"), "hi");
  OneBody chunked(std::nullopt);
  std::string passed;
  for (const char c : "02;x=y\r\nhi\r\n0\r\nT: v\r\n\r\nGET"s) passed += chunked({&c, 1}).value();
  EXPECT_EQ(passed, "2\r\nhi\r\n0\r\n\r\n");
  for (const char* bad : {"x\r\n", "2\nhi", "2\r\nhix\r\n", "ffffffffffffffff\r\n"})
    EXPECT_FALSE(OneBody(std::nullopt)(bad)) << bad;
}

TEST(Framing, TheFinalResponseSaysThatTheConnectionCloses) {
  EXPECT_EQ(ClosingResponse()("HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK\r\nConnection: keep-alive\r\n\r\nhi"),
            "HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK\r\nConnection: close\r\n\r\nhi");
}

class Listening : public testing::Test {
 protected:
  void serve(Acceptor::Handler handler) {
    service = acceptor.serve(listener.get(), std::move(handler)).value();
  }
  Fd connect() const { return connect_to({&ipv4_loopback, 1}, port, open_host_socket, deadline).value(); }

  std::string read_to_end(const Fd& socket) const {
    std::string bytes;
    Result<> more;
    while (more) more = receive_more(socket.get(), bytes, deadline);
    EXPECT_EQ(more.error().system_error, ECONNRESET);
    return bytes;
  }

  const Deadline deadline{-1, support::patience};
  Fd listener = open_host_socket(AF_INET).value();
  uint16_t port = listen_on_loopback(listener.get(), 0).value();
  std::atomic<size_t> arrived = 0;
  Acceptor acceptor;
  std::unique_ptr<Acceptor::Service> service;
};

TEST_F(Listening, AnAnswerStillComesAfterTheClientHasFinishedSending) {
  const Fd origin = open_host_socket(AF_INET).value();
  const uint16_t origin_port = listen_on_loopback(origin.get(), 0).value();
  const auto counter = acceptor.serve(origin.get(), [&](int client, int /*stop*/) {
    std::string bytes;
    while (receive_more(client, bytes, deadline)) continue;
    EXPECT_TRUE(send_all(client, std::to_string(bytes.size()), deadline));
  });
  serve([&](int client, int stop) {
    serve_client(client, stop, [&](const Request& request, const Deadline& time) {
      return Link{connect_to({&ipv4_loopback, 1}, origin_port, open_host_socket, time).value(),
                  request.destination};
    });
  });
  const Fd client = connect();
  ASSERT_TRUE(
      send_all(client.get(), "CONNECT localhost:1 HTTP/1.1\r\n\r\n" + std::string(8'000'000, 'x'), deadline));
  ::shutdown(client.get(), SHUT_WR);
  EXPECT_EQ(read_to_end(client), "HTTP/1.1 200 Connection established\r\n\r\n8000000");
}

TEST_F(Listening, AnUnfinishedHandshakeIsDropped) {
  serve([](int client, int stop) { serve_client(client, stop, nullptr, std::chrono::milliseconds(50)); });
  EXPECT_EQ(read_to_end(connect()), "");
}

TEST_F(Listening, ClientsOverTheLimitWaitTheirTurnAndAllEndWithTheService) {
  serve([&](int client, int stop) {
    ++arrived;
    std::string bytes;
    EXPECT_FALSE(receive_more(client, bytes, {stop, 2 * support::patience}));
  });
  std::vector<Fd> clients(Acceptor::max_connections_each + 2);
  for (Fd& client : clients) client = connect();
  ASSERT_TRUE(support::eventually([&] { return arrived == Acceptor::max_connections_each; }));
  clients[0].reset();
  ASSERT_TRUE(support::eventually([&] { return arrived == Acceptor::max_connections_each + 1; }));

  service.reset();
  ASSERT_TRUE(stop_listening(listener.get()));
  EXPECT_EQ(read_to_end(clients[1]), "");
  EXPECT_EQ(read_to_end(clients.back()), "");
  EXPECT_EQ(arrived, Acceptor::max_connections_each + 1);
  EXPECT_TRUE(listen_on_loopback(listener.get(), 0));
}

TEST_F(Listening, TheProcessKnowsItsOwnPorts) {
  EXPECT_TRUE(is_listening_on(port).value());
  listener.reset();
  EXPECT_FALSE(is_listening_on(port).value());
}

}  // namespace
}  // namespace cordon::proxy
