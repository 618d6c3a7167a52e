#include <sys/prctl.h>
#include <sys/syscall.h>

#include <csignal>
#include <tuple>

#include <boost/json/parse.hpp>

#include "base/crypto.h"
#include "base/text.h"
#include "support/sandbox_fixture.h"

namespace cordon {
namespace {

using testing::HasSubstr;

/// A host that lacks something, made by a seccomp filter that everything started through it inherits.
class LackingHost : public Sandbox {
 protected:
  /// Gives the words that run Cordon with each of `calls` failing with `error`.
  std::vector<std::string> cordon_without(const std::vector<std::pair<long, int>>& calls) {
    std::string rules;
    for (const auto& [number, error] : calls)
      rules += fmt::format("(0x15, 0, 1, {}), (6, 0, 0, 0x50000 | {}), ", number, error);
    support::write_file(project.outside() + "/lacking.py",
                        fmt::format(R"(
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), {} (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc = ctypes.CDLL(None)
assert libc.prctl({}, 1, 0, 0, 0) == 0
assert libc.prctl({}, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0
os.execv(sys.argv[1], sys.argv[1:])
)",
                                    rules, PR_SET_NO_NEW_PRIVS, PR_SET_SECCOMP));
    return {"/usr/bin/python3", project.outside() + "/lacking.py", support::cordon_program()};
  }

