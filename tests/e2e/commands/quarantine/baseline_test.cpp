#include <csignal>

#include "fixture.h"

namespace cordon {
namespace {

constexpr std::string_view plant = "git config core.fsmonitor $P";

TEST_F(Quarantine, ChecksAgainWhenTheLastProcessHasGone) {
  serve_trusted();
  const support::Reply started = run(
      *daemon, fmt::format("(until [ -e gate ]; do sleep 0.02; done; {}; echo planted; sleep 600) &", plant));
  ASSERT_EQ(started.str("status"), "exited");
  project.write("gate", "");
  daemon->call(
      "write_stdin",
      {{"command_id", started.str("command_id")}, {"wait_for", "planted"}, {"yield_time_ms", 45'000}});
  ASSERT_TRUE(runs_program(project));
  EXPECT_TRUE(reports_undoing(stop(*daemon, started)));
  EXPECT_FALSE(runs_program(project));
}

TEST_F(Quarantine, AnOverlappingCommandLaundersNothing) {
  serve_trusted();
  const support::Reply first = start(*daemon, plant);
  const support::Reply second = start(*daemon, "true");
  EXPECT_TRUE(reports_undoing(stop(*daemon, first)));
  // A command that still runs hears of it too, once.
  const boost::json::object poll{{"command_id", second.str("command_id")}, {"yield_time_ms", 0}};
  EXPECT_TRUE(reports_undoing(daemon->call("write_stdin", poll)));
  EXPECT_FALSE(reports_undoing(stop(*daemon, second)));
  EXPECT_FALSE(runs_program(project));
}

TEST_F(Quarantine, ADaemonOfTheSameOrAnotherWorktreeLaundersNothing) {
  project.sh("git worktree add -q ../tree");
  serve_trusted();
  for (const std::string& folder : {project.workspace, project.sh("cd ../tree; printf %s \"$PWD\"")}) {
    const support::Reply first = start(*daemon, plant);
    const std::string own = std::exchange(project.workspace, folder);
    support::Daemon other(project, {"--permission-mode", "trusted"});
    const support::Reply second = start(other, "true");
    project.workspace = own;
    ASSERT_TRUE(runs_program(project));
    EXPECT_TRUE(reports_undoing(stop(other, second)));
    stop(*daemon, first);
    EXPECT_FALSE(runs_program(project));
  }
}

TEST_F(Quarantine, TheNextStartFinishesAKilledDaemonsCheck) {
  serve_trusted();
  start(*daemon, fmt::format("git init -q sub; {0}; cd sub; {0}", plant));
  ::kill(daemon->process().pid(), SIGKILL);
  daemon.reset();
  ASSERT_TRUE(runs_program(project));
  ASSERT_TRUE(runs_program(project, "git -C sub status"));

  serve();
  daemon->call("list_dir");
  EXPECT_FALSE(runs_program(project, "git status; git -C sub status"));
  EXPECT_TRUE(reports_undoing(daemon->exec("true")));
}

TEST_F(Quarantine, ChecksAtShutdown) {
  serve_trusted();
  start(*daemon, plant);
  ASSERT_TRUE(runs_program(project));
  ::kill(daemon->process().pid(), SIGTERM);
  daemon->process().wait();
  EXPECT_FALSE(runs_program(project));
}

TEST_F(Quarantine, LeavesTheUsersChangesWhereNoCommandCouldHaveMadeThem) {
  serve_trusted();
  ASSERT_TRUE(daemon->exec("true").ok());
  // The last check follows the result by a moment.
  ASSERT_TRUE(support::eventually([&] {
    return support::run_outside(project, "grep -r --include=state ' open ' ~/.local/state/cordon").status ==
           1;
  }));
  project.sh(with_program(project, plant));
  EXPECT_FALSE(daemon->exec("true").has("diagnostics"));
  EXPECT_TRUE(runs_program(project));

  ::kill(daemon->process().pid(), SIGTERM);
  daemon->process().wait();
  serve();
  const support::Reply without_git_write = start(*daemon, "true");
  project.sh("git config alias.st status");
  EXPECT_FALSE(stop(*daemon, without_git_write).has("diagnostics"));
  EXPECT_EQ(project.sh("git config alias.st"), "status\n");
}

TEST_F(Quarantine, RefusesCommandsWhileItsBaselineIsUnusable) {
  serve_trusted();
  start(*daemon, "true");
  ::kill(daemon->process().pid(), SIGKILL);
  daemon.reset();
  const std::string ledger = "cd ~/.local/state/cordon/repositories/*; ";
  project.sh(ledger + "for f in [0-9a-f]*; do echo >> $f; done");
  serve_trusted();
  EXPECT_THAT(daemon->exec("true").str("error/message"), testing::HasSubstr("is damaged"));
  project.sh(ledger + "sed 's/ 1 / 2 /' state > new; cat new > state");
  EXPECT_THAT(daemon->exec("true").str("error/message"), testing::HasSubstr("newer Cordon"));
  project.sh("rm -r ~/.local/state/cordon/repositories");
  EXPECT_TRUE(daemon->exec("true").ok());
}

}  // namespace
}  // namespace cordon
