#include <algorithm>
#include <csignal>

#include <gmock/gmock.h>

#include "base/io.h"
#include "http_daemon.h"
#include "support/processes.h"

namespace cordon {
namespace {

using support::eventually;
using testing::HasSubstr;
using testing::Not;

class Monitored : public testing::Test {
 protected:
  void start(std::vector<std::string> flags = {}) {
    flags.insert(flags.end(), {"--auth-token", token});
    daemon.emplace(project, std::move(flags));
  }

  /// A call that succeeds, one that fails, one that is refused, a wrong token, and commands in three states.
  std::string scrape_after_some_work() {
    project.write("a.txt", "hello\n");
    start();
    EXPECT_EQ(daemon->call(token, "read_file", {{"path", "a.txt"}}).code(), "ok");
    EXPECT_EQ(daemon->call(token, "read_file", {{"path", "private-name"}}).code(), "NOT_FOUND");
    EXPECT_EQ(daemon->call(token, "exec_command", {{"cmd", "curl https://example.invalid"}}).code(),
              "PERMISSION_REQUIRED");
    for (const char* cmd : {"echo new > b.txt", "exit 3"})
      EXPECT_EQ(daemon->call(token, "exec_command", {{"cmd", cmd}, {"yield_time_ms", 45'000}}).str("status"),
                "exited");
    daemon->call(token, "exec_command", {{"cmd", "sleep 600"}, {"yield_time_ms", 0}});
    http_client::Client(daemon->port).post(tool_call_text("private_tool", {}), bearer(token));
    EXPECT_EQ(daemon->ping("a-wrong-token"), 401);
    std::string text;
    // A command is counted a moment after its call is answered.
    eventually([&] {
      text = daemon->get("/metrics", bearer(token)).body;
      return text.contains("duration_seconds_count 2\n") && text.contains("_running 1\n");
    });
    return text;
  }

  const std::string token = "0123456789abcdef";
  support::Project project;
  std::optional<HttpDaemon> daemon;
};

using Probes = Monitored;
using Metrics = Monitored;
using HeavyPromtool = Monitored;

TEST_F(Probes, NeedNoTokenTakeAnyHostAndSayOneWord) {
  start();
  const HttpDaemon tokenless(project);
  ASSERT_EQ(daemon->ping(""), 401);
  for (const HttpDaemon* each : {&std::as_const(*daemon), &tokenless}) {
    for (const char* path : {"/healthz", "/readyz"}) {
      const http_client::Response answer = each->get(path, {{"Host", "192.0.2.7:8765"}});
      EXPECT_EQ(answer.status, 200) << path;
      EXPECT_EQ(answer.body, "ok\n") << path;
    }
  }
  http_client::Client client(daemon->port);
  EXPECT_EQ(client.exchange("POST /readyz HTTP/1.1\r\nHost: a\r\n\r\n").status, 405);
  EXPECT_TRUE(client.closed_by_server());
  const std::string_view large = "GET /readyz HTTP/1.1\r\nHost: a\r\nContent-Length: 1000000\r\n\r\n";
  EXPECT_EQ(http_client::Client(daemon->port).exchange(large).status, 413);
}

TEST_F(Probes, LeaveNoRecord) {
  const std::string audit = project.outside() + "/audit";
  start({"--audit-log", audit});
  project.write("by-the-user", "");
  ASSERT_TRUE(eventually([&] { return daemon->get("/readyz").status == 200; }));
  const std::string log = daemon->process.errors();
  for (int i = 0; i < 50; ++i) EXPECT_EQ(daemon->get(i % 2 == 0 ? "/readyz" : "/healthz").status, 200);
  EXPECT_EQ(daemon->process.errors(), log);
  EXPECT_EQ(support::read_file(audit), "");
  EXPECT_THAT(daemon->get("/metrics", bearer(token)).body, Not(HasSubstr("outcome=")));
  const auto history = [&] { return boost::json::parse(project.cordon({"history", "--json"}).output); };
  EXPECT_EQ(history().at("patches").as_array().size(), 0);

  daemon->call(token, "exec_command", {{"cmd", "touch by-a-command"}, {"yield_time_ms", 45'000}});
  EXPECT_NE(support::read_file(audit), "");
  EXPECT_EQ(history().at("patches").as_array().size(), 1);
}

TEST_F(Probes, ADaemonWhoseSandboxIsLostIsAliveButNotReady) {
  start();
  ASSERT_EQ(daemon->get("/readyz").status, 200);
  const pid_t broker = support::children_of(daemon->process.pid()).at(0);
  ASSERT_EQ(support::proc_file(broker, "comm"), "cordon-broker\n");
  const std::vector<pid_t> helpers = support::children_of(broker);
  ::kill(broker, SIGKILL);
  for (const pid_t helper : helpers) ::kill(helper, SIGKILL);

  ASSERT_TRUE(eventually([&] { return daemon->get("/readyz").status == 503; }));
  EXPECT_EQ(daemon->get("/readyz").body, "not ready\n");
  EXPECT_EQ(daemon->get("/healthz").status, 200);
  EXPECT_THAT(daemon->process.errors(), HasSubstr("warning: not ready: "));
  EXPECT_EQ(daemon->call(token, "exec_command", {{"cmd", "true"}}).code(), "SANDBOX_UNAVAILABLE");
}

TEST_F(Probes, ADaemonWhoseHistoryIsDamagedIsNotReady) {
  ASSERT_EQ(project.cordon({"run", "--", "touch", "made"}).status, 0);
  project.sh("cd ~/.local/state/cordon/work-*/history; rm -f history.db-*; seq 5000 > history.db");
  start();
  EXPECT_EQ(daemon->get("/readyz").status, 503);
  EXPECT_THAT(daemon->process.errors(), HasSubstr("history.db"));
  EXPECT_EQ(daemon->call(token, "exec_command", {{"cmd", "true"}}).code(), "INTERNAL_ERROR");
}

TEST_F(Probes, ReadinessReturnsWithTheWorkspace) {
  start();
  ASSERT_EQ(::rename(project.workspace.c_str(), (project.workspace + ".away").c_str()), 0);
  EXPECT_EQ(daemon->get("/readyz").status, 503);
  EXPECT_THAT(daemon->process.errors(), HasSubstr("is gone"));
  ASSERT_EQ(::rename((project.workspace + ".away").c_str(), project.workspace.c_str()), 0);
  EXPECT_TRUE(eventually([&] { return daemon->get("/readyz").status == 200; }));
  EXPECT_THAT(daemon->process.errors(), HasSubstr("ready again"));
}

TEST_F(Metrics, AreGuardedLikeTheTools) {
  start();
  const http_client::Response answer = daemon->get("/metrics", bearer(token));
  EXPECT_EQ(answer.status, 200);
  EXPECT_THAT(answer.headers.at("content-type"), HasSubstr("text/plain; version=0.0.4"));
  for (const char* path : {"/metrics", "/metrics/", "/metrics?/healthz"}) {
    EXPECT_EQ(daemon->get(path).status, 401) << path;
    EXPECT_EQ(daemon->get(path, bearer("wrong")).status, 401) << path;
  }

  const HttpDaemon tokenless(project);
  EXPECT_EQ(tokenless.get("/metrics").status, 200);
  EXPECT_EQ(tokenless.get("/metrics", {{"Host", "rebound.test"}}).status, 403);
  EXPECT_EQ(tokenless.get("/metrics", {{"Origin", "https://other.test"}}).status, 403);
}

TEST_F(Metrics, ATokenOfTheirOwnOpensNothingElse) {
  const std::string file = project.outside() + "/scraper";
  const std::string scraper = "made-up-for-the-scraper";
  support::write_file(file, "\xEF\xBB\xBF" + scraper + "\r\n");
  start({"--metrics-token-file", file});
  EXPECT_EQ(daemon->get("/metrics", bearer(scraper)).status, 200);
  EXPECT_EQ(daemon->get("/metrics", bearer(token)).status, 200);
  EXPECT_EQ(daemon->get("/metrics").status, 401);
  EXPECT_EQ(daemon->get("/metrics", bearer(scraper + "x")).status, 401);
  EXPECT_EQ(daemon->ping(scraper), 401);

  const auto refusal = [&](const std::string& text) {
    support::write_file(file, text);
    return project.cordon({"--port", "0", "--auth-token", token, "--metrics-token-file", file}).errors;
  };
  EXPECT_THAT(refusal(token), HasSubstr("can call tools too"));
  EXPECT_THAT(project.cordon({"--port", "0", "--metrics-token-file", file}).errors, HasSubstr("has no use"));
  EXPECT_THAT(refusal("short"), HasSubstr("at least 16 characters"));
  EXPECT_THAT(refusal("made up for the scraper"), HasSubstr("no space"));
}

TEST_F(Metrics, CountTheWorkAndHoldNoneOfAClientsText) {
  const std::string text = scrape_after_some_work();
  EXPECT_THAT(split(text, '\n'),
              testing::IsSupersetOf({
                  R"(cordon_calls_total{tool="read_file",outcome="ok"} 1)",
                  R"(cordon_calls_total{tool="read_file",outcome="error"} 1)",
                  R"(cordon_calls_total{tool="exec_command",outcome="ok"} 3)",
                  R"(cordon_calls_total{tool="exec_command",outcome="refused"} 1)",
                  R"(cordon_call_duration_seconds_bucket{tool="read_file",le="600"} 2)",
                  R"(cordon_call_duration_seconds_bucket{tool="read_file",le="+Inf"} 2)",
                  R"(cordon_call_duration_seconds_count{tool="exec_command"} 4)",
                  R"(cordon_refusals_total{code="PERMISSION_REQUIRED",permission="network"} 1)",
                  R"(cordon_commands_total{outcome="succeeded"} 1)",
                  R"(cordon_commands_total{outcome="failed"} 1)",
                  "cordon_command_duration_seconds_count 2",
                  "cordon_commands_running 1",
                  "cordon_wrong_tokens_total 1",
                  "cordon_history_quota_bytes 5368709120",
              }))
      << text;
  EXPECT_THAT(text, testing::ContainsRegex("\ncordon_history_bytes [1-9]"));
  EXPECT_THAT(text, Not(HasSubstr("private")));
}

TEST_F(HeavyPromtool, AcceptsTheMetrics) {
  const auto check = [&](const std::string& text) {
    return support::run({"promtool", "check", "metrics"}, project.environment, project.workspace, text);
  };
  const std::string after_work = scrape_after_some_work();
  start();
  for (const std::string& text : {after_work, daemon->get("/metrics", bearer(token)).body}) {
    const support::Finished checked = check(text);
    EXPECT_EQ(checked.status, 0) << checked.output << checked.errors << text;
    EXPECT_NE(check(text + "cordon_calls_total{tool=unquoted} 1\n").status, 0);
  }
}

/// "LEVEL: MESSAGE" for each line. Throws for a line that is not JSON.
std::vector<std::string> json_log_lines(const std::string& log) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(trim(log), '\n')) {
    const boost::json::value record = boost::json::parse(line);
    EXPECT_THAT(record.at("time").as_string().c_str(),
                testing::MatchesRegex("[-0-9]{10}T[:0-9]{8}\\.[0-9]{3}Z"));
    lines.push_back(fmt::format("{}: {}", record.at("level").as_string().c_str(),
                                record.at("message").as_string().c_str()));
  }
  return lines;
}

TEST(JsonLog, EveryLineIsAnObjectAndThePasswordIsInNone) {
  support::Project project;
  project.workspace += "/\"quoted\" \\ \n \xff é";
  project.write("file", "");
  project.environment["CORDON_NO_SUCH_SETTING"] = "1";
  HttpDaemon daemon(
      project, {"--log-format", "json", "--log-level", "debug", "--oauth-mode", "--auth-token", "short"});
  EXPECT_EQ(daemon.ping("wrong"), 401);
  EXPECT_EQ(daemon.call("short", "exec_command", {{"cmd", "echo noise >&2"}, {"yield_time_ms", 45'000}})
                .str("stderr"),
            "noise\n");
  // No helper can add a line of its own.
  if (::geteuid() == 0) {
    const pid_t broker = support::children_of(daemon.process.pid()).at(0);
    std::vector<pid_t> helpers = support::children_of(broker);
    helpers.push_back(broker);
    for (const pid_t helper : helpers)
      EXPECT_EQ(project.sh(fmt::format("readlink /proc/{}/fd/2", helper)), "/dev/null\n");
  }
  ::kill(daemon.process.pid(), SIGTERM);
  EXPECT_EQ(daemon.process.wait(), 0);

  const std::vector<std::string> lines = json_log_lines(daemon.process.errors());
  for (const char* part :
       {"warning: CORDON_NO_SUCH_SETTING has no effect", "warning: the OAuth password for this run is in /",
        R"(/"quoted" \ \n \xff é in safe mode)", "info: refused a wrong", "debug: calling exec_command"})
    EXPECT_THAT(lines, testing::Contains(HasSubstr(part)));
}

TEST(JsonLog, SoIsTheReasonForNotStartingButNotASubcommandsError) {
  support::Project project;
  const auto refusal = [&](const std::vector<std::string>& flags) {
    const support::Finished finished = project.cordon(flags);
    EXPECT_EQ(finished.status, 2);
    return finished.errors;
  };
  EXPECT_THAT(refusal({"--log-format", "xml"}), HasSubstr("--log-format must be one of text, json"));
  EXPECT_THAT(json_log_lines(refusal({"--log-format", "json", "--drain-timeout", "soon"})),
              testing::ElementsAre("error: --drain-timeout must be 0 to 3600 seconds, not \"soon\"."));
  EXPECT_THAT(json_log_lines(refusal({"serve", "--log-format", "json", "--no-such-flag"})),
              testing::ElementsAre(HasSubstr("--no-such-flag")));

  project.sh("mkdir -p ~/.config/cordon; echo 'log_format = \"json\"' > ~/.config/cordon/config.toml");
  EXPECT_THAT(json_log_lines(refusal({"--workspace", "missing"})),
              testing::ElementsAre(HasSubstr("error: cannot use the workspace")));
  EXPECT_THAT(refusal({"status", "--workspace", "missing"}), testing::StartsWith("cordon: "));
}

}  // namespace
}  // namespace cordon