  support::Finished run(std::vector<std::string> argv, const std::vector<std::string>& more) {
    argv.insert(argv.end(), more.begin(), more.end());
    return support::run(argv, project.environment, project.workspace);
  }
};

TEST_F(LackingHost, WithoutUserNamespacesCommandsAreRefusedWithTheRemedies) {
  const auto cordon = cordon_without({{SYS_unshare, EPERM}});
  for (const auto& words : std::vector<std::vector<std::string>>{{"run", "--", "touch", "ran"}, {"doctor"}}) {
    const support::Finished refused = run(cordon, words);
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.output + refused.errors,
                testing::AllOf(HasSubstr("user namespace"), HasSubstr("--sandbox auto")));
  }
  EXPECT_FALSE(support::exists(project.path("ran")));
}

// A user has 128 instances by default, which a few dozen daemons use up.
TEST_F(LackingHost, WithNoInotifyInstanceLeftCommandsAreStillGuardedAndRecorded) {
  project.write("notes", "precious\n");
  project.commit_all();
  const auto cordon = cordon_without({{SYS_inotify_init1, EMFILE}});
  daemon.emplace(project, std::vector<std::string>(), cordon);
  ASSERT_EQ(daemon->exec("cat notes").str("stdout"), "precious\n");
  project.write("later/.env", "KEY=made-up\n");
  const support::Reply reply = daemon->exec("cat later/.e*v; echo oops > notes; echo {} > .mcp.json");
  EXPECT_THAT(reply.str("stderr"), HasSubstr("Permission denied"));
  EXPECT_EQ(reply.str("stdout"), "");
  EXPECT_FALSE(support::exists(project.path(".mcp.json")));
  EXPECT_EQ(project.read("notes"), "oops\n");
  EXPECT_EQ(project.cordon({"undo"}).status, 0);
  EXPECT_EQ(project.read("notes"), "precious\n");
  EXPECT_THAT(run(cordon, {"doctor"}).output, HasSubstr("max_user_instances"));
}

TEST_F(LackingHost, OnlyRootNeedsTheCapabilityToSetFileCapabilities) {
  std::vector<std::string> cordon{support::cordon_program()};
  const bool is_root = ::geteuid() == 0;
  if (is_root) cordon.insert(cordon.begin(), {"setpriv", "--bounding-set=-setfcap"});
  const support::Finished finished = run(cordon, {"run", "--", "true"});
  EXPECT_EQ(finished.status, is_root ? 1 : 0) << finished;
  EXPECT_EQ(finished.errors.contains("CAP_SETFCAP") && finished.errors.contains("--sandbox auto"), is_root);
}

TEST_F(LackingHost, AutoRunsTheBugFixLoopInTheLandlockTierAndSaysWhatItLacks) {
  project.write("sum.py", "def total(items):\n    return sum(items[1:])\n");
  project.write("test_sum.py", "from sum import total\nassert total([1, 2]) == 3\n");
  project.write(".gitignore", "__pycache__\n");
  project.commit_all();
  support::Daemon lacking(project, {"--sandbox", "auto"}, cordon_without({{SYS_unshare, EPERM}}));

  const support::Reply check = lacking.call("check_exec_environment");
  EXPECT_EQ(check.str("tier"), "landlock");
  EXPECT_THAT(check.text(),
              testing::AllOf(HasSubstr("secret files"), HasSubstr("cannot create a user namespace")));
  EXPECT_THAT(check.text(), testing::Not(HasSubstr("pid_namespace")));
  EXPECT_THAT(lacking.exec("/usr/bin/python3 -B test_sum.py").str("stderr"), HasSubstr("AssertionError"));
  EXPECT_EQ(lacking.call("search_text", {{"query", "items[1:]"}}).str("matches/0/path"), "sum.py");
  EXPECT_TRUE(lacking
                  .call("apply_patch", {{"patch",
                                         "*** Begin Patch\n*** Update File: sum.py\n-    return "
                                         "sum(items[1:])\n+    return sum(items)\n*** End Patch"}})
                  .ok());
  EXPECT_EQ(lacking.exec("/usr/bin/python3 -B test_sum.py").number("exit_code"), 0);
  EXPECT_THAT(lacking.call("git_diff").str("diff"), HasSubstr("+    return sum(items)"));
  EXPECT_EQ(lacking.exec("git commit -qam Fix").number("exit_code"), 0);
  EXPECT_EQ(project.sh("git log -1 --format='%an %s'"), "Test User Fix\n");
}

TEST_F(LackingHost, AutoNoticesAHostThatRefusesOnlyTheLastStep) {
  const std::vector<std::string> words{"run", "--sandbox", "auto", "--", "printenv", "CORDON_SANDBOX"};
  EXPECT_EQ(project.cordon(words).output, "full\n");
  EXPECT_EQ(run(cordon_without({{SYS_pivot_root, EPERM}}), words).output, "landlock\n");
}

TEST_F(LackingHost, PolicyAndAdviceFollowTheTierThatWasChosen) {
  const std::vector<std::string> whole{support::cordon_program()};
  const auto lacking = cordon_without({{SYS_unshare, EPERM}});
  // Only in the full tier is this the sandbox's own. In the others the line is refused, and never runs.
  const std::string own = "/tmp/" + random_hex(8);
  const std::string line = fmt::format("mkdir -p {0} && rm -rf {0}", own);
  const std::string complains = "echo 'curl: Could not resolve host: example.invalid' >&2; exit 6";
  for (const auto& [cordon, setting, is_full] :
       {std::tuple(whole, "full", true), std::tuple(whole, "auto", true),
        std::tuple(whole, "landlock", false), std::tuple(lacking, "auto", false)}) {
    SCOPED_TRACE(fmt::format("{}, {}", setting, is_full));
    EXPECT_EQ(run(cordon, {"explain", "--sandbox", setting, line}).output.contains("destructive_command"),
              !is_full);
    support::Daemon served(project, {"--sandbox", setting, "--allow-network"}, cordon);
    EXPECT_EQ(served.exec(line).code(), is_full ? "ok" : "PERMISSION_REQUIRED");
    EXPECT_EQ(served.exec(complains).text().contains("ignores the proxy"), is_full);
    EXPECT_EQ(served.call("server_info").str("sandbox/tier"), is_full ? "full" : "landlock");
  }
}

TEST_F(LackingHost, WhereNoTierCanBeChosenPolicyAssumesTheWeaker) {
  const auto cordon = cordon_without({{SYS_unshare, EPERM}, {SYS_landlock_create_ruleset, ENOSYS}});
  EXPECT_THAT(run(cordon, {"explain", "--sandbox", "auto", "rm -rf /tmp/scratch"}).output,
              HasSubstr("destructive_command"));
}

TEST_F(Sandbox, AReplacementCellHasTheTierThatWasChosen) {
  serve({"--sandbox", "auto"});
  EXPECT_EQ(expect_works("printenv CORDON_SANDBOX"), "full\n");
  project.sh("rm -r " + project.home() + "/.cache/cordon");
  EXPECT_EQ(expect_works("printenv CORDON_SANDBOX"), "full\n");
}

TEST_F(LackingHost, WithoutLandlockTooOnlyOffRuns) {
  const auto cordon = cordon_without({{SYS_unshare, EPERM}, {SYS_landlock_create_ruleset, ENOSYS}});
  for (const char* tier : {"auto", "full", "landlock"}) {
    const support::Finished refused = run(cordon, {"run", "--sandbox", tier, "--", "touch", "ran"});
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.errors, HasSubstr("no Landlock"));
  }
  EXPECT_FALSE(support::exists(project.path("ran")));
  const support::Finished unconfined =
      run(cordon, {"run", "--sandbox", "off", "--", "touch", project.outside() + "/ran"});
  EXPECT_THAT(unconfined.errors, HasSubstr("unconfined"));
  EXPECT_TRUE(support::exists(project.outside() + "/ran"));
}

