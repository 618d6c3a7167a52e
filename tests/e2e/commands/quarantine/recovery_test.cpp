#include <algorithm>
#include <csignal>
#include <ranges>
#include <thread>

#include "fixture.h"

namespace cordon {
namespace {

using testing::HasSubstr;

class Recovery : public Holding {
 protected:
  /// Starts a command that survives a hang-up and will run `script`, and suspends the daemon.
  void start_unwatched(std::string_view script) {
    start(*daemon, fmt::format("trap '' HUP; (until [ -e gate ]; do sleep 0.01; done; {}) &", script));
    suspend(daemon->process().pid());
  }

  static void suspend(pid_t process) {
    ::kill(process, SIGSTOP);
    ASSERT_TRUE(support::eventually(
        [&] { return support::has_ended(process) || support::proc_file(process, "stat").contains(") T "); }));
  }

  void let_it_plant() {
    project.write("gate", "");
    ASSERT_TRUE(support::eventually([&] { return has(".mcp.json"); }));
  }

  void expect_held() {
    EXPECT_THAT(settle().text(), HasSubstr("PROTECTED_FILE_CREATED"));
    EXPECT_FALSE(has(".mcp.json"));
    EXPECT_EQ(held_ids().size(), 1U);
  }
};

TEST_F(Recovery, TheNextStartFinishesAKilledDaemonsCheck) {
  serve();
  start(*daemon, fmt::format("(until [ -e gate ]; do sleep 0.01; done; {}; touch planted) &",
                             "mkdir sub; cp -r made sub/.git"));
  project.sh(with_program(project,
                          "git init -q --bare ../outside/made; git -C ../outside/made config core.bare false;"
                          "git -C ../outside/made config core.fsmonitor $P"));
  ::kill(daemon->process().pid(), SIGSTOP);
  project.sh("cp -r ../outside/made made; touch gate");
  ASSERT_TRUE(support::eventually([&] { return has("planted"); }));
  crash();
  ASSERT_TRUE(runs_program(project, "git -C sub status"));

  serve();
  daemon->call("list_dir");
  EXPECT_FALSE(runs_program(project, "git -C sub status"));
  EXPECT_TRUE(reports_undoing(settle()));
}

TEST_F(Recovery, RefusesCommandsWhileABaselineIsUnusable) {
  serve();
  start(*daemon, "true");
  crash();
  const std::string folder = "cd ~/.local/state/cordon/*/baselines/0/0; ";
  project.sh(folder + "for f in [0-9a-f]*; do echo >> $f; done");
  serve();
  EXPECT_THAT(settle().str("error/message"), HasSubstr("is damaged"));
  project.sh(folder + "sed 's/ 2 / 3 /' state > new; cat new > state");
  EXPECT_THAT(settle().str("error/message"), HasSubstr("newer Cordon"));
  project.sh(folder + "rm -r \"$PWD\"");
  EXPECT_TRUE(settle().ok());
}

TEST_F(Recovery, WhatACommandWritesInItsLastMomentIsHeld) {
  for (const char* tier : {"full", "landlock"}) {
    SCOPED_TRACE(tier);
    serve({"--sandbox", tier});
    start_unwatched("while ((SECONDS < 120)); do echo 1 > .mcp.json; done");
    let_it_plant();
    crash();
    serve({"--sandbox", tier});
    expect_held();
    answer_all("deny");
    project.sh("rm gate");
  }
}

TEST_F(Recovery, WhatACommandWritesLongAfterItsDaemonsLastSignOfLifeIsHeld) {
  serve();
  start_unwatched("sleep 1.2; touch .mcp.json");
  let_it_plant();
  crash();
  serve();
  expect_held();
}

TEST_F(Recovery, WithoutTheBrokerTheDaemonsLastSignOfLifeDecides) {
  serve();
  start_unwatched("touch .mcp.json");
  let_it_plant();
  // As if the daemon had run until now.
  project.sh("touch ~/.local/state/cordon/*/baselines/0/*/state");
  const std::vector<pid_t> all = support::descendants_of(daemon->process().pid());
  ::kill(broker(), SIGKILL);
  ::kill(daemon->process().pid(), SIGKILL);
  ASSERT_TRUE(support::eventually([&] { return std::ranges::all_of(all, support::has_ended); }));
  project.sh("sleep 1.2; touch .envrc");
  serve();
  expect_held();
  EXPECT_TRUE(has(".envrc"));
}

TEST_F(Recovery, TheNextDaemonWaitsForTheLastOnesCommands) {
  serve();
  start_unwatched("sleep 1.2; touch .mcp.json");
  std::vector<pid_t> suspended{broker()};
  for (const pid_t process : support::descendants_of(broker())) {
    if (support::proc_file(process, "comm") == "cordon-sandbox\n") suspended.push_back(process);
  }
  std::ranges::for_each(suspended, suspend);
  ::kill(daemon->process().pid(), SIGKILL);
  const std::jthread meanwhile([&] {
    let_it_plant();
    for (const pid_t process : std::views::reverse(suspended)) ::kill(process, SIGCONT);
  });
  serve();
  expect_held();
}

TEST_F(Recovery, AnotherDaemonsNextCommandFinishesTheCheckToo) {
  support::Daemon other(project);
  other.call("list_dir");
  for (const char* which : {"its first", "a later one"}) {
    SCOPED_TRACE(which);
    serve();
    start_unwatched("touch .mcp.json");
    let_it_plant();
    crash();
    EXPECT_THAT(other.exec("true").text(), HasSubstr("PROTECTED_FILE_CREATED"));
    EXPECT_FALSE(has(".mcp.json"));
    answer_all("deny");
    project.sh("rm gate");
  }
}

}  // namespace
}  // namespace cordon
