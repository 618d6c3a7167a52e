#include <sys/stat.h>
#include <sys/xattr.h>

#include <csignal>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "../e2e/commands/limits/forks.h"
#include "base/text.h"
#include "support/sandbox_fixture.h"

namespace cordon {
namespace {

namespace json = boost::json;
using support::eventually;
using support::Reply;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// tail keeps all of a line in memory.
constexpr const char* use_64_mib = "head -c 64M /dev/zero | tail -n 1 >/dev/null";

std::vector<std::string> in_cgroup(const std::string& cgroup, std::vector<std::string> argv) {
  argv.insert(argv.begin(), {"sh", "-ec", R"(echo 0 >"$0/cgroup.procs"; exec "$@")", cgroup});
  return argv;
}

/// A daemon that starts in a given cgroup, as under a service manager.
class Service {
 public:
  Service(const support::Project& project, const std::string& cgroup, std::vector<std::string> flags = {})
      : process(in_cgroup(cgroup, command_line(std::move(flags))), project.environment, project.workspace) {
    call("server_info");
  }

  Reply call(std::string_view tool, const json::object& arguments = {}) {
    const json::object request{{"jsonrpc", "2.0"},
                               {"id", 1},
                               {"method", "tools/call"},
                               {"params", {{"name", tool}, {"arguments", arguments}}}};
    process.write(json::serialize(request) + "\n");
    return Reply(json::parse(process.read_line()).at("result").as_object());
  }

  Reply exec(std::string_view cmd, json::object more = {}) {
    more["cmd"] = cmd;
    more["yield_time_ms"] = 45000;
    return call("exec_command", more);
  }

  /// Starts a command that stays, and gives its cgroup's folder.
  std::string start_waiting() {
    const Reply reply = exec("cat /proc/self/cgroup; exec sleep 600", {{"wait_for", "0::.*\\n"}});
    waiting = reply.str("command_id");
    return "/sys/fs/cgroup" + std::string(trim(reply.str("stdout")).substr(3));
  }

  std::string assessed(std::string_view field) {
    return json::serialize(call("check_exec_environment").at(field));
  }

  support::Child process;
  std::string waiting;

 private:
  static std::vector<std::string> command_line(std::vector<std::string> flags) {
    flags.insert(flags.begin(), {support::cordon_program(), "--stdio", "--permission-mode", "trusted"});
    return flags;
  }
};

class Cgroups : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(std::getenv("CORDON_GUEST"), nullptr) << "These tests rearrange cgroups. Use ./dev guest.";
    unit = fmt::format("/sys/fs/cgroup/{}/{}", ::getuid() == 0 ? "root" : "user",
                       testing::UnitTest::GetInstance()->current_test_info()->name());
    delegate(unit);
    project.write("forks.py", forty_forks);
  }

  static void delegate(const std::string& cgroup) {
    ASSERT_EQ(::mkdir(cgroup.c_str(), 0755), 0);
    if (::getuid() == 0) {
      ASSERT_EQ(::setxattr(cgroup.c_str(), "trusted.delegate", "1", 1, 0), 0);
    }
  }

  std::string read(const std::string& path) const { return std::string(trim(project.sh("cat " + path))); }
  std::string below_unit() const { return project.sh("find " + unit + " -mindepth 1 -type d"); }

  void expect_untouched() const {
    EXPECT_EQ(below_unit(), "");
    EXPECT_EQ(read(unit + "/cgroup.subtree_control"), "");
  }

  support::Project project;
  std::string unit;
};

TEST_F(Cgroups, EachCommandHasItsOwnUntilItsTreeHasGone) {
  Service service(project, unit, {"--memory-max", "256M", "--pids-max", "77"});
  const std::string first = service.start_waiting();
  const std::string second = service.start_waiting();
  EXPECT_NE(first, second);
  EXPECT_EQ(read(second + "/memory.max"), "268435456");
  EXPECT_EQ(read(second + "/memory.swap.max"), "0");
  EXPECT_EQ(read(second + "/pids.max"), "77");
  EXPECT_LT(std::stoi(read(second + "/../cpu.weight")), std::stoi(read(unit + "/cordon-daemon/cpu.weight")));
  EXPECT_THAT(service.assessed("layers"), HasSubstr(R"("cgroup_memory","cgroup_pids","cgroup_cpu")"));
  EXPECT_THAT(service.process.errors(), Not(HasSubstr("not enforced")));

  service.call("kill_command", {{"command_id", service.waiting}});
  EXPECT_TRUE(eventually([&] { return !support::exists(second); }));
  EXPECT_TRUE(support::exists(first));
}

TEST_F(Cgroups, TheDefaultsAreLimitsThatOrdinaryWorkDoesNotMeet) {
  Service service(project, unit);
  const Reply reply = service.exec(std::string(use_64_mib) + " && python3 -S forks.py");
  EXPECT_EQ(reply.str("stdout"), "40\n") << reply;
  EXPECT_FALSE(reply.has("diagnostics/0")) << reply;
  const std::string cgroup = service.start_waiting();
  for (const char* file : {"/memory.max", "/memory.swap.max", "/pids.max"})
    EXPECT_GT(parse_integer<uint64_t>(read(cgroup + file)), 1000U) << file;
}

TEST_F(Cgroups, TheDefaultsStayBelowTheLimitsAroundTheDaemon) {
  project.sh("cd " + unit + "; echo 500M >memory.max; echo 64M >memory.swap.max; echo 400 >pids.max");
  Service service(project, unit);
  const std::string cgroup = service.start_waiting();
  EXPECT_EQ(read(cgroup + "/memory.max"), std::to_string(450 << 20));
  EXPECT_EQ(read(cgroup + "/memory.swap.max"), std::to_string(32 << 20));
  EXPECT_EQ(read(cgroup + "/pids.max"), "300");
}

