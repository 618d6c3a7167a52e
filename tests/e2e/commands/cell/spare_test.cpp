#include <csignal>

#include "support/processes.h"
#include "support/sandbox_fixture.h"

namespace cordon {
namespace {

using support::children_of;
using support::proc_file;

class Spare : public Sandbox {
 protected:
  /// Runs a command, and waits until the two inits that it leaves are confined and asleep.
  std::vector<pid_t> leave_spares() {
    expect_works("true");
    const auto is_waiting = [](pid_t init) {
      const std::string status = proc_file(init, "status");
      return status.contains("CapPrm:\t0000000000000000") && status.contains("State:\tS") &&
             ::getsid(init) == init;
    };
    std::vector<pid_t> inits;
    EXPECT_TRUE(support::eventually([&] {
      inits.clear();
      for (const pid_t helper : children_of(children_of(daemon->process().pid()).at(0)))
        std::ranges::copy(children_of(helper), std::back_inserter(inits));
      // The helper's first child is the reaper.
      if (!inits.empty()) inits.erase(inits.begin());
      return inits.size() == 2 && std::ranges::all_of(inits, is_waiting);
    }));
    return inits;
  }
};

TEST_F(Spare, RunsTheNextCommand) {
  const std::vector<pid_t> spares = leave_spares();
  const auto commands = [&] { return children_of(spares.at(0)).size() + children_of(spares.at(1)).size(); };
  EXPECT_EQ(commands(), 0U);
  EXPECT_EQ(daemon->exec("sleep 60", {{"yield_time_ms", 0}}).str("status"), "running");
  EXPECT_EQ(commands(), 1U);
}

TEST_F(Spare, IsNotUsedAfterAProtectedFileWasReplaced) {
  project.write(".envrc", "old\n");
  leave_spares();
  project.sh("echo new > next && mv next .envrc");
  expect_stopped("echo changed >> .envrc");
}

TEST_F(Spare, IsNotUsedAfterASecretFileWasReplaced) {
  project.write("app/.env", "old\n");
  leave_spares();
  project.sh("echo new > next && mv next app/.env");
  expect_stopped("cat app/.env");
}

TEST_F(Spare, IsNotUsedAfterTheFolderOfASecretFileWasReplaced) {
  project.write("app/.env", "old\n");
  leave_spares();
  project.sh("mv app ../old-app && mkdir app && echo new > app/.env");
  expect_stopped("cat app/.env");
}

TEST_F(Spare, IsNotUsedAfterGitsFolderWasMadeAnew) {
  project.write("a.txt", "a\n");
  project.commit_all();
  leave_spares();
  project.sh("cp -a .git ../copy && rm -rf .git && mv ../copy .git");
  expect_stopped("touch .git/planted");
}

TEST_F(Spare, IsNotUsedAfterTheWorkspaceWasReplaced) {
  leave_spares();
  project.sh(R"(mv "$PWD" "$PWD.old" && mkdir "$PWD")");
  daemon->exec("touch here");
  EXPECT_NE(::access((project.workspace + ".old/here").c_str(), F_OK), 0);
}

TEST_F(Spare, ThatWasKilledIsReplaced) {
  for (const pid_t spare : leave_spares()) {
    ASSERT_EQ(::kill(spare, SIGKILL), 0);
    ASSERT_TRUE(support::eventually([&] { return proc_file(spare, "status").empty(); }));
  }
  EXPECT_EQ(expect_works("echo once >> log; cat log"), "once\n");
}

TEST_F(Spare, HasTerminalsThatAnEarlierCommandCannotWrite) {
  // It waits for its successor's two terminals to appear beside its own two, and to be set up.
  expect_works(R"sh(until [ "$(ls /dev/pts | wc -l)" -ge 5 ]; do sleep 0.05; done; sleep 1
                    for t in /dev/pts/[0-9]*; do echo forged > "$t" || true; done)sh");
  const support::Reply next = daemon->exec("echo real");
  EXPECT_EQ(next.str("stdout") + next.str("stderr"), "real\n");
}

}  // namespace
}  // namespace cordon
