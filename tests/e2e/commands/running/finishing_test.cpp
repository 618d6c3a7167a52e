#include <algorithm>
#include <csignal>
#include <functional>
#include <optional>

#include <gmock/gmock.h>

#include "base/file_lock.h"
#include "base/text.h"
#include "fixture.h"
#include "support/processes.h"
#include "support/script.h"

namespace cordon {
namespace {

/// One command has ended, and its checks cannot go on: the test holds the lock that the Git quarantine shares
/// with other daemons. In safe mode a command that only reads the repository does not need that lock.
class Finishing : public testing::Test {
 protected:
  Finishing() {
    project.write("file", "");
    project.commit_all();
    daemon.emplace(project);
    cat = daemon->exec("cat").str("command_id");
  }

  void hold_a_commands_checks() {
    held = daemon->exec(commit, {{"tty", false}, {"yield_time_ms", 0}}).str("command_id");
    const std::string state(trim(project.sh("ls ~/.local/state/cordon/repositories/*/state")));
    lock = FileLock::on_file(state, {.byte = 0}).value();
    // The hook stands for what the command might have planted.
    project.write(".git/hooks/pre-push", "", 0755);
    on(held, "write_stdin", {{"chars", "Message\n"}, {"close_stdin", true}, {"yield_time_ms", 0}});
    const std::string inode(trim(project.sh("stat -c %i " + state)));
    ASSERT_TRUE(support::eventually([&] {
      return support::run_outside(project, "grep -e '-> OFDLCK.*:" + inode + " ' /proc/locks").status == 0;
    }));
  }

  Reply on(const std::string& id, std::string_view tool, boost::json::object more) {
    more["command_id"] = id;
    return daemon->call(tool, std::move(more));
  }

  static constexpr std::string_view commit = "git commit -q --allow-empty -F -";
  support::Project project;
  std::optional<support::Daemon> daemon;
  std::string cat;
  std::string held;
  /// Last, so that the daemon can end even after a failure.
  FileLock lock;
};

TEST_F(Finishing, DelaysNoOtherCommand) {
  hold_a_commands_checks();
  EXPECT_EQ(on(cat, "write_stdin", {{"chars", "echo\n"}, {"wait_for", "echo\n"}, {"yield_time_ms", 45'000}})
                .str("stdout"),
            "echo\n");
  EXPECT_EQ(on(cat, "kill_command", {{"wait_ms", 45'000}}).str("status"), "terminated");
  EXPECT_EQ(daemon->exec("exit 3").number("exit_code"), 3);
  EXPECT_EQ(daemon->exec("sleep 600", {{"timeout_ms", 50}}).str("status"), "timeout");
}

TEST_F(Finishing, DoesNotDelayTheStartOfACommandThatWillNeedTheSameCheck) {
  hold_a_commands_checks();
  const Reply second = daemon->exec("git tag -a -F - second", {{"yield_time_ms", 0}});
  EXPECT_EQ(second.str("status"), "running");
  lock = {};
  EXPECT_EQ(on(second.str("command_id"), "kill_command", {{"wait_ms", 45'000}}).str("status"), "terminated");
}

TEST_F(Finishing, NoResultSaysThatTheCommandHasEndedBeforeItsChecksAreDone) {
  hold_a_commands_checks();
  const Reply polled = on(held, "write_stdin", {{"yield_time_ms", 0}});
  EXPECT_EQ(polled.str("status"), "running");
  EXPECT_EQ(on(held, "kill_command", {{"wait_ms", 0}, {"kill_wait_ms", 0}}).str("status"), "terminating");

  lock = {};
  const Reply ended = on(held, "write_stdin", {{"yield_time_ms", 45'000}});
  EXPECT_EQ(ended.str("status"), "exited");
  EXPECT_EQ(ended.number("exit_code"), 0);
  EXPECT_EQ(ended.str("diagnostics/0/code"), "GIT_CHANGE_UNDONE");
  EXPECT_FALSE(support::exists(project.path(".git/hooks/pre-push")));
}

TEST_F(Finishing, ShutdownWaitsForIt) {
  hold_a_commands_checks();
  ASSERT_EQ(::kill(daemon->process().pid(), SIGTERM), 0);
  // The shutdown has reached the commands once it has killed the other one.
  const pid_t broker = support::children_of(daemon->process().pid()).at(0);
  const std::function<bool(pid_t)> has_cat = [&](pid_t pid) {
    return support::proc_file(pid, "comm") == "cat\n" ||
           std::ranges::any_of(support::children_of(pid), has_cat);
  };
  EXPECT_TRUE(support::eventually([&] { return !has_cat(broker); }));
  EXPECT_TRUE(support::exists(project.path(".git/hooks/pre-push")));
  lock = {};
  daemon->process().wait();
  EXPECT_FALSE(support::exists(project.path(".git/hooks/pre-push")));
}

}  // namespace
}  // namespace cordon