TEST_F(Sandbox, DoctorReportsTheLayersThatACommandFindsItselfIn) {
  const auto layers = [&](const char* tier) {
    const support::Finished doctor = project.cordon({"doctor", "--json", "--sandbox", tier});
    EXPECT_EQ(doctor.status, 0) << doctor;
    return boost::json::parse(doctor.output).at("layers").as_array();
  };
  EXPECT_THAT(layers("full"), testing::IsSupersetOf({"user_namespace", "pid_namespace", "network_namespace",
                                                     "landlock", "seccomp", "no_capabilities"}));
  EXPECT_THAT(layers("landlock"), testing::AllOf(testing::Contains("seccomp"),
                                                 testing::Not(testing::Contains("mount_namespace"))));
  EXPECT_THAT(layers("off"), testing::Not(testing::Contains("landlock")));
}

/// The parameter is a tier with no PID namespace.
class WithoutNamespaces : public Sandbox, public testing::WithParamInterface<const char*> {
 protected:
  /// Starts a process in a session of its own that ignores SIGTERM, and gives its command and its /proc
  /// folder.
  std::pair<std::string, std::string> start_stubborn_child() {
    serve({"--sandbox", GetParam()});
    project.write("stubborn.sh", "trap '' TERM HUP; echo $$; exec sleep 300\n");
    const support::Reply reply =
        daemon->exec("(setsid sh stubborn.sh &); sleep 300", {{"wait_for", "\\d+\\n"}});
    const std::string folder = "/proc/" + std::string(trim(reply.str("stdout")));
    EXPECT_TRUE(support::exists(folder + "/stat"));
    return {reply.str("command_id"), folder};
  }
};

INSTANTIATE_TEST_SUITE_P(Tiers, WithoutNamespaces, testing::Values("landlock", "off"),
                         [](const auto& tier) { return std::string(tier.param); });

TEST_P(WithoutNamespaces, NothingOutlivesKillCommand) {
  const auto [id, folder] = start_stubborn_child();
  EXPECT_EQ(daemon->call("kill_command", {{"command_id", id}, {"wait_ms", 50}, {"kill_wait_ms", 30000}})
                .str("status"),
            "killed");
  EXPECT_FALSE(support::exists(folder));
}

TEST_P(WithoutNamespaces, NothingOutlivesTheDaemon) {
  const std::string folder = start_stubborn_child().second;
  ::kill(daemon->process().pid(), SIGKILL);
  EXPECT_TRUE(support::eventually([&] { return !support::exists(folder); }));
}

TEST_P(WithoutNamespaces, AReplIsSeenWaitingForInput) {
  serve({"--sandbox", GetParam()});
  const support::Reply started = daemon->exec("/usr/bin/python3 -q", {{"tty", true}});
  ASSERT_TRUE(started.flag("waiting_for_input")) << started;
  EXPECT_THAT(daemon->call("write_stdin", {{"command_id", started.str("command_id")}, {"chars", "6 * 7\n"}})
                  .str("stdout"),
              HasSubstr("42"));
}

TEST_F(Sandbox, EverydayWorkGoesOnInTheLandlockTier) {
  serve({"--sandbox", "landlock"});
  project.write("main.c", "int main(void) { return 0; }\n");
  project.write("pool.py",
                "import asyncio, "
                "multiprocessing\nasyncio.run(asyncio.sleep(0))\nprint(multiprocessing.get_context('fork')."
                "Pool(1).map(abs, [-1]))\n");
  EXPECT_EQ(expect_works("gcc main.c; mkdir d; mv a.out d; d/a.out; echo a > ~/f; mv ~/f $(mktemp -d); echo "
                         "b > /dev/stderr; /usr/bin/python3 pool.py"),
            "[1]\n");
}

