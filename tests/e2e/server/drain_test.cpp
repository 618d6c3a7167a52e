#include <csignal>

#include <gmock/gmock.h>

#include "http_daemon.h"

namespace cordon {
namespace {

/// The timeout is longer than any test's patience, so a daemon that exits did not wait for it.
class Drain : public testing::Test {
 protected:
  /// Leaves `caller` waiting on a command that has changed a file, and that changes another once `go` exists.
  void start_call(const std::string& timeout = "3600") {
    project.write("notes", "precious\n");
    project.sh(fmt::format(
        "mkdir -p ~/.config/cordon; echo 'drain_timeout = {}' > ~/.config/cordon/config.toml", timeout));
    daemon.emplace(project, std::vector<std::string>{"--auth-token", token});
    ASSERT_EQ(daemon->get("/readyz").status, 200);
    const char* cmd =
        "echo begun; echo oops > notes; until test -e go; do sleep 0.02; done; echo late > more; echo "
        "finished";
    caller.emplace(daemon->port)
        .send(http_client::post_text(
            tool_call_text("exec_command", {{"cmd", cmd}, {"yield_time_ms", 45'000}}), headers));
    ASSERT_TRUE(support::eventually([&] { return project.read("notes") == "oops\n"; }));
  }

  void begin_drain() {
    ::kill(daemon->process.pid(), SIGTERM);
    ASSERT_TRUE(support::eventually([&] { return daemon->get("/readyz").status == 503; }));
  }

  support::Reply answer() { return support::Reply(caller->receive().at("result").as_object()); }

  void expect_cut_short() {
    const support::Reply reply = answer();
    EXPECT_EQ(reply.str("diagnostics/0/code"), "SERVER_STOPPING") << reply;
    EXPECT_EQ(reply.str("stdout"), "begun\n");
    EXPECT_THAT(reply.str("status"), testing::AnyOf("terminated", "terminating"));
    EXPECT_THAT(reply.text(), testing::Not(testing::HasSubstr("write_stdin")));
  }

  void expect_a_clean_exit_with_the_change_on_record() {
    caller.reset();
    EXPECT_EQ(daemon->process.wait(), 0);
    // Had the daemon left the command's record open, this would count as the command's work too.
    project.write("by-the-user", "");
    const support::Finished undone = project.cordon({"undo", "--since", "1"});
    EXPECT_EQ(undone.status, 0) << undone.errors;
    EXPECT_EQ(project.read("notes"), "precious\n");
    EXPECT_FALSE(support::exists(project.path("more")));
    EXPECT_TRUE(support::exists(project.path("by-the-user")));
  }

  const std::string token = "0123456789abcdef";
  const http_client::Headers headers{{"Authorization", "Bearer " + token}, {"Accept", "application/json"}};
  support::Project project;
  std::optional<HttpDaemon> daemon;
  std::optional<http_client::Client> caller;
};

TEST_F(Drain, ACallUnderWayEndsWhileNewOnesAreRefused) {
  start_call();
  http_client::Client kept_open(daemon->port);
  ASSERT_EQ(kept_open.post(http_ping, headers).status, 200);
  begin_drain();
  EXPECT_EQ(daemon->get("/healthz").status, 200);
  EXPECT_EQ(daemon->get("/metrics", bearer(token)).status, 200);
  const std::string another = tool_call_text("exec_command", {{"cmd", "touch refused"}});
  const http_client::Response refusal = kept_open.post(another, headers);
  EXPECT_EQ(refusal.status, 503);
  EXPECT_THAT(refusal.body, testing::HasSubstr("shutting down, so nothing was done"));
  EXPECT_TRUE(kept_open.closed_by_server());
  kept_open.hang_up();
  EXPECT_EQ(http_client::Client(daemon->port).post(another, headers).status, 503);

  project.write("go", "");
  const support::Reply ended = answer();
  EXPECT_EQ(ended.str("status"), "exited");
  EXPECT_EQ(ended.str("stdout"), "begun\nfinished\n");
  EXPECT_FALSE(support::exists(project.path("refused")));
  expect_a_clean_exit_with_the_change_on_record();
}

TEST_F(Drain, TheTimeoutCutsACallShort) {
  start_call("1");
  ::kill(daemon->process.pid(), SIGTERM);
  expect_cut_short();
  EXPECT_THAT(daemon->process.errors(), testing::HasSubstr("--drain-timeout has passed"));
  expect_a_clean_exit_with_the_change_on_record();
}

TEST_F(Drain, ASecondSignalEndsIt) {
  start_call();
  begin_drain();
  ::kill(daemon->process.pid(), SIGTERM);
  expect_cut_short();
  expect_a_clean_exit_with_the_change_on_record();
  EXPECT_THAT(daemon->process.errors(), testing::HasSubstr("second signal"));
}

TEST_F(Drain, SigintDoesNotWait) {
  start_call();
  ::kill(daemon->process.pid(), SIGINT);
  expect_cut_short();
  expect_a_clean_exit_with_the_change_on_record();
  EXPECT_THAT(daemon->process.errors(), testing::Not(testing::HasSubstr("stopping once")));
}

TEST_F(Drain, ACancellationStillCountsAndACommandAloneHoldsNothingUp) {
  start_call();
  begin_drain();
  const std::string_view cancel =
      R"({"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}})";
  EXPECT_EQ(http_client::Client(daemon->port).post(cancel, headers).status, 202);
  EXPECT_EQ(caller->receive().status, 202);
  expect_a_clean_exit_with_the_change_on_record();
  EXPECT_THAT(daemon->process.errors(), testing::HasSubstr("commands that are still running: 1"));
}

TEST_F(Drain, ACommandThatHasYieldedMayTidyUpAndOneThatWillNotEndIsKilled) {
  start_call();
  for (const char* action : {"rm a.lock; exit", ""}) {
    const std::string cmd = fmt::format("touch a.lock; trap '{}' TERM; echo ready; sleep 600 & wait", action);
    const support::Reply started =
        daemon->call(token, "exec_command", {{"cmd", cmd}, {"wait_for", "ready"}, {"yield_time_ms", 45'000}});
    ASSERT_EQ(started.str("status"), "running") << started;
  }
  ::kill(daemon->process.pid(), SIGINT);
  expect_cut_short();
  caller.reset();
  EXPECT_EQ(daemon->process.wait(), 0);
  EXPECT_FALSE(support::exists(project.path("a.lock")));
}

TEST(Shutdown, FurtherSignalsDoNotCutTheRecordingShort) {
  const support::Project project;
  support::Daemon daemon(project);
  daemon.exec("trap 'touch asked' TERM; echo ready; while :; do sleep 0.02; done", {{"wait_for", "ready"}});
  daemon.process().close_input();
  ASSERT_TRUE(support::eventually([&] { return support::exists(project.path("asked")); }));
  for (const int signal : {SIGTERM, SIGINT}) ::kill(daemon.process().pid(), signal);
  EXPECT_EQ(daemon.process().wait(), 0);
  EXPECT_EQ(project.cordon({"undo"}).status, 0);
  EXPECT_FALSE(support::exists(project.path("asked")));
}

TEST(Shutdown, AnInteractiveShellDoesNotGoOnToItsNextCommand) {
  const support::Project project;
  support::Daemon daemon(project, {"--permission-mode", "trusted"});
  const support::Reply shell = daemon.exec("bash --norc -i");
  daemon.call("write_stdin", {{"command_id", shell.str("command_id")},
                              {"chars", "sh -c 'touch begun; exec sleep 600'; touch next\n"}});
  ASSERT_TRUE(support::eventually([&] { return support::exists(project.path("begun")); }));
  daemon.process().close_input();
  EXPECT_EQ(daemon.process().wait(), 0);
  EXPECT_FALSE(support::exists(project.path("next")));
}

}  // namespace
}  // namespace cordon
