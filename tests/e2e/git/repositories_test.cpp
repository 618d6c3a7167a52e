#include "base/text.h"
#include "fixture.h"

namespace cordon::git_tests {
namespace {

constexpr const char* add_submodule = R"(git clone -q . ../outside/library
    git -c protocol.file.allow=always submodule add -q "$PWD/../outside/library" module; git commit -qm Module)";

/// What all five tools say, given a file named "a".
std::string every_answer(support::Daemon& daemon) {
  std::string answers;
  for (const char* tool : {"git_status", "git_diff", "git_log", "git_show", "git_blame"}) {
    const bool blame = std::string_view(tool) == "git_blame";
    const Reply reply = daemon.call(
        tool, blame ? boost::json::object{{"path", "a"}, {"end_line", 1}} : boost::json::object());
    EXPECT_TRUE(reply.ok() && reply.flag("is_repo")) << reply;
    answers += reply.text() + "\n";
  }
  return answers;
}

TEST_F(GitTools, SucceedOutsideARepositoryAndNoticeANewOne) {
  for (const char* tool : {"git_status", "git_diff", "git_log", "git_show", "git_blame"}) {
    const Reply reply = call(tool, {{"path", "a"}});
    EXPECT_FALSE(reply.flag("is_repo")) << reply;
    EXPECT_FALSE(reply.has("warnings"));
  }
  project.sh("git init -q; touch a");
  EXPECT_THAT(short_status(), ElementsAre("?? a"));
}

TEST_F(GitTools, SayWhyADotGitIsNotFollowed) {
  project.sh("git init -q ../outside/other; echo gitdir: ../outside/other/.git > .git");
  const Reply reply = call("git_status");
  EXPECT_FALSE(reply.flag("is_repo"));
  EXPECT_THAT(reply.str("warnings/0"), HasSubstr("does not point back"));
}

TEST_F(GitTools, WorkBeforeTheFirstCommit) {
  project.sh("git init -q -b main --object-format=sha256; echo 1 > a; git add a; echo 2 > b");
  EXPECT_THAT(every_answer(daemon()), HasSubstr("On branch main, with no commit yet"));
  EXPECT_THAT(call("git_diff", {{"staged", true}}).each("files", "path"), ElementsAre("a", "b"));
  EXPECT_THAT(call("git_diff", {{"staged", true}, {"unstaged", false}}).each("files", "path"),
              ElementsAre("a"));
}

TEST_F(GitTools, WorkInALinkedWorktreeOnADetachedHead) {
  project.write("a", "1\n");
  project.commit_all();
  project.sh("git worktree add -q --detach ../outside/linked");
  project.workspace = project.outside() + "/linked";
  project.write("a", "1\n2\n");
  EXPECT_THAT(every_answer(daemon()), testing::AllOf(HasSubstr("HEAD is detached"), HasSubstr("\n+2\n")));
  EXPECT_TRUE(call("git_status").at("branch").is_null());
}

TEST_F(GitTools, WorkAroundAndInsideASubmodule) {
  project.write("a", "1\n");
  project.commit_all();
  project.sh(add_submodule);
  project.write("module/a", "1\n2\n");
  EXPECT_THAT(short_status(), ElementsAre(" M module"));
  project.workspace += "/module";
  support::Daemon inside(project);
  EXPECT_THAT(every_answer(inside), HasSubstr("\n+2\n"));
}

TEST_F(GitTools, WorkDuringAConflictAndAfterTheMerge) {
  project.write("a", "1\nbase\n");
  project.commit_all();
  project.sh(R"(git checkout -qb topic; sed -i s/base/theirs/ a; git commit -qam Theirs; git checkout -q main
                sed -i s/base/ours/ a; git commit -qam Ours; ! git merge -q topic)");
  EXPECT_THAT(every_answer(daemon()), HasSubstr("\nUU a"));
  const Reply diff = call("git_diff");
  EXPECT_THAT(diff.each("files", "status"), ElementsAre("unmerged"));
  expect_diff_makes_the_workspace(diff.str("diff"));
  project.sh("echo merged > a; git commit -qam Merge");
  EXPECT_THAT(call("git_show").str("content"), HasSubstr("-ours\n+merged\n"));
}

TEST_F(GitTools, InASubfolderShowNothingOfTheRest) {
  project.sh("mkdir app; echo 1 > app/a; seq 9 > app/old; echo canary > canary; echo 1 > app-canary");
  project.commit_all();
  project.sh(
      "echo canary >> canary; git commit -qam 'Only the canary'; git mv app/old app/new; touch canary2 "
      "app/b");
  project.write("app/a", "1\n2\n");
  const std::string blob(trim(project.sh("git rev-parse HEAD:canary")));
  project.workspace += "/app";

  EXPECT_THAT(short_status(), ElementsAre(" M a", "R  new", "?? b"));
  EXPECT_EQ(call("git_status").str("entries/1/original_path"), "old");
  EXPECT_THAT(call("git_diff").each("files", "path"), ElementsAre("a", "b"));
  EXPECT_THAT(call("git_diff").str("diff"), HasSubstr("--- a/a\n"));
  EXPECT_THAT(call("git_log").each("commits", "subject"), ElementsAre("Start"));
  EXPECT_THAT(call("git_show", {{"rev", "HEAD~"}}).each("files", "path"), ElementsAre("a", "old"));
  EXPECT_THAT(call("git_show", {{"rev", "HEAD~"}}).text(), Not(HasSubstr("canary")));
  EXPECT_EQ(call("git_show", {{"rev", "HEAD:"}}).str("content"), "a\nold\n");
  EXPECT_EQ(call("git_show", {{"rev", "HEAD:a"}}).str("content"), "1\n");
  EXPECT_EQ(call("git_blame", {{"path", "a"}}).str("lines/0/summary"), "Start");
  for (const std::string& rev :
       std::vector<std::string>{"HEAD:canary", "HEAD:../canary", ":canary", "HEAD^{tree}", blob,
                                blob + "..HEAD", "HEAD:a..HEAD:canary", "HEAD:a-g" + blob}) {
    EXPECT_FALSE(call("git_show", {{"rev", rev}}).ok()) << rev;
  }
}

TEST_F(GitTools, InASubfolderKeepTheIgnoreRulesFromAbove) {
  project.sh("mkdir app; echo '*.log' > .gitignore; touch app/a");
  project.commit_all();
  project.workspace += "/app";
  project.sh("touch b.log c");
  EXPECT_THAT(short_status(), ElementsAre("?? c"));
  EXPECT_THAT(call("git_diff").each("files", "path"), ElementsAre("c"));
}

TEST_F(GitTools, KeepTheUsersIgnoreFileAndLineEndingSetting) {
  project.sh(
      "git config --global core.autocrlf true; mkdir -p ~/.config/git; echo '*.swp' > ~/.config/git/ignore");
  project.write("a", "1\r\n2\r\n");
  project.commit_all();
  project.write("a", "1\r\n3\r\n");
  project.write("a.swp", "");
  EXPECT_THAT(short_status(), ElementsAre(" M a"));
  EXPECT_THAT(call("git_diff").str("diff"), testing::EndsWith(" 1\n-2\n+3\n"));
}

TEST_F(GitTools, TheRepositorysSettingsChangeNoFormat) {
  project.sh("(seq 5; echo; seq 6 30) > a; echo 1 > é; seq 9 > old");
  project.commit_all("Café");
  project.sh("sed -i 's/^4$/x/; s/^20$/y/' a; echo 2 > é; git mv old new; touch untracked");
  const std::string before = every_answer(daemon());
  project.sh(
      R"(for setting in color.ui=always color.diff=always core.abbrev=20 core.quotePath=true diff.noprefix=true \
      diff.mnemonicPrefix=true diff.orderFile=missing diff.context=9 diff.interHunkContext=50 diff.renames=false \
      diff.suppressBlankEmpty=true status.renames=false status.short=true status.showUntrackedFiles=no \
      format.pretty=oneline log.showRoot=false log.decorate=full log.date=relative log.abbrevCommit=true \
      i18n.logOutputEncoding=UTF-16 blame.ignoreRevsFile=missing blame.showEmail=true core.bare=true
    do git config "${setting%=*}" "${setting#*=}"; done)");
  EXPECT_EQ(every_answer(daemon()), before);
}

TEST_F(GitTools, TheRepositorysSettingsRunNoProgram) {
  project.sh("echo 1 > a; echo 'a diff=odd filter=we=ird.one' > .gitattributes; echo 1 > b");
  project.commit_all();
  project.sh(R"(git cat-file commit HEAD | sed '/^committer/a gpgsig -----BEGIN PGP SIGNATURE-----\n x' |
                  git hash-object -t commit -w --stdin | xargs git update-ref HEAD; echo 2 >> a; echo 2 > b)");
  const std::string before = every_answer(daemon());
  // Git waits for each of these programs, and this one ends git, so no run of it can go unnoticed.
  project.write(".git/stop", "#!/bin/sh\nkill -9 $PPID\n", 0755);
  for (const auto& [key, command] : std::map<std::string, std::string>{{"core.fsmonitor", "status"},
                                                                       {"diff.external", "diff"},
                                                                       {"diff.odd.command", "diff"},
                                                                       {"diff.odd.textconv", "diff"},
                                                                       {"filter.we=ird.one.clean", "diff"},
                                                                       {"filter.we=ird.one.process", "diff"},
                                                                       {"gpg.program", "log"}}) {
    project.sh("git config log.showSignature true; git config " + key + " $PWD/.git/stop");
    EXPECT_NE(support::run({"git", command}, project.environment, project.workspace).status, 0) << key;
    EXPECT_EQ(every_answer(daemon()), before) << key;
    project.sh("git config --unset " + key);
  }
}

TEST_F(GitTools, APartialCloneSaysWhatItLacks) {
  project.sh(R"(cd ../outside; git init -q origin; cd origin; git config uploadpack.allowFilter true
                for n in 1 2; do echo $n > a; git add a; git commit -qm $n; done
                git clone -q --filter=blob:none "file://$PWD" ../../work)");
  EXPECT_THAT(call("git_log").each("commits", "subject"), ElementsAre("2", "1"));
  EXPECT_THAT(call("git_show").str("error/message"), HasSubstr("partial clone"));
}

TEST_F(GitTools, ARequiredFilterFailsNoCallWhereverItIsDefined) {
  project.sh("echo 1 > a; echo 'a filter=large' > .gitattributes");
  project.commit_all();
  project.sh(add_submodule);
  project.sh(R"(printf '[filter "large"]\nprocess = false\nrequired = true\n' > .git/filters
                git config include.path filters
                echo 'a filter=inner' > .git/modules/module/info/attributes
                git -C module config filter.inner.clean false; git -C module config filter.inner.required true
                echo 2 > a; echo 2 > module/a; if git status || git -C module status; then exit 1; fi)");
  EXPECT_THAT(every_answer(daemon()), HasSubstr("\n M a\n M module"));
  project.sh("rm .gitmodules");
  EXPECT_THAT(every_answer(daemon()), HasSubstr("\n M a\n"));
}

}  // namespace
}  // namespace cordon::git_tests