/// The parameter is a tier that confines.
class EveryTier : public Sandbox, public testing::WithParamInterface<const char*> {};

INSTANTIATE_TEST_SUITE_P(Tiers, EveryTier, testing::Values("full", "landlock"),
                         [](const auto& tier) { return std::string(tier.param); });

constexpr std::string_view add_note = "*** Begin Patch\n*** Add File: note\n+text\n*** End Patch\n";

TEST_P(EveryTier, AReadOnlyWorkspaceChangesOnlyByPatchOrWhereAllowed) {
  project.write("out/keep", "");
  project.commit_all();
  serve({"--sandbox", GetParam(), "--permission-mode", "dangerous", "--read-only-workspace", "--allow-write",
         project.path("out")});
  expect_works("touch out/made");
  expect_stopped("touch made");
  expect_stopped("git branch topic");
  expect_works(fmt::format("apply_patch '{}'", add_note));
  EXPECT_EQ(project.read("note"), "text\n");
}

TEST_P(EveryTier, ADeviceIsThereOnlyWhenAllowed) {
  std::string device;
  for (const char* candidate : {"/dev/fuse", "/dev/net/tun", "/dev/loop-control"}) {
    if (::access(candidate, R_OK) == 0) device = candidate;
  }
  if (device.empty()) GTEST_SKIP() << "this user may open no device but those that the sandbox has anyway";
  serve({"--sandbox", GetParam()});
  expect_stopped("exec 3<" + device);
  serve({"--sandbox", GetParam(), "--allow-device", device});
  expect_works("exec 3<" + device);
}

TEST_P(EveryTier, ApplyPatchOnPathReachesTheEngine) {
  project.write("sub/file", "old\n");
  serve({"--sandbox", GetParam()});
  const support::Reply applied = daemon->exec(
      "cd sub && apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: file\n-old\n+new $HOME\n*** End "
      "Patch\nEOF");
  EXPECT_THAT(applied.str("stdout"), testing::AllOf(HasSubstr("sub/file"), HasSubstr("(+1 -1)"))) << applied;
  EXPECT_EQ(project.read("sub/file"), "new $HOME\n");
  expect_works(fmt::format("applypatch '{}'", add_note));
  EXPECT_EQ(project.read("note"), "text\n");

  EXPECT_EQ(project.cordon({"undo"}).status, 0);
  EXPECT_FALSE(support::exists(project.path("note")));
  EXPECT_EQ(project.cordon({"run", "--sandbox", GetParam(), "--", "apply_patch", "-"}, add_note).status, 0);
  EXPECT_EQ(project.read("note"), "text\n");
}

TEST_P(EveryTier, ApplyPatchOnPathKeepsThePathRules) {
  project.sh("ln -s ../outside link");
  project.commit_all();
  serve({"--sandbox", GetParam(), "--permission-mode", "trusted"});
  const auto refusal = [&](std::string_view before, std::string_view path) {
    const support::Finished refused = inside(fmt::format(
        "{} apply_patch '*** Begin Patch\n*** Add File: {}\n+text\n*** End Patch'", before, path));
    EXPECT_EQ(refused.status, 1) << refused;
    return refused.errors;
  };
  EXPECT_THAT(refusal("", "../outside/new"), HasSubstr("PATH_OUTSIDE_WORKSPACE"));
  EXPECT_THAT(refusal("", "link/new"), HasSubstr("SYMLINK_ESCAPE"));
  EXPECT_THAT(refusal("", ".git/hooks/pre-commit"), HasSubstr("PERMISSION_DENIED"));
  EXPECT_THAT(refusal("cd .git;", "hooks/pre-commit"), HasSubstr("PERMISSION_DENIED"));
  EXPECT_THAT(refusal("cd /usr;", "new"), HasSubstr("only in the workspace"));
  EXPECT_THAT(refusal("CORDON_PATCH_KEY=guess", "new"), HasSubstr("not that of a running command"));
  EXPECT_EQ(project.sh("git status --short; ls -A ../outside"), "?? script.sh\n");
}

}  // namespace
}  // namespace cordon
