#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <optional>

#include <gmock/gmock.h>

#include "base/fd.h"
#include "base/text.h"
#include "fixture.h"
#include "support/processes.h"
#include "support/script.h"

namespace cordon {
namespace {

/// One command has ended, and its checks cannot go on: where Cordon notes the worktree that it has made in
/// /tmp, the test has put a full pipe.
class Finishing : public testing::Test {
 protected:
  Finishing() {
    project.write("file", "");
    project.commit_all();
    daemon.emplace(project, std::vector<std::string>{"--permission-mode", "trusted"});
    cat = daemon->exec("cat").str("command_id");
  }
  void TearDown() override { let_the_checks_go_on(); }

  void hold_a_commands_checks() {
    const std::string note(
        trim(project.sh("cd ~/.local/state/cordon/*/worktrees-in-sandbox; mkfifo held; echo $PWD/held")));
    pipe = Fd(::open(note.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
    const std::string block(4096, 'x');
    while (::write(pipe.get(), block.data(), block.size()) > 0) {
    }
    const Fd opens(::inotify_init1(IN_CLOEXEC));
    ASSERT_GE(::inotify_add_watch(opens.get(), note.c_str(), IN_OPEN), 0);
    held = daemon
               ->exec("git worktree add -q --detach /tmp/cordon-absent/held",
                      {{"permissions", boost::json::array{"git_write"}}, {"yield_time_ms", 0}})
               .str("command_id");
    pollfd opened{.fd = opens.get(), .events = POLLIN};
    ASSERT_EQ(::poll(&opened, 1, 120'000), 1);
  }

  void let_the_checks_go_on() const {
    std::string block(4096, '\0');
    while (::read(pipe.get(), block.data(), block.size()) > 0) {
    }
  }

  bool is_checked() const {
    return support::run_outside(project, "test -f .git/worktrees/held/gitdir").status != 0;
  }

  Reply on(const std::string& id, std::string_view tool, boost::json::object more) {
    more["command_id"] = id;
    return daemon->call(tool, std::move(more));
  }

  support::Project project;
  std::optional<support::Daemon> daemon;
  std::string cat;
  std::string held;
  Fd pipe;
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
  let_the_checks_go_on();
  EXPECT_EQ(on(second.str("command_id"), "kill_command", {{"wait_ms", 45'000}}).str("status"), "terminated");
}

TEST_F(Finishing, NoResultSaysThatTheCommandHasEndedBeforeItsChecksAreDone) {
  hold_a_commands_checks();
  const Reply polled = on(held, "write_stdin", {{"yield_time_ms", 0}});
  EXPECT_EQ(polled.str("status"), "running");
  EXPECT_EQ(on(held, "kill_command", {{"wait_ms", 0}, {"kill_wait_ms", 0}}).str("status"), "terminating");

  let_the_checks_go_on();
  const Reply ended = on(held, "write_stdin", {{"yield_time_ms", 45'000}});
  EXPECT_EQ(ended.str("status"), "exited");
  EXPECT_EQ(ended.number("exit_code"), 0);
  EXPECT_TRUE(is_checked());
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
  EXPECT_FALSE(is_checked());
  let_the_checks_go_on();
  daemon->process().wait();
  EXPECT_TRUE(is_checked());
}

}  // namespace
}  // namespace cordon
