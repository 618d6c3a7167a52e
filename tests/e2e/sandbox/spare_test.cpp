#include <csignal>

#include "support/processes.h"
#include "support/sandbox_fixture.h"

namespace cordon {
namespace {

using support::children_of;
using support::proc_file;

class Spare : public Sandbox {
 protected:
  /// Runs a command, and waits until the init that it leaves for the next one is confined and asleep.
  pid_t leave_spare() {
    expect_works("true");
    pid_t spare = 0;
    EXPECT_TRUE(support::eventually([&] {
      std::vector<pid_t> inits;
      for (const pid_t helper : children_of(daemon->process().pid())) {
        std::ranges::copy(children_of(helper), std::back_inserter(inits));
      }
      // The command's own init has gone once this is the only one.
      if (inits.size() != 1) return false;
      spare = inits[0];
      const std::string status = proc_file(spare, "status");
      return status.contains("CapPrm:\t0000000000000000") && status.contains("State:\tS");
    }));
    return spare;
  }
};

TEST_F(Spare, RunsTheNextCommand) {
  const pid_t spare = leave_spare();
  EXPECT_THAT(children_of(spare), testing::IsEmpty());
  EXPECT_EQ(daemon->exec("sleep 60", {{"yield_time_ms", 0}}).str("status"), "running");
  EXPECT_THAT(children_of(spare), testing::SizeIs(1));
}

TEST_F(Spare, IsNotUsedAfterAProtectedFileWasReplaced) {
  project.write(".envrc", "old\n");
  leave_spare();
  project.sh("echo new > next && mv next .envrc");
  expect_stopped("echo changed >> .envrc");
}

TEST_F(Spare, IsNotUsedAfterASecretFileWasReplaced) {
  project.write("app/.env", "old\n");
  leave_spare();
  project.sh("echo new > next && mv next app/.env");
  expect_stopped("cat app/.env");
}

TEST_F(Spare, IsNotUsedAfterTheFolderOfASecretFileWasReplaced) {
  project.write("app/.env", "old\n");
  leave_spare();
  project.sh("mv app ../old-app && mkdir app && echo new > app/.env");
  expect_stopped("cat app/.env");
}

TEST_F(Spare, IsNotUsedAfterGitsFolderWasMadeAnew) {
  project.write("a.txt", "a\n");
  project.commit_all();
  leave_spare();
  project.sh("cp -a .git ../copy && rm -rf .git && mv ../copy .git");
  expect_stopped("touch .git/planted");
}

TEST_F(Spare, IsNotUsedAfterTheWorkspaceWasReplaced) {
  leave_spare();
  project.sh(R"(mv "$PWD" "$PWD.old" && mkdir "$PWD")");
  daemon->exec("touch here");
  EXPECT_NE(::access((project.workspace + ".old/here").c_str(), F_OK), 0);
}

TEST_F(Spare, ThatWasKilledIsReplaced) {
  const pid_t spare = leave_spare();
  ASSERT_GT(spare, 0);
  ASSERT_EQ(::kill(spare, SIGKILL), 0);
  ASSERT_TRUE(support::eventually([&] { return proc_file(spare, "status").empty(); }));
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
