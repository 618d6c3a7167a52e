// The sandbox's own processes are killed, or descriptors and terminals run out.

#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "base/io.h"
#include "fixture.h"
#include "sandbox/messages.h"

namespace cordon {
namespace {

class Killed : public Fault {
 protected:
  pid_t broker() { return support::children_of(pid()).at(0); }
  pid_t helper() { return support::children_of(broker()).at(0); }

  void expect_reported_as_lost(const std::string& id, const std::vector<pid_t>& tree) {
    const Reply lost = call("write_stdin", {{"command_id", id}, {"yield_time_ms", 45'000}});
    EXPECT_EQ(lost.str("status"), "terminated");
    EXPECT_EQ(lost.str("diagnostics/0/code"), "SANDBOX_KILLED");
    EXPECT_TRUE(eventually([&] { return std::ranges::all_of(tree, has_ended); }));
  }
};

TEST_F(Killed, TheHelperTakesItsCommandsAlongAndEachSaysSo) {
  const std::string id = start_sleeper();
  const std::vector<pid_t> tree = descendants_of(broker());
  ASSERT_EQ(::kill(helper(), SIGKILL), 0);
  expect_reported_as_lost(id, tree);
  expect_all_works();
}

TEST_F(Killed, InitTakesOnlyItsOwnCommand) {
  const std::string id = start_sleeper();
  const std::vector<pid_t> inits = support::children_of(helper());
  const auto init = std::ranges::find_if(inits, [](pid_t one) { return !descendants_of(one).empty(); });
  ASSERT_NE(init, inits.end());
  const std::vector<pid_t> tree = descendants_of(*init);
  const std::string other = start_sleeper();
  ASSERT_EQ(::kill(*init, SIGKILL), 0);
  expect_reported_as_lost(id, tree);
  expect_all_works();
  const Reply stopped =
      call("kill_command", {{"command_id", other}, {"signal", "KILL"}, {"kill_wait_ms", 45'000}});
  EXPECT_EQ(stopped.str("status"), "killed");
  EXPECT_FALSE(stopped.has("diagnostics/0"));
}

TEST_F(Killed, AHelperIsReplacedThoughAChildStillHoldsItsChannel) {
  ASSERT_EQ(exec("true").number("exit_code"), 0);
  const pid_t victim = helper();
  const Fd handle = open_process(victim);
  const Fd channel(static_cast<int>(::syscall(SYS_pidfd_getfd, handle.get(), sandbox::helper_channel_fd, 0)));
  ASSERT_TRUE(channel) << "cannot copy the helper's channel: errno " << errno;
  ASSERT_EQ(::kill(victim, SIGKILL), 0);
  ASSERT_TRUE(eventually([&] { return has_ended(victim); }));
  EXPECT_EQ(exec("true").number("exit_code"), 0);
}

TEST_F(Killed, AHelperThatDiesDuringALaunchNeverRunsACommandTwice) {
  for (int round = 0; round < 24; ++round) {
    ASSERT_EQ(exec("true").number("exit_code"), 0) << round;
    const std::vector<pid_t> helpers = support::children_of(broker());
    ASSERT_FALSE(helpers.empty()) << "a command ran without a helper";
    const pid_t victim = helpers.back();
    const std::string log = fmt::format("log{}", round);
    project.write(log, "");
    const int64_t id = served().send(
        "tools/call", {{"name", "exec_command"}, {"arguments", {{"cmd", "echo ran >> " + log}}}});
    std::this_thread::sleep_for(std::chrono::microseconds(150 * round));
    ::kill(victim, SIGKILL);
    const Reply reply(served().receive(id).at("result").as_object());
    ASSERT_TRUE(eventually([&] { return has_ended(victim); }));
    EXPECT_THAT(project.read(log), testing::AnyOf("", "ran\n"));
    if (reply.ok()) continue;
    expect_refusal(reply, "SANDBOX_UNAVAILABLE", "The next call starts a new sandbox");
  }
}

using UsedUp = Fault;

/// Whichever descriptor is the first that cannot be had, a call gives its true answer or names the cause.
TEST_F(UsedUp, DescriptorsNeverGiveAWrongAnswer) {
  project.write(".gitignore", "ignored.txt\n");
  project.write("ignored.txt", "alpha\n");
  project.write(".env", "alpha=hidden\n");
  project.write("hooks/pre-commit", "");
  project.sh("git config core.hooksPath hooks");
  project.write("src/a.txt", "alpha\nbeta\n");
  struct Case {
    std::string tool;
    boost::json::object arguments;
    std::string field;
  };
  const std::vector<Case> cases{
      {"read_file", {{"path", "src/a.txt"}}, "content"},
      {"list_files", {}, "files"},
      {"list_dir", {{"recursive", true}}, "entries"},
      {"search_text", {{"query", "alpha"}}, "matches"},
      {"git_status", {}, "entries"},
      {"git_diff", {}, "diff"},
      {"git_log", {}, "commits"},
      {"git_show", {}, "content"},
      {"git_blame", {{"path", "src/a.txt"}, {"end_line", 1}}, "lines"},
      {"exec_command",
       {{"cmd", "cat .env 2>&-; test -w .git -o -w hooks; echo $?"}, {"yield_time_ms", 45'000}},
       "stdout"},
      {"apply_patch", patch_of("*** Update File: src/a.txt\n-beta\n+gamma\n"), "additions"},
  };
  for (const auto& [tool, arguments, field] : cases) {
    const boost::json::value expected = call(tool, arguments).at(field);
    int shortages = 0;
    bool answered = false;
    for (rlim_t limit = 5; !answered && limit < 200; ++limit) {
      if (tool == "apply_patch") project.write("src/a.txt", "alpha\nbeta\n");
      const rlim_t usual = set_soft_limit(pid(), RLIMIT_NOFILE, limit);
      const Reply reply = call(tool, arguments);
      set_soft_limit(pid(), RLIMIT_NOFILE, usual);
      EXPECT_THAT(reply.text(), testing::Not(HasSubstr("=hidden")));
      answered = !reply.text().contains("Too many open files");
      shortages += answered ? 0 : 1;
      if (answered) {
        EXPECT_TRUE(reply.has(field) && reply.at(field) == expected) << tool << " at " << limit << reply;
      } else if (!reply.ok()) {
        EXPECT_THAT(reply.text(), HasSubstr("ulimit -n")) << tool << " at " << limit;
      }
    }
    EXPECT_TRUE(answered && shortages > 0) << tool;
  }
  EXPECT_EQ(project.sh("ls -A src"), "a.txt\n");
  expect_all_works();
}

TEST_F(UsedUp, DescriptorsMakeHttpClientsWaitTheirTurn) {
  const HttpDaemon server(project);
  ASSERT_EQ(server.call("", "exec_command", {{"cmd", "true"}}).code(), "ok");
  const rlim_t usual = set_soft_limit(server.process.pid(), RLIMIT_NOFILE, 5);
  http_client::Client waiting(server.port);
  waiting.send(http_client::post_text(http_ping));
  EXPECT_TRUE(eventually([&] { return server.process.errors().contains("Too many open files"); }));
  set_soft_limit(server.process.pid(), RLIMIT_NOFILE, usual);
  EXPECT_EQ(waiting.receive().status, 200);
}

TEST_F(UsedUp, ACommandCannotTakeTheMachinesTerminals) {
  // It stops at 600, far short of the machine's pool, even if the sandbox has no limit of its own.
  project.write("hold.sh", R"(
    for ((held = 0; held < 600; held++)); do exec {fd}<>/dev/ptmx || break; done
    echo "holds $held."; exec sleep 600)");
  const Reply holder = exec("bash hold.sh", {{"wait_for", "holds .*\\."}});
  ASSERT_THAT(holder.str("stdout"), testing::ContainsRegex("holds 5[01][0-9]\\."));
  Reply refused = holder;
  // Spares have their terminals already.
  for (int i = 0; i < 8 && refused.ok(); ++i) refused = exec("exec sleep 600", {{"yield_time_ms", 0}});
  expect_refusal(refused, "SANDBOX_UNAVAILABLE", "no pseudo-terminal is left");
  EXPECT_TRUE(call("git_status").ok());
  call("kill_command", {{"command_id", holder.str("command_id")}, {"kill_wait_ms", 45'000}});
  EXPECT_TRUE(eventually([&] { return exec("true").ok(); }));
}

}  // namespace
}  // namespace cordon
