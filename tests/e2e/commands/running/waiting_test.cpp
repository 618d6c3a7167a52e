#include <algorithm>

#include <boost/json/serialize.hpp>
#include <fmt/core.h>

#include "fixture.h"

namespace cordon {
namespace {

class Waiting : public CommandTest {
 protected:
  int64_t send_poll(const Reply& started, boost::json::object params = {}) {
    params["name"] = "write_stdin";
    params["arguments"] = {{"command_id", started.str("command_id")}, {"yield_time_ms", 45'000}};
    return daemon.send("tools/call", std::move(params));
  }

  Reply start_gated() {
    return daemon.exec(fmt::format("{}; echo through", at_gate), {{"yield_time_ms", 0}});
  }
};

TEST_F(Waiting, APythonStatementThatTakesASecondComesBackWhole) {
  const Reply repl = daemon.exec("/usr/bin/python3 -q", {{"tty", true}});
  EXPECT_EQ(repl.str("stdout"), ">>> ");
  EXPECT_TRUE(repl.flag("waiting_for_input"));
  const std::string line = "import time; print(1); time.sleep(1); print(6 * 7)\n";
  const Reply slow = type(repl, line);
  EXPECT_EQ(slow.str("stdout"), line + "1\n42\n>>> ");
  EXPECT_TRUE(slow.flag("waiting_for_input"));
  const std::string long_line = fmt::format("len('{}')\n", std::string(5000, 'x'));
  EXPECT_TRUE(type(repl, long_line).str("stdout") == long_line + "5000\n>>> ");
  EXPECT_EQ(type(repl, "\x04").number("exit_code"), 0);
}

TEST_F(Waiting, ANodeStatementThatComputesOrAwaitsComesBackWhole) {
  REQUIRE_OR_SKIP(support::on_path("node"), "node is not installed");
  const Reply repl = daemon.exec("node", {{"tty", true}});
  EXPECT_TRUE(repl.str("stdout").ends_with("\n> ")) << repl;
  const std::string busy = "for (const end = Date.now() + 500; Date.now() < end;); 6 * 7\n";
  EXPECT_EQ(type(repl, busy).str("stdout"), busy + "42\n> ");
  const std::string awaiting = "await new Promise(done => setTimeout(done, 1000, 43))\n";
  EXPECT_EQ(type(repl, awaiting).str("stdout"), awaiting + "43\n> ");
}

TEST_F(Waiting, CtrlCInterruptsAStatementAndTheReplGoesOn) {
  const Reply repl = daemon.exec("/usr/bin/python3 -q", {{"tty", true}});
  const Reply busy = type(repl, "print(6 * 7); any(False for _ in range(10**10))\n", {{"wait_for", "^42\n"}});
  EXPECT_FALSE(busy.flag("waiting_for_input"));
  EXPECT_TRUE(type(repl, "\x03").str("stdout").ends_with("KeyboardInterrupt\n>>> "));
  EXPECT_EQ(type(repl, "1 + 1\n").str("stdout"), "1 + 1\n2\n>>> ");
}

TEST_F(Waiting, AQuestionOnStderrEndsTheCall) {
  const Reply asked = daemon.exec("read -rp 'Name: ' name; echo \"hello $name\"");
  EXPECT_EQ(asked.str("stderr"), "Name: ");
  EXPECT_TRUE(asked.flag("waiting_for_input"));
  EXPECT_EQ(type(asked, "you\n").str("stdout"), "hello you\n");
}

TEST_F(Waiting, APollOfAnIdleReaderWaitsInsteadOfSayingTheSameAgain) {
  const Reply started = daemon.exec("cat");
  const Reply polled = type(started, "", {{"yield_time_ms", 400}});
  EXPECT_GE(polled.number("elapsed_ms") - started.number("elapsed_ms"), 400);
}

TEST_F(Waiting, APatternMatchesCleanedNewOutputAcrossWrites) {
  const Reply first = daemon.exec(
      fmt::format(
          R"(printf 'port \033[1m8'; sleep 0.1; printf '0\033[m\n'; {}; echo 'port 81' >&2; sleep 600)",
          at_gate),
      {{"wait_for", R"(^port \d\d$)"}});
  EXPECT_TRUE(first.flag("wait_for_matched"));
  EXPECT_EQ(first.str("status"), "running");
  EXPECT_FALSE(type(first, "", {{"wait_for", "port"}, {"yield_time_ms", 50}}).flag("wait_for_matched"));
  open_gate();
  EXPECT_EQ(type(first, "", {{"wait_for", "port 81\n"}}).str("stderr"), "port 81\n");
}

TEST_F(Waiting, APatternIsFoundDeepInOutputThatCameBeforeTheCall) {
  const Reply started =
      daemon.exec(fmt::format("{}; seq 500000; touch written; sleep 600", at_gate), {{"yield_time_ms", 0}});
  open_gate();
  ASSERT_TRUE(support::eventually([&] { return support::exists(project.path("written")); }));
  EXPECT_TRUE(type(started, "", {{"wait_for", "^400000$"}}).flag("wait_for_matched"));
}

TEST_F(Waiting, TheNextActionPollsToTheEndAndTheResultStays) {
  const Reply started = start_gated();
  EXPECT_EQ(started.str("status"), "running");
  EXPECT_TRUE(started.at("exit_code").is_null());
  open_gate();
  EXPECT_EQ(daemon.follow(started).str("stdout"), "through\n");
  const Reply again = daemon.follow(started);
  EXPECT_EQ(again.number("exit_code"), 0);
  EXPECT_EQ(again.str("stdout"), "");
  EXPECT_EQ(daemon.call("read_output", {{"output_ref", again.str("output_ref")}}).str("content"),
            "through\n");
}

TEST_F(Waiting, WaitingCallsHoldUpNeitherAPingNorAnotherCommand) {
  const Reply started = start_gated();
  std::vector<int64_t> polls(100);
  std::ranges::generate(polls, [&] { return send_poll(started); });
  EXPECT_TRUE(daemon.receive(daemon.send("ping")).contains("result"));
  EXPECT_EQ(daemon.exec("touch gate").number("exit_code"), 0);
  std::string output;
  for (const int64_t poll : polls) {
    const Reply reply(daemon.receive(poll).at("result").as_object());
    EXPECT_EQ(reply.str("status"), "exited");
    output += reply.str("stdout");
  }
  EXPECT_EQ(output, "through\n");
}

TEST_F(Waiting, ACallSendsProgressAndItsCancellationLosesNothing) {
  const Reply started =
      daemon.exec(fmt::format("{}; echo early; touch written; sleep 600", at_gate), {{"yield_time_ms", 0}});
  const int64_t poll = send_poll(started, {{"_meta", {{"progressToken", "p"}}}});
  open_gate();
  ASSERT_TRUE(support::eventually([&] {
    daemon.receive(daemon.send("ping"));
    return !daemon.notifications().empty() && support::exists(project.path("written"));
  }));
  EXPECT_TRUE(boost::json::serialize(daemon.notifications()[0]).contains(started.str("command_id")));
  daemon.process().write(
      fmt::format(R"({{"jsonrpc":"2.0","method":"notifications/cancelled","params":{{"requestId":{}}}}})"
                  "\n",
                  poll));
  const Reply next = type(started, "", {{"yield_time_ms", 0}});
  EXPECT_EQ(next.str("status"), "running");
  EXPECT_EQ(next.str("stdout"), "early\n");
}

}  // namespace
}  // namespace cordon
