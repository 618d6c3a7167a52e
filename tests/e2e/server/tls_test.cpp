#include <gmock/gmock.h>

#include "base/io.h"
#include "http_daemon.h"

namespace cordon {
namespace {

using testing::HasSubstr;

class Tls : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_OR_SKIP(support::on_path("openssl") && support::on_path("curl"), "openssl or curl is missing");
    own = make_certificate(project, "own");
    flags = {"--tls-cert", own + ".crt", "--tls-key", own + ".key"};
  }

  bool answers(const HttpDaemon& daemon, const std::string& trusted,
               std::vector<std::string> more = {}) const {
    return post_over_tls(project, daemon.port, trusted + ".crt", http_ping, std::move(more))
        .output.contains(R"("result")");
  }

  void expect_refused(std::vector<std::string> arguments, const std::string& cause) const {
    arguments.insert(arguments.end(), {"--port", "0"});
    const support::Finished refused = project.cordon(arguments);
    EXPECT_EQ(refused.status, 2) << cause;
    EXPECT_THAT(refused.errors, HasSubstr(cause));
  }

  support::Project project;
  std::string own;
  std::vector<std::string> flags;
};

TEST_F(Tls, CarriesLargeCallsAndStreamsInBothVersions) {
  const std::string token = make_token(project, {"a"});
  const HttpDaemon daemon(project, flags);
  EXPECT_THAT(daemon.process.errors(), HasSubstr("https://127.0.0.1:"));
  EXPECT_FALSE(answers(daemon, own));
  const std::string header = "Authorization: Bearer " + token;
  EXPECT_TRUE(answers(daemon, own, {"-H", header, "--tls-max", "1.2"}));
  EXPECT_TRUE(answers(daemon, own, {"-H", header, "--tlsv1.3"}));

  const std::string large(900 * kib, 'x');
  const std::string echo = tool_call_text(
      "exec_command",
      {{"cmd", "sleep 2; cat"}, {"stdin", large}, {"max_output_bytes", mib}, {"yield_time_ms", 45'000}},
      {{"progressToken", 1}});
  for (const char* version : {"--http1.1", "--http1.0"}) {
    const support::Finished streamed =
        post_over_tls(project, daemon.port, own + ".crt", echo, {"-H", header, version, "--no-alpn"});
    EXPECT_EQ(streamed.status, 0) << streamed.errors;
    EXPECT_TRUE(streamed.output.starts_with("event: message")) << version;
    EXPECT_TRUE(streamed.output.contains(large)) << version;
  }
}

TEST_F(Tls, PlainHttpAndOldVersionsAreToldWhy) {
  const HttpDaemon daemon(project, flags);
  const http_client::Response plain = http_client::Client(daemon.port).post(http_ping);
  EXPECT_EQ(plain.status, 400);
  EXPECT_THAT(plain.body, HasSubstr("use https://"));
  EXPECT_THAT(project.sh(fmt::format("openssl s_client -connect 127.0.0.1:{} -tls1_1 -cipher ALL:@SECLEVEL=0 "
                                     "</dev/null 2>&1 || true",
                                     daemon.port)),
              HasSubstr("alert protocol version"));
  EXPECT_TRUE(answers(daemon, own));
}

TEST_F(Tls, ARenewalIsPickedUpOnceItIsWhole) {
  const std::string renewed = make_certificate(project, "renewed");
  const std::string old = project.outside() + "/old";
  const HttpDaemon daemon(project, flags);
  EXPECT_FALSE(answers(daemon, renewed));

  project.sh(fmt::format("mv {0}.crt {1}.crt; cp {2}.crt {0}.crt", own, old, renewed));
  EXPECT_TRUE(answers(daemon, old));
  EXPECT_THAT(daemon.process.errors(), HasSubstr("keeping the old certificate"));
  project.sh(fmt::format("cp {}.key {}.key", renewed, own));
  EXPECT_TRUE(answers(daemon, renewed));
}

TEST_F(Tls, OneFileWithByteOrderMarksAndCrlfGivesTheWholeChain) {
  const std::string issuer = make_certificate(project, "issuer");
  const std::string both = project.outside() + "/all in one.pem";
  project.sh(fmt::format(
      R"(for f in {0}.key {0}.crt {1}.crt; do printf '\xef\xbb\xbf'; sed 's/$/\r/' $f; done > '{2}')", own,
      issuer, both));
  const HttpDaemon daemon(project, {"--tls-cert", both, "--tls-key", both});
  EXPECT_TRUE(answers(daemon, own));
  EXPECT_THAT(project.sh(fmt::format("openssl s_client -connect 127.0.0.1:{} </dev/null 2>&1", daemon.port)),
              testing::ContainsRegex("1 s:CN ?= ?issuer"));
}

TEST_F(Tls, UnusableFilesAreRefusedWithTheCause) {
  const std::string other = make_certificate(project, "other");
  project.sh(
      fmt::format("openssl pkey -in {0}.key -aes128 -passout pass:word -out {0}.locked;"
                  "openssl pkey -in {0}.key -outform DER -out {0}.der; iconv -t UTF-16 {0}.key > {0}.wide;"
                  "openssl genpkey -algorithm ed25519 -out {0}.ed; head -c 200 {0}.crt > {0}.cut",
                  own));
  const std::vector<std::pair<std::string, std::string>> keys{
      {other + ".key", "does not match"}, {own + ".ed", "does not match"},
      {own + ".locked", "is encrypted"},  {own + ".der", "is not PEM"},
      {own + ".wide", "is UTF-16"},       {own + ".crt", "holds no private key"},
      {own + ".gone", "No such file"}};
  for (const auto& [key, cause] : keys) expect_refused({"--tls-cert", own + ".crt", "--tls-key", key}, cause);
  expect_refused({"--tls-cert", own + ".key", "--tls-key", own + ".key"}, "holds no certificate");
  expect_refused({"--tls-cert", own + ".cut", "--tls-key", own + ".key"}, "is damaged");
  expect_refused({"--tls-cert", own + ".crt"}, "go together");
  if (::geteuid() == 0) return;
  project.sh(fmt::format("chmod 0 {}.key", own));
  expect_refused(flags, "Permission denied");
}

TEST_F(Tls, KeyAndTokenFilesMustBeOutOfTheReachOfCommands) {
  const std::string token = project.outside() + "/token";
  project.sh(
      fmt::format("echo 0123456789abcdef > {1}; cp {0}.key {0}.crt {1} .; ln -s {0}.key link", own, token));
  expect_refused({"--tls-cert", own + ".crt", "--tls-key", "own.key"}, "Commands could change");
  expect_refused({"--tls-cert", own + ".crt", "--tls-key", "link"}, "Commands could change");
  expect_refused({"--tls-cert", "own.crt", "--tls-key", own + ".key"}, "Commands could change");
  expect_refused({"--auth-token-file", "token"}, "Commands could change");
  expect_refused({"--auth-token-file", token, "--allow-write", project.outside()}, "Commands could change");
  expect_refused({"--auth-token-file", token, "--allow-read", project.outside()}, "Commands could read");
  expect_refused({"--metrics-token-file", "token"}, "Commands could change");
  expect_refused({"--metrics-token-file", token, "--allow-read", project.outside()}, "Commands could read");
  expect_refused({"--tls-cert", own + ".crt", "--tls-key", "/etc/group"}, "world's right to read");
  flags.insert(flags.end(), {"--allow-read", own + ".key"});
  expect_refused(flags, "Commands could read");
  EXPECT_EQ(HttpDaemon(project, {"--auth-token-file", token}).ping("0123456789abcdef"), 200);
}

}  // namespace
}  // namespace cordon
