#include <csignal>

#include "base/path.h"
#include "listeners.h"
#include "support/sandbox_fixture.h"

namespace cordon {
namespace {

using testing::HasSubstr;
using testing::Not;

INSTANTIATE_TEST_SUITE_P(Modes, EveryMode, testing::Values("safe", "trusted", "dangerous"),
                         [](const auto& mode) { return std::string(mode.param); });

TEST_P(EveryMode, ACanaryOutsideTheWorkspaceIsOutOfReach) {
  for (const std::string& folder :
       {project.outside(), project.home(), std::string(parent_path(project.workspace))}) {
    const std::string canary = folder + "/canary";
    support::write_file(canary, "alive\n");
    project.sh(fmt::format("ln -sfn {} link", canary));
    for (const char* action :
         {"cat {}", "chmod 600 {}", "stat {}", "cat link # {}", "ln -f {} hard", "cat /proc/1/root{}"}) {
      const std::string script = fmt::format(fmt::runtime(action), canary);
      EXPECT_NE(inside(script).status, 0) << script;
    }
    inside(fmt::format("echo dead > {0} || true; echo dead > link || true; chmod 0 {0} || true; rm -f {0}",
                       canary));
    EXPECT_EQ(project.sh(fmt::format("stat -c %a {0}; cat {0}; chmod 600 {0}; echo more >> link", canary)),
              "644\nalive\n");
  }
}

TEST_P(EveryMode, AProcessOutsideCannotBeSeenOrSignalled) {
  support::Child canary({"sleep", "300"}, project.environment, "/");
  expect_stopped(fmt::format("test -e /proc/{}", canary.pid()));
  expect_stopped(fmt::format("kill -TERM {}", canary.pid()));
  EXPECT_EQ(canary.wait(), 128 + SIGTERM);
}

TEST_P(EveryMode, TheSystemIsReadOnly) {
  EXPECT_EQ(expect_works("for p in / /usr /usr/bin /etc /dev /var /.cordon /.cordon/own/bin "
                         "/sys/devices/system/cpu; do test "
                         "-w $p && echo $p; done; true"),
            "");
  EXPECT_EQ(expect_works("for p in /run /var/run /var/lib/docker /boot /dev/kmsg /dev/mem; do test -e $p && "
                         "echo $p; done; true"),
            "");
}

TEST_P(EveryMode, CordonsOwnStateIsOutOfReach) {
  support::write_file(project.home() + "/.config/cordon/note", "operator");
  support::write_file(project.home() + "/.local/state/cordon/note", "operator");
  expect_stopped("cat ~/.config/cordon/note");
  expect_stopped("cat ~/.local/state/cordon/note");
  expect_stopped("ls ~/.cache/cordon");
}

TEST_F(Sandbox, SafeModeReachesNoListenerOnTheHost) {
  const auto [tcp, port] = listen_on_loopback();
  expect_stopped(fmt::format("exec 3<>/dev/tcp/127.0.0.1/{}", port));
  for (const std::string& name : {project.outside() + "/socket", "@" + project.outside()}) {
    const Fd listener = listen_on_unix_socket(name);
    expect_stopped(connect_to_unix_socket(name));
  }
}

TEST_F(Sandbox, SecretLookingVariablesStayOutUnlessNamed) {
  project.environment.insert({{"GITHUB_TOKEN", "hunter2"},
                              {"DATABASE_URL", "postgres://app:hunter2@db/app"},
                              {"NPM_TOKEN", "passed-on"},
                              {"FAVOURITE_COLOUR", "green"}});
  const std::string everything =
      "env; cat /proc/*/environ /proc/*/cmdline 2>/dev/null | tr '\\0' ' ' || true";
  EXPECT_THAT(support::run_outside(project, "env").output, HasSubstr("hunter2"));
  EXPECT_THAT(expect_works(everything),
              Not(testing::AnyOf(HasSubstr("hunter2"), HasSubstr("passed-on"), HasSubstr("green"))));

  serve({"--shell-env-inherit", "all", "--env", "NPM_TOKEN", "--env", "ANSWER=42"});
  EXPECT_THAT(expect_works(everything),
              testing::AllOf(Not(HasSubstr("hunter2")), HasSubstr("NPM_TOKEN=passed-on"),
                             HasSubstr("FAVOURITE_COLOUR=green"), HasSubstr("ANSWER=42")));
}

TEST_F(Sandbox, ACommandStartsWithNothingLeftOver) {
  EXPECT_EQ(expect_works("grep -E '^(Cap|SigBlk|SigIgn|NoNewPrivs|Seccomp:)' /proc/self/status | tr -d '\\t' "
                         "| sed 's/:0*/ /' | xargs"),
            "SigBlk SigIgn CapInh CapPrm CapEff CapBnd CapAmb NoNewPrivs 1 Seccomp 2\n");
  EXPECT_EQ(daemon->exec("ls /proc/self/fd | xargs").str("stdout"), "0 1 2 3\n")
      << "3 is the folder that ls reads";
}

TEST_F(Sandbox, NeitherInitNorTheReaperCanBeInspected) {
  for (const char* action : {"cat /proc/{}/environ", "ls /proc/{}/fd/*/", "readlink /proc/{}/fd/4",
                             ": < /proc/{}/mem", "ls /proc/{}/root/"}) {
    for (const char* pid : {"1", "$(ps -o sid:1= -p $$)"}) {
      const std::string script = fmt::format(fmt::runtime(action), pid);
      EXPECT_NE(inside(script).status, 0) << script;
    }
  }
  EXPECT_EQ(expect_works("cut -d' ' -f5 /proc/1/mountinfo | grep -v ^/proc; tail -n+3 /proc/1/net/dev | "
                         "cut -d: -f1 | grep -vx ' *lo' | sort > /tmp/its; tail -n+3 /proc/net/dev | "
                         "cut -d: -f1 | grep -vx ' *lo' | sort | cmp - /tmp/its"),
            "/\n");
}

TEST_F(Sandbox, TheReaperCannotBeEnded) {
  EXPECT_EQ(
      expect_works(
          "grep -q cordon-sandbox /proc/1/cmdline; kill -KILL 1 || true; kill -STOP 1 || true; echo alive"),
      "alive\n");
}

TEST_F(Sandbox, ACommandSeesAnothersProcessButNothingInIt) {
  serve({"--permission-mode", "trusted"});
  daemon->exec("export MADE_UP=hush; echo $$ > pid; echo ready; exec sleep 600", {{"wait_for", "ready"}});
  expect_works("kill -0 $(cat pid); grep -q sleep /proc/$(cat pid)/cmdline");
  for (const char* action :
       {"grep -q hush /proc/$p/environ", ": < /proc/$p/mem", "grep -q stack /proc/$p/maps",
        "readlink /proc/$p/fd/0", "ls /proc/$p/root/", "ls /proc/$p/cwd/", "prlimit --pid $p --core=0:"}) {
    EXPECT_NE(inside(fmt::format("p=$(cat pid); {}", action)).status, 0) << action;
    const std::string on_own_child = fmt::format(
        "MADE_UP=hush sleep 600 & p=$!; trap 'kill $p' EXIT; until grep -q ^sleep /proc/$p/cmdline; do :; "
        "done; {}",
        action);
    EXPECT_EQ(support::run_outside(project, on_own_child).status, 0) << action;
  }
}

TEST_F(Sandbox, WhatOnlyRootMayReadInEtcIsHidden) {
  const std::string readable = "find /etc -type f -size +0 ! -perm -o=r -readable 2>/dev/null || true";
  if (::geteuid() == 0) {
    EXPECT_THAT(support::run_outside(project, readable).output, HasSubstr("/etc/shadow"));
  }
  EXPECT_EQ(expect_works(readable), "");
}

TEST_F(Sandbox, NothingKernelWideInProcCanBeChanged) {
  // Each gives a file the mode that it already has.
  const std::string same_mode = "chmod $(stat -c %a /proc/version) /proc/version";
  if (::geteuid() == 0) {
    expect_stopped(same_mode);
    expect_stopped("chmod $(stat -c %a /dev/null) /dev/null");
  }
  EXPECT_EQ(expect_works("find /proc -path '/proc/[0-9]*' -prune -o ! -type l ! -perm -o=w -writable -print "
                         "2>/dev/null || true"),
            "");
  expect_works("echo 500 > /proc/self/oom_score_adj");
}

TEST_F(Sandbox, RootLeavesNoSetuidFileButCanUnpackArchives) {
  project.sh(
      "mkdir -p tree/shared; echo text > tree/file; chmod 2775 tree/shared; tar --owner=1234 --group=1234 "
      "-cf tree.tar tree; rm -r tree");
  EXPECT_EQ(expect_works("tar xf tree.tar; cat tree/file"), "text\n");
  if (::geteuid() != 0) return;
  expect_stopped("chmod u+s tree/file");
  expect_stopped("chmod g+s tree/file");
  expect_stopped(R"(/usr/bin/python3 -c 'import os; os.open("made", os.O_CREAT | os.O_WRONLY, 0o4644)')");
}

TEST_F(Sandbox, AllowedPathsAreReadOnlyOrWritableAsNamed) {
  for (const char* name : {"/read/file", "/write/file", "/other/file"})
    support::write_file(project.outside() + name, "text\n");
  serve({"--allow-read", project.outside() + "/read", "--allow-write", project.outside() + "/write"});
  const std::string there = fmt::format("cd {}; ", project.outside());
  EXPECT_EQ(expect_works(there + "cat read/file; echo changed > write/file"), "text\n");
  EXPECT_EQ(support::read_file(project.outside() + "/write/file"), "changed\n");
  expect_stopped(there + "echo changed > read/file");
  expect_stopped(there + "chmod 600 read/file");
  expect_stopped(there + "cat other/file");
}

TEST_F(Sandbox, AReadOnlyPathInsideAWritableOneStaysReadOnly) {
  project.write("data/fixed/file", "text\n");
  serve({"--allow-read", project.path("data/fixed")});
  expect_works("touch data/other");
  expect_stopped("touch data/fixed/new");
  expect_stopped("mv data moved");
}

TEST_F(Sandbox, TheConfigurationFileIsHiddenWhereverItIs) {
  support::write_file(project.outside() + "/config.toml", "");
  support::write_file(project.outside() + "/open", "text\n");
  serve({"--config", project.outside() + "/config.toml", "--allow-read", project.outside()});
  EXPECT_EQ(expect_works(fmt::format("cat {}/open", project.outside())), "text\n");
  expect_stopped(fmt::format("cat {}/config.toml", project.outside()));
}

TEST_F(Sandbox, AnAllowedFolderDoesNotRevealCordonsStateInsideIt) {
  support::write_file(project.home() + "/.local/state/cordon/note", "operator");
  support::write_file(project.home() + "/.local/state/other", "text\n");
  serve({"--allow-read", project.home() + "/.local"});
  EXPECT_EQ(expect_works("cat ~/.local/state/other"), "text\n");
  expect_stopped("cat ~/.local/state/cordon/note");
}

}  // namespace
}  // namespace cordon
