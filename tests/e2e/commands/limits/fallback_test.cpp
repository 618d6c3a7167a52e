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

TEST_F(Fallback, AMemoryLimitIsWarnedOfOnceAndLeavesTheAddressSpaceAlone) {
  serve({"--memory-max", "64M"});
  EXPECT_EQ(expect_works("ulimit -v"), project.sh("ulimit -v"));
  EXPECT_EQ(expect_works("ulimit -d"), project.sh("ulimit -d"));
  EXPECT_THAT(assessed("not_enforced"), HasSubstr("Memory limit: "));
  EXPECT_THAT(assessed("layers"), Not(HasSubstr("cgroup")));
  EXPECT_EQ(warnings_about("--memory-max is not enforced"), 1U);
}

TEST_F(Fallback, TheDefaultsWarnOfNothingAndLeaveASharedCgroupAsItIs) {
  expect_works("true");
  EXPECT_EQ(warnings_about("not enforced"), 0U);
  EXPECT_EQ(project.sh(fmt::format("cat /proc/{}/cgroup", daemon->process().pid())),
            project.sh("cat /proc/self/cgroup"));
}

}  // namespace
}  // namespace cordon
