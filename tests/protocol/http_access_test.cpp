#include "protocol/http_access.h"

#include <span>

#include <gtest/gtest.h>

#include "protocol/http_credentials.h"
#include "protocol/http_message.h"
#include "protocol/sockets.h"
#include "support/child.h"

namespace cordon::protocol {
namespace {

HttpAccess listing_access() {
  return HttpAccess::create({"HTTPS://App.Example:443/", "vscode-webview://abc"}).value();
}

bool source_admitted(const std::string& token, HttpHeaders headers) {
  return !listing_access().check_source({.headers = std::move(headers)}, !token.empty());
}

TEST(HttpAccess, AdmitsLoopbackAndListedOriginsOnly) {
  for (const char* token : {"", "secret"}) {
    for (const char* origin : {"http://localhost:3000", "https://127.0.0.1", "http://[::1]:1",
                               "https://app.example", "vscode-webview://abc"}) {
      EXPECT_TRUE(source_admitted(token, {{"host", "localhost"}, {"origin", origin}})) << origin;
    }
    for (const char* origin :
         {"", "null", "http://app.example", "https://app.example:444", "https://app.example.test",
          "http://localhost.test", "http://127.0.0.1.test", "http://localhost@other.test", "file://localhost",
          "http://localhost/path", "http://localhost, http://other.test"}) {
      EXPECT_FALSE(source_admitted(token, {{"host", "localhost"}, {"origin", origin}})) << origin;
    }
  }
}

TEST(HttpAccess, HostAndProxyHeadersMatterOnlyWithoutAToken) {
  for (const char* host : {"127.0.0.1:8765", "LOCALHOST", "[::1]:8765"}) {
    EXPECT_TRUE(source_admitted("", {{"host", host}})) << host;
  }
  const std::vector<HttpHeaders> remote{{{"host", "rebound.test:8765"}},
                                        {{"host", "0.0.0.0"}},
                                        {{"host", "rebound.test@localhost"}},
                                        {{"host", "localhost"}, {"host", "rebound.test"}},
                                        {{"host", "localhost"}, {"x-forwarded-for", "192.0.2.1"}},
                                        {{"host", "localhost"}, {"forwarded", "for=192.0.2.1"}},
                                        {{"host", "localhost"}, {"via", "1.1 proxy"}}};
  for (const HttpHeaders& headers : remote) {
    EXPECT_FALSE(source_admitted("", headers)) << headers.back().second;
    EXPECT_TRUE(source_admitted("secret", headers)) << headers.back().second;
  }
}

TEST(HttpAccess, OnlyTheExactTokenPasses) {
  const auto passes = [](const char* header) {
    return Credentials::create("secret", {})->check({.headers = {{"authorization", header}}}, {}).has_value();
  };
  for (const char* header : {"Bearer secret", "bearer  secret"}) EXPECT_TRUE(passes(header)) << header;
  for (const char* header : {"", "Bearer", "Bearer ", "secret", "Bearer secre", "Bearer secrets",
                             "Bearer SECRET", "Basic secret"}) {
    EXPECT_FALSE(passes(header)) << header;
  }
}

TEST(HttpAccess, ALoopbackPageGetsCorsOnlyBehindAToken) {
  const HttpRequest local{.headers = {{"origin", "http://localhost:3000"}}};
  const HttpAccess access = listing_access();
  EXPECT_TRUE(access.cors_headers(local, false).empty());
  EXPECT_FALSE(access.cors_headers(local, true).empty());
  EXPECT_FALSE(access.cors_headers({.headers = {{"origin", "https://app.example"}}}, false).empty());
  EXPECT_TRUE(access.cors_headers({.headers = {{"origin", "https://other.test"}}}, true).empty());
}

TEST(HttpAccess, SettingsThatCouldNeverMatchAreRefused) {
  for (const char* origin : {"*", "app.example", "https://*.example", "https://app.example/page"}) {
    EXPECT_FALSE(HttpAccess::create({origin})) << origin;
  }
  EXPECT_FALSE(Credentials::create("secret\r\n", {}));
}

TEST(SocketAddress, KnowsWhichAddressesAreLoopback) {
  for (const char* host : {"127.0.0.1", "127.9.9.9", "::1", "[::1]"}) {
    EXPECT_TRUE(resolve_address(host, 1).value().is_loopback()) << host;
  }
  for (const char* host : {"0.0.0.0", "::", "192.0.2.127", "128.0.0.1", "::ffff:192.0.2.1"}) {
    EXPECT_FALSE(resolve_address(host, 1).value().is_loopback()) << host;
  }
}

TEST(HttpParser, ReadsAChunkedRequestAByteAtATimeAndDropsTrailers) {
  HttpParser parser;
  std::string input;
  for (const char byte :
       std::string_view("POST /mcp HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n"
                        "2\r\nab\r\n1\r\nc\r\n0\r\nMcp-Name: late\r\n\r\n")) {
    ASSERT_FALSE(parser.done());
    input += byte;
    if (parser.read_head(input).value()) parser.read_body(input).value();
  }
  EXPECT_TRUE(parser.done());
  EXPECT_EQ(parser.request().body, "abc");
  EXPECT_EQ(parser.request().header("host"), "a");
  EXPECT_EQ(parser.request().header("mcp-name"), std::nullopt);
}

TEST(HttpParser, RefusesWhatIsTooLargeOrAmbiguous) {
  const std::string start = "POST /mcp HTTP/1.1\r\n";
  const std::string chunked = start + "Transfer-Encoding: chunked\r\n\r\n";
  const std::vector<std::pair<std::string, int>> cases{
      {start + "Content-Length: 33554432\r\n\r\n", 200},
      {start + "Content-Length: 33554433\r\n\r\n", 413},
      {chunked + "2000001\r\nab", 413},
      {start + "A: " + std::string(31 * kib, 'a') + "\r\n\r\n", 200},
      {start + "A: " + std::string(33 * kib, 'a'), 431},
      {chunked + "1;" + std::string(33 * kib, 'a'), 431},
      {start + "Content-Length: 1\r\nContent-Length: 2\r\n\r\n", 400},
      {start + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400},
      {start + "Transfer-Encoding: gzip\r\n\r\n", 400},
      {"\x16\x03\x01 a TLS hello\r\n\r\n", 400}};
  for (auto [input, status] : cases) {
    SCOPED_TRACE(input.substr(0, 80));
    HttpParser parser;
    auto read = parser.read_head(input);
    if (read.value_or(false)) read = parser.read_body(input);
    EXPECT_EQ(read ? 200 : std::to_underlying(read.error().status), status);
  }
}

TEST(PeerUser, BothSourcesNameTheOwnerOfAnOpenSocketAndNoneOfAClosedOne) {
  // Java reaches an IPv4 server through an IPv6 socket.
  const std::vector<std::pair<const char*, const char*>> routes{
      {"127.0.0.1", "127.0.0.1"}, {"::1", "::1"}, {"127.0.0.1", "::ffff:127.0.0.1"}};
  const bool has_ipv6 = listen_on(resolve_address("::1", 0).value()).has_value();
  for (const auto& [listen_at, connect_to] : std::span(routes).first(has_ipv6 ? 3 : 1)) {
    SCOPED_TRACE(connect_to);
    const Fd listener = listen_on(resolve_address(listen_at, 0).value()).value();
    const SocketAddress server = local_address(listener.get()).value();
    const SocketAddress target = resolve_address(connect_to, server.port()).value();
    Fd near_end(::socket(target.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    ASSERT_EQ(::connect(near_end.get(), &target.any, sizeof target), 0);
    Fd far_end;
    ASSERT_TRUE(support::eventually([&] {
      far_end.reset(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
      return static_cast<bool>(far_end);
    }));
    const SocketAddress client = peer_address(far_end.get()).value();

    EXPECT_EQ(owner_from_sock_diag(client, server).value(), ::geteuid());
    EXPECT_EQ(owner_from_proc(client, server).value(), ::geteuid());
    EXPECT_TRUE(check_same_user(far_end.get()));
    near_end.reset();
    EXPECT_FALSE(owner_from_sock_diag(client, server));
    EXPECT_FALSE(owner_from_proc(client, server));
    EXPECT_FALSE(check_same_user(far_end.get()));
  }
}

}  // namespace
}  // namespace cordon::protocol
