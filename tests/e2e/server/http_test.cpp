#include <fcntl.h>
#include <sys/fsuid.h>

#include <csignal>

#include <gmock/gmock.h>

#include "base/io.h"
#include "base/text.h"
#include "http_daemon.h"
#include "support/machine.h"
#include "support/project.h"

namespace cordon {
namespace {

using http_client::Client;
using testing::HasSubstr;

/// A socket belongs to the filesystem user of the thread that makes it.
Client client_of_another_user(uint16_t port) {
  ::setfsuid(61235);
  Client client(port);
  ::setfsuid(0);
  return client;
}

TEST(HttpDaemon, ServesAToolCallAndStopsCleanlyOnASignal) {
  const support::Project project;
  project.write("a.txt", "hello\n");
  HttpDaemon daemon(project);
  Client client(daemon.port);
  const http_client::Response read = client.post(
      R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read_file","arguments":{"path":"a.txt"}}})");
  EXPECT_EQ(read.at("result/structuredContent/content"), "hello\n");
  const http_client::Response card = Client(daemon.port).exchange(get_card);
  EXPECT_EQ(card.at("transport/endpoint"), "/mcp");
  EXPECT_EQ(card.at("auth/type"), "none");

  ::kill(daemon.process.pid(), SIGINT);
  EXPECT_TRUE(client.closed_by_server());
  EXPECT_EQ(daemon.process.wait(), 0);
}

TEST(HttpDaemon, ATokenGuardsTheEndpointButNotTheCard) {
  support::Project project;
  project.environment["CORDON_AUTH_TOKEN"] = "0123456789abcdef";
  const HttpDaemon daemon(project);
  const http_client::Response without = Client(daemon.port).post(http_ping);
  EXPECT_EQ(without.status, 401);
  EXPECT_EQ(without.headers.at("www-authenticate"), R"(Bearer realm="mcp")");
  const http_client::Response wrong = Client(daemon.port).post(http_ping, {{"Authorization", "Bearer 0"}});
  EXPECT_EQ(wrong.status, 401);
  EXPECT_THAT(wrong.headers.at("www-authenticate"), HasSubstr("invalid_token"));
  EXPECT_EQ(Client(daemon.port).post(http_ping, {{"Authorization", "Bearer 0123456789abcdef"}}).status, 200);
  EXPECT_EQ(Client(daemon.port).exchange(get_card).at("auth/type"), "bearer");
}

TEST(HttpDaemon, WithoutATokenOnlyDirectLocalRequestsPass) {
  support::Project project;
  project.environment["CORDON_ALLOWED_ORIGINS"] = "https://app.example";
  const HttpDaemon daemon(project);
  EXPECT_EQ(Client(daemon.port).post(http_ping, {{"Origin", "https://app.example"}}).status, 200);
  const http_client::Headers marks{
      {"Origin", "https://other.test"}, {"Host", "rebound.test"}, {"X-Forwarded-For", "192.0.2.1"}};
  for (const auto& mark : marks)
    EXPECT_EQ(Client(daemon.port).post(http_ping, {mark}).status, 403) << mark.first;
}

TEST(HttpDaemon, AnotherUserNeedsAToken) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can act as a second user";
  support::Project project;
  const HttpDaemon tokenless(project);
  project.environment["CORDON_AUTH_TOKEN"] = "0123456789abcdef";
  const HttpDaemon guarded(project);
  const http_client::Headers token{{"Authorization", "Bearer 0123456789abcdef"}};

  EXPECT_EQ(client_of_another_user(guarded.port).post(http_ping, token).status, 200);
  const http_client::Response refusal = client_of_another_user(tokenless.port).post(http_ping, token);
  EXPECT_EQ(refusal.status, 403);
  EXPECT_THAT(refusal.body, HasSubstr("uid 61235"));
}

TEST(HttpDaemon, RefusesToStartOnAPublicAddressWithoutATokenOrOnABusyPort) {
  const support::Project project;
  // An address reserved for documentation: even without the check nothing could listen on it.
  const support::Finished exposed = project.cordon({"--host", "192.0.2.1", "--port", "0"});
  EXPECT_NE(exposed.status, 0);
  EXPECT_THAT(exposed.errors, HasSubstr("--auth-token"));

  const HttpDaemon daemon(project);
  const support::Finished busy = project.cordon({"--port", std::to_string(daemon.port)});
  EXPECT_EQ(busy.status, 1);
  EXPECT_THAT(busy.errors, HasSubstr("choose another --port"));
}

TEST(HttpDaemon, EveryDescriptorIsCloseOnExec) {
  const support::Project project;
  // A confined daemon shows its descriptors to root alone.
  const HttpDaemon daemon(project, {"--sandbox", "off"});
  Client client(daemon.port);
  ASSERT_EQ(client.post(http_ping).status, 200);

  const std::string proc = fmt::format("/proc/{}", daemon.process.pid());
  const Fd folder(::open((proc + "/fdinfo").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const std::vector<std::string> numbers = list_names(folder.get()).value();
  int checked = 0;
  for (const std::string& number : numbers) {
    // The test runner may have left descriptors of its own open, and the daemon's may close meanwhile.
    const bool inherited = ::fcntl(parse_integer<int>(number).value(), F_GETFD) == 0;
    const std::string info = read_file_at(folder.get(), number, mib).value_or("");
    if (inherited || info.empty()) continue;
    const std::string_view flags = trim(split(info, '\n').at(1).substr(std::string_view("flags:").size()));
    EXPECT_NE(parse_integer<int>(flags, 8).value() & O_CLOEXEC, 0) << number << ": " << info;
    ++checked;
  }
  EXPECT_GE(checked, 4);
}

}  // namespace
}  // namespace cordon
