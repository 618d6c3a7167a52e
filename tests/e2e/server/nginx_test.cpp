#include <netinet/in.h>
#include <sys/socket.h>

#include <gmock/gmock.h>

#include "http_daemon.h"
#include "support/scratch.h"

namespace cordon {
namespace {

using testing::HasSubstr;

constexpr const char* nginx_program = "/usr/sbin/nginx";

/// An nginx of the test's own, with one server on a loopback port.
class Nginx : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_OR_SKIP(::access(nginx_program, X_OK) == 0, "nginx is missing");
    token = make_token(project, {"a"});
  }

  void start(const std::string& listen_flags, const std::string& server) {
    // A bound socket that does not listen keeps the port for nginx.
    const int on = 1;
    sockaddr_in address{.sin_family = AF_INET, .sin_addr{htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    ASSERT_EQ(::setsockopt(reserved_.get(), SOL_SOCKET, SO_REUSEPORT, &on, sizeof on), 0);
    ASSERT_EQ(::bind(reserved_.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
    ASSERT_EQ(::getsockname(reserved_.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
    port = ntohs(address.sin_port);

    std::string config = "daemon off; master_process off; pid nginx.pid; events {} http { access_log off;\n";
    for (const char* kind : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"}) {
      config += fmt::format("{0}_temp_path {0};\n", kind);
    }
    config += fmt::format("server {{ listen 127.0.0.1:{} reuseport {}; {} }} }}", port, listen_flags, server);
    const std::string prefix = project.outside();
    project.sh(fmt::format("cat > {}/nginx.conf <<'END'\n{}\nEND", prefix, config));
    nginx_.emplace(std::vector<std::string>{nginx_program, "-e", "stderr", "-p", prefix, "-c", "nginx.conf"},
                   project.environment, prefix);
    const auto started = [&] { return support::exists(prefix + "/nginx.pid"); };
    support::eventually([&] { return started() || nginx_->errors().contains("[emerg]"); });
    ASSERT_TRUE(started()) << nginx_->errors();
  }

  /// The command cannot end before the test has seen progress, so a buffered stream fails it.
  void expect_streaming(const std::string& scheme, std::vector<std::string> curl) const {
    const std::string call = tool_call_text(
        "exec_command", {{"cmd", "until [ -e gate ]; do sleep 0.05; done"}, {"yield_time_ms", 45'000}},
        {{"progressToken", 1}});
    curl.insert(curl.begin(), {"curl", "-sSN", "-H", "Content-Type: application/json", "-H",
                               "Authorization: Bearer " + token, "-d", call,
                               fmt::format("{}://127.0.0.1:{}/mcp", scheme, port)});
    support::Child client(curl, project.environment, project.workspace);
    EXPECT_EQ(client.read_line(), "event: message");
    EXPECT_THAT(client.read_line(), HasSubstr("notifications/progress"));
    project.write("gate", "");
    EXPECT_THAT(client.read_to_end(), HasSubstr(R"("status":"exited")"));
    EXPECT_EQ(client.wait(), 0) << client.errors();
  }

  support::Project project;
  std::string token;
  uint16_t port = 0;

 private:
  Fd reserved_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::optional<support::Child> nginx_;
};

TEST_F(Nginx, ProgressStreamsWithTheDefaultProxySettings) {
  const HttpDaemon daemon(project);
  ASSERT_NO_FATAL_FAILURE(
      start("", fmt::format("location / {{ proxy_pass http://127.0.0.1:{}; }}", daemon.port)));
  expect_streaming("http", {});

  // Every client has the proxy's address here.
  const auto ping = [&](const std::string& sent) {
    return http_client::Client(port).post(http_ping, bearer(sent));
  };
  ASSERT_TRUE(support::eventually([&] { return ping("wrong").status == 429; }));
  EXPECT_EQ(ping(token).status, 200);
}

/// The example in docs/remote.md.
TEST_F(Nginx, TheDocumentedSetUpStreamsAndNamesTheRealClient) {
  const std::string stem = make_certificate(project, "proxy");
  const HttpDaemon daemon(project, {"--server-url", "https://cordon.example", "--trust-proxy-headers"});
  ASSERT_NO_FATAL_FAILURE(start("ssl", fmt::format(R"(
    server_name cordon.example;
    ssl_certificate {0}.crt;
    ssl_certificate_key {0}.key;
    location / {{
      proxy_pass http://127.0.0.1:{1};
      proxy_set_header X-Forwarded-For $remote_addr;
      client_max_body_size 32m;
      proxy_read_timeout 5m;
    }})",
                                                   stem, daemon.port)));
  expect_streaming("https", {"--cacert", stem + ".crt"});
  post_over_tls(
      project, port, stem + ".crt", http_ping,
      {"--interface", "127.0.0.7", "-H", "Authorization: Bearer wrong", "-H", "X-Forwarded-For: 192.0.2.1"});
  EXPECT_THAT(daemon.process.errors(), HasSubstr("token from 127.0.0.7"));
}

}  // namespace
}  // namespace cordon
