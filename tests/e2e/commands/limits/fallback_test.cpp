#include <sys/resource.h>

#include <algorithm>

#include <boost/json/serialize.hpp>

#include "base/text.h"
#include "forks.h"
#include "support/sandbox_fixture.h"

// The daemon shares its cgroup with the test, so it falls back on every machine.
namespace cordon {
namespace {

using testing::HasSubstr;
using testing::Not;

class Fallback : public Sandbox {
 protected:
  int children_started() {
    project.write("forks.py", forty_forks);
    return std::stoi(expect_works("exec /usr/bin/python3 -S forks.py"));
  }

  std::string assessed(std::string_view field) {
    return boost::json::serialize(daemon->call("check_exec_environment").at(field));
  }

  size_t warnings_about(std::string_view flag) {
    const std::string log = daemon->process().errors();
    return std::ranges::count_if(split(log, '\n'),
                                 [&](std::string_view line) { return line.contains(flag); });
  }

  void start_twenty_others() {
    const std::vector<std::string> argv{"bash", "-c",
                                        "for _ in {1..20}; do cat <&0 & done; echo ready; wait"};
    ASSERT_EQ(others.emplace(argv, project.environment, project.workspace).read_line(), "ready");
  }

  std::optional<support::Child> others;
  const bool is_root = ::getuid() == 0;
};

TEST_F(Fallback, TheProcessLimitHoldsOrIsSaidNotTo) {
  EXPECT_EQ(children_started(), 40);
  serve({"--pids-max", "12"});
  const int started = children_started();
  if (is_root) {
    EXPECT_EQ(started, 40);
    EXPECT_THAT(assessed("not_enforced"), HasSubstr("root ignores RLIMIT_NPROC"));
    EXPECT_THAT(assessed("layers"), Not(HasSubstr("rlimit_nproc")));
  } else {
    EXPECT_THAT(started, testing::AllOf(testing::Ge(9), testing::Le(11)));
    EXPECT_THAT(assessed("not_enforced"), HasSubstr("12 processes and threads for all commands together"));
    EXPECT_THAT(assessed("layers"), HasSubstr("rlimit_nproc"));
  }
  EXPECT_EQ(warnings_about("--pids-max is not enforced"), is_root ? 1U : 0U);
}

TEST_F(Fallback, TheUsersOtherProcessesDoNotCount) {
  start_twenty_others();
  serve({"--pids-max", "12"});
  EXPECT_GE(children_started(), 9);
}

TEST_F(Fallback, WithoutAUserNamespaceTheLimitLeavesRoomForTheUsersOtherProcesses) {
  start_twenty_others();
  serve({"--sandbox", "landlock", "--pids-max", "12"});
  EXPECT_GT(std::stoi(expect_works("ulimit -u")), 20 + 12);
  EXPECT_THAT(assessed("not_enforced"), HasSubstr(is_root ? "root ignores" : "for the whole user"));
}

TEST_F(Fallback, ACommandCannotRaiseItsProcessLimit) {
  serve({"--pids-max", "12"});
  // Root's limit grows with the machine's processes, so no fixed number is sure to be above it.
  expect_stopped("ulimit -u " + project.sh("ulimit -Hu"));
}

TEST_F(Fallback, CommandsAreNicerThanTheDaemon) {
  const int own = ::getpriority(PRIO_PROCESS, 0);
  EXPECT_EQ(std::stoi(expect_works("nice")), std::min(own + 5, 19));
  EXPECT_EQ(::getpriority(PRIO_PROCESS, daemon->process().pid()), own);
}

/// Holds that many MiB until it is ended, or for a minute.
std::string holding(int mebibytes) {
  return fmt::format("(head -c {}M /dev/zero; echo held >&2; sleep 60) | tail", mebibytes);
}

TEST_F(Fallback, MemoryIsWatchedAndTheAddressSpaceLeftAlone) {
  for (const char* tier : {"full", "landlock"}) {
    serve({"--memory-max", "64M", "--sandbox", tier});
    const support::Reply stopped = daemon->exec(holding(200));
    EXPECT_EQ(stopped.each("diagnostics", "code"), std::vector<std::string>{"MEMORY_LIMIT"}) << stopped;
    EXPECT_THAT(stopped.text(), HasSubstr("limit of 64 MiB"));
  }
  EXPECT_EQ(expect_works("ulimit -v; ulimit -d"), project.sh("ulimit -v; ulimit -d"));
  EXPECT_THAT(assessed("layers"), testing::AllOf(HasSubstr("memory_watch"), Not(HasSubstr("cgroup"))));
}

TEST_F(Fallback, SharedPagesCountOnceAndFilesOnDiskNotAtAll) {
  serve({"--memory-max", "64M"});
  expect_works(
      R"(perl -e '$x = "x"; $x x= 20e6; for (1..8) { fork or select(undef, undef, undef, 0.3), exit } 1 until wait < 0')");
  expect_works(
      R"(/usr/bin/python3 -Sc 'import subprocess; x = b"x" * (40 << 20); [subprocess.run("true") for _ in range(200)]')");
  expect_works(R"(head -c 40M /dev/zero > /tmp/a; /usr/bin/python3 -Sc 'import mmap, time
file = open("/tmp/a", "r+b"); pages = mmap.mmap(file.fileno(), 0); pages.find(b"x"); time.sleep(0.1)'; rm /tmp/a)");
  expect_works("head -c 100M /dev/zero > ~/large; sleep 0.1; rm ~/large");
}

TEST_F(Fallback, TmpCountsForTheCommandThatFilledIt) {
  serve({"--memory-max", "64M"});
  const std::string server =
      daemon
          ->exec("head -c 200M /dev/zero > /dev/null; sleep 0.2; echo ready; sleep 600",
                 {{"wait_for", "ready"}})
          .str("command_id");
  EXPECT_THAT(daemon->exec("head -c 100M /dev/zero > /tmp/large; sleep 60").text(),
              HasSubstr("MEMORY_LIMIT"));
  expect_works("sleep 0.1; rm /tmp/large");
  EXPECT_EQ(daemon->call("write_stdin", {{"command_id", server}, {"yield_time_ms", 0}}).str("status"),
            "running");
}

TEST_F(Fallback, AtTheTotalTheCommandThatHasMostIsStopped) {
  serve({"--memory-total", "160M"});
  const std::string larger = daemon->exec(holding(120), {{"wait_for", "held"}}).str("command_id");
  const std::string smaller = daemon->exec(holding(60), {{"wait_for", "held"}}).str("command_id");
  EXPECT_THAT(daemon->call("write_stdin", {{"command_id", larger}, {"yield_time_ms", 45'000}}).text(),
              testing::AllOf(HasSubstr("MEMORY_LIMIT"), HasSubstr("--memory-total")));
  EXPECT_EQ(daemon->call("write_stdin", {{"command_id", smaller}, {"yield_time_ms", 100}}).str("status"),
            "running");
}

TEST_F(Fallback, TheDefaultsWarnOfNothingAndLeaveASharedCgroupAsItIs) {
  expect_works("true");
  EXPECT_EQ(warnings_about("not enforced"), 0U);
  EXPECT_EQ(project.sh(fmt::format("cat /proc/{}/cgroup", daemon->process().pid())),
            project.sh("cat /proc/self/cgroup"));
}

}  // namespace
}  // namespace cordon