TEST_F(Cgroups, ACommandKilledForMemorySaysSoAndTheNextOneRuns) {
  ASSERT_THAT(read("/proc/swaps"), HasSubstr("/dev/ram0"));
  Service service(project, unit, {"--memory-max", "24M"});
  const Reply reply = service.exec(use_64_mib);
  EXPECT_EQ(reply.number("exit_code"), 128 + SIGKILL) << reply;
  EXPECT_THAT(reply.each("diagnostics", "code"), ElementsAre("MEMORY_LIMIT"));
  EXPECT_THAT(reply.text(), HasSubstr("memory limit of 24 MiB"));

  const Reply next = service.exec("echo fine");
  EXPECT_EQ(next.str("stdout"), "fine\n");
  EXPECT_FALSE(next.has("diagnostics/0")) << next;
}

TEST_F(Cgroups, TheTotalHoldsAndIsNamed) {
  Service service(project, unit, {"--memory-total", "24M"});
  EXPECT_THAT(service.exec(use_64_mib).text(), HasSubstr("24 MiB of --memory-total, so the kernel killed"));
}

TEST_F(Cgroups, ARefusedForkSaysSoForRootToo) {
  Service service(project, unit, {"--pids-max", "12"});
  service.start_waiting();
  const Reply reply = service.exec("exec python3 -S forks.py");
  EXPECT_EQ(reply.str("stdout"), "11\n") << reply;
  EXPECT_THAT(reply.each("diagnostics", "code"), ElementsAre("PROCESS_LIMIT"));
  EXPECT_THAT(reply.text(), HasSubstr("limit of 12 processes"));
}

TEST_F(Cgroups, AnOuterLimitIsNotBlamedOnCordonsFlags) {
  Service service(project, unit);
  project.sh("cd " + unit + "; echo 48M >memory.max; echo 0 >memory.swap.max");
  const Reply killed = service.exec(use_64_mib);
  EXPECT_THAT(killed.each("diagnostics", "code"), ElementsAre("OUT_OF_MEMORY"));

  project.sh("cd " + unit + "; echo max >memory.max; echo $(($(<pids.current) + 12)) >pids.max");
  const Reply refused = service.exec("exec python3 -S forks.py");
  EXPECT_THAT(refused.text(), HasSubstr("the process limit of the cgroup around Cordon"));
}

TEST_F(Cgroups, ACommandCannotLeaveItsCgroup) {
  Service service(project, unit);
  const std::string leave = "echo 0 >" + unit + "/cordon-daemon/cgroup.procs";
  project.write("leave.sh", leave);
  const Reply reply = service.exec("bash leave.sh");
  EXPECT_NE(reply.number("exit_code"), 0) << reply;
  EXPECT_EQ(support::run_outside(project, leave).status, 0);
  EXPECT_THAT(service.exec("ls -l /proc/self/fd/").str("stdout"), Not(HasSubstr("cgroup")));
}

TEST_F(Cgroups, ACleanExitLeavesTheCgroupAsItWas) {
  Service service(project, unit);
  EXPECT_THAT(service.start_waiting(), HasSubstr("cordon-commands-"));
  service.process.close_input();
  EXPECT_EQ(service.process.wait(), 0);
  expect_untouched();
}

TEST_F(Cgroups, ADaemonClearsWhatACrashLeftAndNothingOfALiveOne) {
  Service crashing(project, unit);
  const std::string stale = crashing.start_waiting();
  Service idle(project, unit + "/cordon-daemon");
  EXPECT_TRUE(support::exists(stale));

  ::kill(crashing.process.pid(), SIGKILL);
  crashing.process.wait();
  ASSERT_TRUE(eventually([&] { return read(stale + "/cgroup.events").contains("populated 0"); }));
  const Service next(project, unit + "/cordon-daemon");
  EXPECT_FALSE(support::exists(stale.substr(0, stale.rfind('/'))));
  EXPECT_THAT(idle.start_waiting(), HasSubstr("cordon-commands-"));
}

TEST_F(Cgroups, ACgroupWithOtherProcessesIsNotRearranged) {
  support::Child other(in_cgroup(unit, {"sh", "-c", "echo ready; exec cat"}), project.environment, "/");
  ASSERT_EQ(other.read_line(), "ready");
  Service service(project, unit, {"--memory-max", "24M"});
  EXPECT_THAT(service.exec(use_64_mib).text(), HasSubstr("Cordon killed the command"));
  EXPECT_THAT(service.assessed("not_enforced"), HasSubstr("shares its cgroup"));
  expect_untouched();
}

TEST_F(Cgroups, ACgroupThatIsNotDelegatedIsNotRearranged) {
  ASSERT_EQ(::getuid() == 0 ? ::removexattr(unit.c_str(), "trusted.delegate") : ::chmod(unit.c_str(), 0555),
            0);
  Service service(project, unit);
  EXPECT_THAT(service.assessed("not_enforced"), HasSubstr("is not delegated"));
  expect_untouched();
}

TEST_F(Cgroups, AMissingControllerFallsBackByItself) {
  project.sh("echo +pids >" + unit + "/cgroup.subtree_control");
  delegate(unit + "/inner");
  Service service(project, unit + "/inner", {"--pids-max", "12"});
  EXPECT_EQ(service.exec("nice; exec python3 -S forks.py").str("stdout"), "5\n11\n");
  EXPECT_THAT(service.assessed("not_enforced"), HasSubstr("has no memory controller"));
}

}  // namespace
}  // namespace cordon
