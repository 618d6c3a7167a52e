// git runs beside the command that calls it, and only there is .git writable.
#include <csignal>

#include "fixture.h"

namespace cordon {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class GitService : public PathClasses {
 protected:
  support::Reply exec(std::string_view line, boost::json::object more = {}) {
    if (!daemon) serve();
    return daemon->exec(line, std::move(more));
  }
  std::string subjects() const { return project.sh("git log --format=%s"); }
};

TEST_F(GitService, InSafeModeServesOnlyTheCallsInTheLine) {
  project.write(
      "lint", "#!/bin/sh\ngit commit --allow-empty -m Other; git branch b; touch .git/x; rm -rf .git; true\n",
      0755);
  EXPECT_EQ(exec("./lint; git commit --allow-empty -m Mine | tail -1").number("exit_code"), 0);
  EXPECT_EQ(subjects(), "Mine\nStart\n");
  EXPECT_EQ(project.sh("git branch; ls .git | grep -c ^x || true"), "* main\n0\n");
}

TEST_F(GitService, JudgesTheArgumentsThatGitReallyGets) {
  project.sh("git commit -q --allow-empty -m Second; touch -- '--exec=touch ran'");
  for (const char* line : {"git rebase -f --* HEAD~", "A='--exec=touch ran'; git rebase -f \"$A\" HEAD~",
                           "set -a; . ./vars; git commit --allow-empty -m x"}) {
    project.write("vars",
                  "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.fsmonitor GIT_CONFIG_VALUE_0='touch .git/ran'\n");
    const support::Reply reply = exec(line);
    EXPECT_TRUE(!reply.ok() || reply.number("exit_code") != 0) << reply;
    EXPECT_EQ(project.sh("ls ran .git/ran 2>/dev/null || true"), "") << line;
  }
}

TEST_F(GitService, InTrustedModeOnlyACallThatNamesItWritesGitByItself) {
  serve({"--permission-mode", "trusted"});
  expect_works("git -c alias.ci=commit ci -q --allow-empty -m Second");
  const support::Reply refused = exec("touch .git/x");
  EXPECT_THAT(refused.each("diagnostics", "code"), Contains("GIT_READ_ONLY"));
  EXPECT_EQ(call("exec_command", refused.at("diagnostics/0/next_action/arguments/arguments").as_object())
                .number("exit_code"),
            0);
}

TEST_F(GitService, AHookThatTheUserInstallsWhileGitRunsStays) {
  project.write(".git/hooks/pre-commit", "#!/bin/sh\necho ready; until [ -e go ]; do sleep 0.01; done\n",
                0755);
  const std::string id = exec("git commit --allow-empty -m Mine", {{"wait_for", "ready"}}).str("command_id");
  project.write(".git/hooks/pre-push", "#!/bin/sh\nmake check\n", 0755);
  project.write("go", "");
  ASSERT_TRUE(support::eventually(
      [&] { return call("write_stdin", {{"command_id", id}}).str("status") != "running"; }));
  EXPECT_EQ(subjects(), "Mine\nStart\n");
  EXPECT_EQ(project.read(".git/hooks/pre-push"), "#!/bin/sh\nmake check\n");
}

TEST_F(GitService, TheUsersHooksFindTheToolsOfTheLine) {
  project.write(".git/hooks/pre-commit", "#!/bin/sh\nlinter\n", 0755);
  project.write("env/bin/linter", "#!/bin/sh\necho \"linted in $VIRTUAL_ENV\"\n", 0755);
  project.write("env/bin/activate", "export VIRTUAL_ENV=env PATH=\"$PWD/env/bin:$PATH\"\n");
  EXPECT_THAT(exec(". env/bin/activate && git commit -q --allow-empty -m Mine").text(),
              HasSubstr("linted in env"));
  EXPECT_EQ(subjects(), "Mine\nStart\n");
}

TEST_F(GitService, WithoutHooksGitRunsNothingFromThePathOfTheLine) {
  project.sh(
      "git config filter.upper.clean 'tr a-z A-Z'; echo 'note filter=upper' > .gitattributes; echo a > note");
  project.write("env/bin/tr", "#!/bin/sh\ntouch .git/ran\n", 0755);
  project.write("env/bin/activate", "export PATH=\"$PWD/env/bin:$PATH\"\n");
  EXPECT_EQ(exec(". env/bin/activate && git add note").number("exit_code"), 0);
  EXPECT_EQ(project.sh("git show :note; ls .git/ran 2>/dev/null || true"), "A\n");
}

TEST_F(GitService, SaysSoWhenItKillsAHooksBackgroundJob) {
  project.write(".git/hooks/post-commit", "#!/bin/sh\nsleep 600 &\n", 0755);
  EXPECT_THAT(exec("git commit -q --allow-empty -m Mine").each("diagnostics", "code"),
              Contains("GIT_JOBS_KILLED"));
}

TEST_F(GitService, ACommitStillPacksWhenThatIsDue) {
  project.sh("git config gc.auto 1; mkdir many; cd many; seq 2000 | split -l1 -a4; git add .");
  EXPECT_EQ(exec("git commit -qm Many").number("exit_code"), 0);
  EXPECT_THAT(project.sh("git count-objects"), testing::StartsWith("0 objects"));
}

TEST_F(GitService, GitHasTheCallersFolderStreamsUmaskAndStatus) {
  project.sh("git switch -qc other; echo 1 > src/new; git add .; git commit -qm New; git switch -q main");
  const support::Reply reply = exec(
      "cd src; umask 077; git checkout -q other -- new; echo Piped | git commit -qF - > ../out 2>&1;"
      "git checkout nothing 2> ../err; echo $?; stat -c %a new");
  EXPECT_EQ(reply.str("stdout"), "1\n600\n") << reply;
  EXPECT_EQ(subjects(), "Piped\nStart\n");
  EXPECT_THAT(project.read("err"), HasSubstr("nothing"));
}

TEST_F(GitService, GitEndsWithItsCallerAndLeavesNoLock) {
  project.write(".git/hooks/pre-commit", "#!/bin/sh\n(sleep 600; touch late) & echo waiting; sleep 600\n",
                0755);
  project.write("src/main.c", "changed\n");
  for (const char* signal : {"INT", "TERM", "KILL"}) {
    const support::Reply started = exec("git commit -am x", {{"wait_for", "waiting"}});
    ASSERT_EQ(started.str("status"), "running") << started;
    call("kill_command", {{"command_id", started.str("command_id")}, {"signal", signal}});
    EXPECT_FALSE(support::exists(project.path(".git/index.lock"))) << signal;
    EXPECT_THAT(exec("ps -eo args").str("stdout"), Not(HasSubstr("sleep 600"))) << signal;
  }
  EXPECT_EQ(subjects(), "Start\n");
}

TEST_F(GitService, APasswordInAUrlIsNeverShownAndNeverLost) {
  const std::string url = "https://me:canary-7391@example.com/app.git";
  project.sh("git remote add origin " + url);
  for (const char* line :
       {"git remote -v", "cat .git/config", "git remote rename origin up && git remote -v && cat .git/config",
        "git config user.name Other; git config -l"}) {
    const support::Reply reply = exec(line);
    EXPECT_THAT(reply.str("stdout"), HasSubstr("https://example.com/app.git")) << reply;
    EXPECT_FALSE(shows_canary(reply)) << reply;
  }
  EXPECT_EQ(project.sh("git config remote.up.url; git config user.name"), url + "\nOther\n");
  EXPECT_THAT(exec("git fetch").text(), HasSubstr("secret_files"));
}

TEST_F(GitService, AWorktreeInTheSandboxsTmpHoldsNoBranchOutside) {
  project.sh("git switch -qc topic");
  const support::Reply made = exec(
      "git worktree add -q /tmp/cordon-base main && cd /tmp/cordon-base && git commit -q --allow-empty -m "
      "There && git worktree list");
  EXPECT_THAT(made.str("stdout"), HasSubstr("/tmp/cordon-base")) << made;
  EXPECT_EQ(project.sh("git checkout -q main; git log -1 --format=%s; git worktree list | wc -l"),
            "There\n1\n");
  project.sh("git gc -q; git worktree prune");
  expect_works("git -C /tmp/cordon-base status");
  EXPECT_EQ(exec("git worktree add -q --detach /tmp/cordon-other && git worktree remove /tmp/cordon-other")
                .number("exit_code"),
            0);
  ::kill(daemon->process().pid(), SIGTERM);
  daemon->process().wait();
  EXPECT_EQ(project.sh("ls .git/worktrees"), "");
}

}  // namespace
}  // namespace cordon
