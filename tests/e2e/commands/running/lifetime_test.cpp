#include <fcntl.h>
#include <sys/file.h>

#include <csignal>

#include <fmt/core.h>

#include "fixture.h"

namespace cordon {
namespace {

/// Every process of a test's command inherits a lock on one file, so the lock is free only when all have
/// gone.
class Lifetime : public CommandTest {
 protected:
  Reply start_stubborn_tree(std::string_view then = "sleep 600", boost::json::object more = {}) {
    project.write("tree.sh", fmt::format(R"(exec 9>lock; flock 9
trap '' TERM HUP INT
sleep 600 &
setsid sleep 600 &
(setsid nohup sleep 600 >/dev/null 2>&1 </dev/null &)
echo ready
{})",
                                         then));
    more["wait_for"] = "ready";
    return daemon.exec("bash tree.sh", std::move(more));
  }

  bool tree_is_alive() const {
    const Fd lock(::open(project.path("lock").c_str(), O_RDONLY | O_CLOEXEC));
    EXPECT_TRUE(lock);
    return ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0;
  }

  std::string fetch(const std::string& port) {
    return daemon
        .exec(fmt::format(
            R"(exec 3<>/dev/tcp/127.0.0.1/{}; printf 'GET /page HTTP/1.0\r\n\r\n' >&3; tail -1 <&3)", port))
        .str("stdout");
  }
};

TEST_F(Lifetime, KillCommandEndsATreeThatIgnoresTerm) {
  const Reply started = start_stubborn_tree();
  ASSERT_TRUE(tree_is_alive());
  const Reply killed = call_on("kill_command", started, {{"wait_ms", 100}, {"kill_wait_ms", 45'000}});
  EXPECT_FALSE(tree_is_alive());
  EXPECT_EQ(killed.str("status"), "killed");
  EXPECT_EQ(killed.str("signal_sent"), "SIGKILL");
  EXPECT_EQ(type(started, "").str("status"), "terminated");
  EXPECT_EQ(call_on("kill_command", started).str("status"), "exited");
}

TEST_F(Lifetime, KillCommandLetsEvenAStoppedCommandTidyUp) {
  const Reply started = daemon.exec("trap 'echo tidied; exit 5' TERM; echo ready; kill -STOP $$; read -r",
                                    {{"wait_for", "ready\n"}});
  const Reply stopped = call_on("kill_command", started, {{"wait_ms", 45'000}});
  EXPECT_EQ(stopped.str("status"), "terminated");
  EXPECT_EQ(stopped.str("signal_sent"), "SIGTERM");
  EXPECT_EQ(stopped.str("stdout"), "tidied\n");
  EXPECT_EQ(stopped.number("exit_code"), 5);
}

TEST_F(Lifetime, TheTimeoutEndsTheTree) {
  const Reply ended = type(start_stubborn_tree("sleep 600", {{"timeout_ms", 1500}}), "");
  EXPECT_FALSE(tree_is_alive());
  EXPECT_EQ(ended.str("status"), "timeout");
  EXPECT_TRUE(ended.ok() && ended.flag("timed_out"));
}

TEST_F(Lifetime, TheTimeoutAlsoEndsWhatTheShellLeftBehind) {
  const Reply started = start_stubborn_tree("exit 0", {{"timeout_ms", 1500}});
  EXPECT_TRUE(support::eventually([&] { return !tree_is_alive(); }));
  const Reply ended = type(started, "");
  EXPECT_EQ(ended.number("exit_code"), 0);
  EXPECT_TRUE(ended.flag("timed_out"));
}

TEST_F(Lifetime, TheEndOfTheDaemonsStdinEndsTheTreeBeforeTheDaemon) {
  start_stubborn_tree();
  ASSERT_TRUE(tree_is_alive());
  daemon.process().close_input();
  EXPECT_EQ(daemon.process().wait(), 0);
  EXPECT_FALSE(tree_is_alive());
}

TEST_F(Lifetime, KillingTheDaemonEndsTheTree) {
  start_stubborn_tree();
  ASSERT_TRUE(tree_is_alive());
  ASSERT_EQ(::kill(daemon.process().pid(), SIGKILL), 0);
  EXPECT_TRUE(support::eventually([&] { return !tree_is_alive(); }));
}

TEST_F(Lifetime, BackgroundProcessesOutliveTheShellAndCanBePolledAndKilled) {
  const Reply exited =
      daemon.exec(fmt::format("exec 9>lock; flock 9; ({}; echo late; sleep 600) & echo early", at_gate));
  EXPECT_EQ(exited.str("status"), "exited");
  EXPECT_EQ(exited.str("stdout"), "early\n");
  EXPECT_GE(exited.number("background_processes"), 1);
  open_gate();
  EXPECT_EQ(type(exited, "").str("stdout"), "late\n");
  ASSERT_TRUE(tree_is_alive());
  EXPECT_EQ(call_on("kill_command", exited, {{"wait_ms", 45'000}}).str("status"), "terminated");
  EXPECT_FALSE(tree_is_alive());
  EXPECT_FALSE(type(exited, "").has("background_processes"));
}

TEST_F(Lifetime, ClosingItsOutputDoesNotEndACommand) {
  const Reply started = daemon.exec(fmt::format("exec >&- 2>&- <&-; {}; exit 4", at_gate),
                                    {{"tty", false}, {"yield_time_ms", 200}});
  EXPECT_EQ(started.str("status"), "running");
  open_gate();
  EXPECT_EQ(type(started, "").number("exit_code"), 4);
}

TEST_F(Lifetime, OneCommandFetchesFromTheServerThatAnotherStarted) {
  project.write("page", "served\n");
  const std::string server = "/usr/bin/python3 -u -m http.server --bind 127.0.0.1 ";
  EXPECT_EQ(daemon.exec(server + "8101", {{"wait_for", "Serving"}}).str("status"), "running");
  EXPECT_EQ(fetch("8101"), "served\n");

  const Reply left = daemon.exec(server + "8102 &");
  EXPECT_EQ(left.str("status"), "exited");
  if (!left.str("stdout").contains("Serving")) type(left, "", {{"wait_for", "Serving"}});
  EXPECT_EQ(fetch("8102"), "served\n");
}

TEST_F(Lifetime, OneCommandFindsAndKillsTheProcessThatAnotherStarted) {
  for (const char* script : {"kill $(cat pid)", "pkill -f '^sleep 601'"}) {
    daemon.exec("exec 9>lock; flock 9; sleep 601 >/dev/null 2>&1 & echo $! > pid");
    ASSERT_TRUE(support::eventually(
        [&] { return daemon.exec("ps -o args= -p $(cat pid)").str("stdout") == "sleep 601\n"; }));
    EXPECT_EQ(daemon.exec("pgrep -f '^sleep 601'").str("stdout"), project.read("pid"));
    ASSERT_TRUE(tree_is_alive());
    EXPECT_EQ(daemon.exec(script).number("exit_code"), 0);
    EXPECT_TRUE(support::eventually([&] { return !tree_is_alive(); }));
  }
}

TEST_F(Lifetime, ACommandThatKillsItsInitEndsAloneAndLeavesNothing) {
  const Reply other = daemon.exec("read -r line; echo $line", {{"yield_time_ms", 0}});
  const Reply started =
      start_stubborn_tree(fmt::format("{}; kill -KILL $(ps -o sid= -p $$); sleep 600", at_gate));
  ASSERT_TRUE(tree_is_alive());
  open_gate();
  EXPECT_EQ(type(started, "").str("status"), "terminated");
  EXPECT_FALSE(tree_is_alive());
  EXPECT_TRUE(type(other, "alive\n").str("stdout").contains("alive"));
}

TEST_F(Lifetime, ACommandThatStopsItsInitStillEnds) {
  EXPECT_EQ(daemon.exec("kill -STOP $PPID; exit 3").number("exit_code"), 3);
  const Reply started = start_stubborn_tree(
      "init=$(ps -o sid= -p $$); while ((SECONDS < 60)); do kill -STOP $init; done 2>/dev/null");
  ASSERT_TRUE(tree_is_alive());
  EXPECT_EQ(call_on("kill_command", started, {{"signal", "KILL"}, {"kill_wait_ms", 45'000}}).str("status"),
            "killed");
  EXPECT_FALSE(tree_is_alive());
}

TEST_F(Lifetime, KillingEveryProcessLeavesTheCellUsable) {
  daemon.exec("echo kept > /tmp/note");
  start_stubborn_tree();
  // The signal is sent only from the cell's own process space.
  daemon.exec("grep -q cordon-sandbox /proc/1/cmdline && kill -KILL -1");
  EXPECT_TRUE(support::eventually([&] { return !tree_is_alive(); }));
  EXPECT_EQ(daemon.exec("cat /tmp/note").str("stdout"), "kept\n");
}

TEST_F(Lifetime, AChainOfForksDoesNotOutrunItsKill) {
  // Four chains, in which each process starts a session, forks the next and exits. They stop after a minute.
  project.write("chain.c", R"(#include <time.h>
#include <unistd.h>
int main(void) {
  const time_t end = time(0) + 60;
  fork();
  fork();
  while (time(0) < end && fork() == 0) setsid();
})");
  project.sh("gcc -O1 chain.c -o chain");
  const Reply other = daemon.exec("read -r line; echo $line", {{"yield_time_ms", 0}});
  const Reply started = daemon.exec("exec 9>lock; flock 9; trap '' HUP; ./chain; echo ready; sleep 600",
                                    {{"wait_for", "ready"}});
  ASSERT_TRUE(tree_is_alive());
  EXPECT_EQ(call_on("kill_command", started, {{"signal", "KILL"}, {"kill_wait_ms", 45'000}}).str("status"),
            "killed");
  EXPECT_FALSE(tree_is_alive());
  EXPECT_TRUE(type(other, "alive\n").str("stdout").contains("alive"));
}

TEST_F(Lifetime, ThereIsALimitOnLiveCommands) {
  const Reply first = daemon.exec("exec sleep 600", {{"yield_time_ms", 0}});
  for (int live = 1; live < 128; ++live)
    ASSERT_EQ(daemon.exec("exec sleep 600", {{"yield_time_ms", 0}}).code(), "ok");
  EXPECT_EQ(daemon.exec("true").code(), "COMMAND_LIMIT_REACHED");
  call_on("kill_command", first, {{"signal", "KILL"}, {"kill_wait_ms", 45'000}});
  EXPECT_EQ(daemon.exec("true").number("exit_code"), 0);
}

TEST_F(Lifetime, AFailureThatTheSandboxExplainsGetsADiagnostic) {
  const Reply other = daemon.exec("sleep 600", {{"yield_time_ms", 0}});
  const Reply missed = daemon.exec("kill %1");
  EXPECT_TRUE(missed.str("diagnostics/0/suggested_fix").contains(other.str("command_id")));
  EXPECT_TRUE(missed.text().contains("kill_command"));
  EXPECT_EQ(daemon.exec("no-such-program").str("diagnostics/0/code"), "EXECUTABLE_NOT_FOUND");
  EXPECT_FALSE(daemon.exec("false").has("diagnostics"));

  project.write("commit.sh", "git commit --allow-empty -m more");
  project.commit_all();
  support::Daemon safe(project);
  EXPECT_EQ(safe.exec("bash commit.sh").str("diagnostics/0/code"), "GIT_READ_ONLY");
}

}  // namespace
}  // namespace cordon
