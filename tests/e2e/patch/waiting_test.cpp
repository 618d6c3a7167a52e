// What happens to patches and to everything else while someone holds the patch lock.

#include <fcntl.h>

#include <csignal>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/file_lock.h"
#include "base/io.h"
#include "base/text.h"
#include "support/daemon.h"

namespace cordon {
namespace {

/// Suspends a process that the test started, for as long as it lives.
class Suspension {
 public:
  explicit Suspension(pid_t process) : process_(process) {
    ::kill(process_, SIGSTOP);
    EXPECT_TRUE(support::eventually([&] {
      return read_file_at(AT_FDCWD, fmt::format("/proc/{}/stat", process_), 4 * kib)
          .value_or("")
          .contains(") T ");
    }));
  }
  Suspension(const Suspension&) = delete;
  Suspension& operator=(const Suspension&) = delete;
  ~Suspension() { ::kill(process_, SIGCONT); }

 private:
  pid_t process_;
};

class PatchWaiting : public testing::Test {
 protected:
  void SetUp() override {
    project.write("small", "hi");
    ASSERT_TRUE(daemon.call("apply_patch", adding("first")).ok());
    lock_path = trim(project.sh("find ~ -name patch.lock"));
    lock_file = open_lock_file(lock_path).value();
  }

  static boost::json::object adding(std::string_view name) {
    return {{"patch", fmt::format("*** Begin Patch\n*** Add File: {}\n+new\n*** End Patch\n", name)}};
  }
  bool is_held() const { return is_byte_locked(lock_file.get(), 1, "").value(); }
  bool has_a_waiter() const { return is_byte_locked(lock_file.get(), 0, "").value(); }
  FileLock hold(bool shared) const {
    return FileLock::on_file(lock_path, {.shared = shared, .byte = 1}).value();
  }

  support::Project project;
  support::Daemon daemon{project};
  std::string lock_path;
  Fd lock_file;
};

TEST_F(PatchWaiting, ADaemonThatIsSuspendedInAReadIsNamed) {
  project.sh("head -c 50M < <(yes line) > large");
  support::Daemon reader(project);
  std::optional<Suspension> suspension;
  for (int attempt = 0; attempt < 20 && !(suspension && is_held()); ++attempt) {
    suspension.reset();
    reader.send("tools/call", {{"name", "read_file"}, {"arguments", {{"path", "large"}, {"max_lines", 1}}}});
    for (int look = 0; look < 5000 && !is_held(); ++look) ::usleep(200);
    suspension.emplace(reader.process().pid());
  }
  ASSERT_TRUE(is_held());

  const support::Reply refused = daemon.call("apply_patch", adding("second"));
  EXPECT_EQ(refused.code(), "WORKSPACE_BUSY");
  EXPECT_THAT(refused.text(),
              testing::HasSubstr(fmt::format("(process {}) keeps the workspace locked, and is suspended",
                                             reader.process().pid())));
  suspension.reset();
  EXPECT_TRUE(daemon.call("apply_patch", adding("third")).ok());
  EXPECT_EQ(project.sh("ls"), "first\nlarge\nsmall\nthird\n");
}

TEST_F(PatchWaiting, AReadPassesAWaitingPatchAndACancelledOneNeverApplies) {
  FileLock slow_reader = hold(true);
  const int64_t id = daemon.send("tools/call", {{"name", "apply_patch"}, {"arguments", adding("cancelled")}});
  ASSERT_TRUE(support::eventually([&] { return has_a_waiter(); }));
  EXPECT_EQ(daemon.call("read_file", {{"path", "small"}}).str("content"), "hi");
  EXPECT_TRUE(daemon.call("search_text", {{"query", "hi"}}).ok());
  EXPECT_TRUE(has_a_waiter());

  daemon.process().write(
      fmt::format(R"({{"jsonrpc":"2.0","method":"notifications/cancelled","params":{{"requestId":{}}}}})"
                  "\n",
                  id));
  daemon.receive(daemon.send("ping"));
  slow_reader = {};
  EXPECT_TRUE(daemon.call("apply_patch", adding("later")).ok());
  EXPECT_EQ(project.sh("ls"), "first\nlater\nsmall\n");
}

TEST_F(PatchWaiting, ThePatchOfACommandThatWasInterruptedNeverApplies) {
  FileLock slow_reader = hold(true);
  const support::Reply running =
      daemon.exec("printf '*** Begin Patch\\n*** Add File: killed\\n+new\\n*** End Patch\\n' | apply_patch",
                  {{"yield_time_ms", 0}});
  ASSERT_TRUE(support::eventually([&] { return has_a_waiter(); }));
  EXPECT_TRUE(daemon.call("kill_command", {{"command_id", running.str("command_id")}}).ok());
  slow_reader = {};
  EXPECT_TRUE(daemon.call("apply_patch", adding("later")).ok());
  EXPECT_EQ(project.sh("ls"), "first\nlater\nsmall\n");
}

TEST_F(PatchWaiting, StartingAndKillingGoOnWhileAnotherDaemonIsInTheMiddleOfAPatch) {
  const support::Reply running = daemon.exec("sleep 100", {{"yield_time_ms", 0}});
  const FileLock writer = hold(false);
  project.sh(fmt::format("touch \"$(dirname '{}')/patches/staging\"", lock_path));

  support::Daemon second(project);
  const auto greeting =
      second.receive(second.send("initialize", {{"protocolVersion", "2025-11-25"},
                                                {"capabilities", boost::json::object()},
                                                {"clientInfo", {{"name", "test"}, {"version", "1"}}}}));
  EXPECT_TRUE(greeting.contains("result"));
  EXPECT_TRUE(daemon.call("kill_command", {{"command_id", running.str("command_id")}}).ok());
  // Either would have given up on the lock, with a warning, had it waited.
  EXPECT_THAT(second.process().errors() + daemon.process().errors(),
              testing::Not(testing::HasSubstr("locked")));
}

}  // namespace
}  // namespace cordon
