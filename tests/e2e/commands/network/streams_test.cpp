#include "fixture.h"

namespace cordon {
namespace {

using testing::HasSubstr;

/// Counts what it gets, and answers only after the client has finished. With "hang" it never answers.
constexpr std::string_view counting_server = R"(
import socket, threading
server = socket.create_server(("127.0.0.2", 0), backlog=1024)
print(server.getsockname()[1], flush=True)
hung = []
def count(client):
    got = client.makefile("rb").read()
    if b"hang" in got: return hung.append(client)
    client.sendall(b"%d" % len(got))
    client.close()
while True: threading.Thread(target=count, args=server.accept()[:1], daemon=True).start()
)";

constexpr std::string_view raw_client = R"(
import os, socket
def send(bytes):
    proxy = socket.create_connection(("127.0.0.1", int(os.environ["http_proxy"].split(":")[-1])))
    proxy.sendall(bytes)
    proxy.shutdown(socket.SHUT_WR)
    return proxy
def exchange(bytes): print(send(bytes).makefile("rb").read().decode())
)";

class Streams : public Network {
 protected:
  std::string run_client(const std::string& code) {
    project.write("client.py", std::string(raw_client) + code);
    return expect_works("python3 client.py");
  }
};

TEST_F(Streams, AnAnswerComesAfterTheClientHasFinishedAndAbandonedOnesHoldUpNobody) {
  support::Child server({"python3", "-c", std::string(counting_server)}, project.environment,
                        project.outside());
  serve_trusted();
  EXPECT_EQ(run_client(fmt::format(R"(
connect = b"CONNECT 127.0.0.2:{} HTTP/1.1\r\n\r\n"
for _ in range(300): send(connect + b"hang").close()
exchange(connect + b"x" * 8000000))",
                                   server.read_line())),
            "HTTP/1.1 200 Connection established\n\n8000000\n");
}

TEST_F(Streams, EachRequestOfAConnectionIsJudgedByItself) {
  const Site site = start_site();
  serve({"--permission-mode", "trusted", "--allow-host", "127.0.0.2"});
  const std::string answers = run_client(fmt::format(
      R"(exchange(b"GET {0}/hello HTTP/1.1\r\nHost: b.example\r\n\r\n" * 2 + b"GET http://b.example/ HTTP/1.1\r\n\r\n"))",
      site.url));
  EXPECT_THAT(answers, testing::ContainsRegex("200 OK.*hello\n.*200 OK.*hello\n.*403 Blocked"));
  EXPECT_THAT(run_client(R"(exchange(b"GET / HTTP/1.1\r\n\r\n"))"), HasSubstr("this is a proxy"));
  EXPECT_THAT(run_client(R"(exchange(b"\x04\x01\x00\x50"))"), HasSubstr("neither HTTP nor SOCKS5"));
}

TEST_F(Streams, TheNameInsideTlsMustBeTheOneThatWasAllowed) {
  const Site site = start_site("127.0.0.2", true);
  serve_trusted();
  project.write("front",
                fmt::format("curl -fsSk --connect-to ::127.0.0.2:{} https://other.example/hello", site.port));
  EXPECT_THAT(daemon->exec("sh front").str("diagnostics/0/evidence"),
              HasSubstr("its TLS names other.example"));
  EXPECT_EQ(site.process.errors(), "");
  EXPECT_EQ(project.sh("sh front"), "hello\n");
}

TEST_F(Streams, AProgramThatIgnoresTheProxyReachesAllowedNamesAndNoOthers) {
  // As the daemon's proxy, it stands for every name.
  const Site upstream = start_site("127.0.0.4");
  project.environment["all_proxy"] = upstream.url;
  serve({"--permission-mode", "trusted", "--allow-host", "*.site.test"});
  EXPECT_EQ(expect_works("curl -fsS --noproxy '*' http://a.site.test/hello"), "hello\n");
  EXPECT_THAT(upstream.process.errors(), HasSubstr("CONNECT a.site.test:80"));
  EXPECT_THAT(inside("curl -fsS --noproxy '*' http://other.test/").errors, HasSubstr("Could not resolve"));
}

TEST_F(Streams, AnAddressForOneCommandsNameServesNoOtherCommand) {
  const Site upstream = start_site("127.0.0.4");
  project.environment["all_proxy"] = upstream.url;
  project.write("hold.sh",
                "getent ahosts a.site.test | cut -d' ' -f1 | head -n 1 > address; echo ready; sleep 600");
  serve();
  const boost::json::object call{
      {"cmd", "sh hold.sh"}, {"wait_for", "ready"}, {"permissions", boost::json::array{"network"}}};
  daemon->call("exec_command", call);
  ASSERT_EQ(project.cordon({"permissions", "approve"}).status, 0);
  ASSERT_EQ(daemon->call("exec_command", call).str("stdout"), "ready\n");
  ASSERT_THAT(project.read("address"), testing::StartsWith("127.64."));
  EXPECT_NE(inside("curl -fsS --noproxy '*' http://$(cat address)/hello").status, 0);
  EXPECT_EQ(upstream.process.errors(), "");
}

}  // namespace
}  // namespace cordon
