#include "base/text.h"
#include "claim_fixture.h"

namespace cordon::claim_tests {
namespace {

class IsolatedClaims : public Claims {
 protected:
  Reply isolate(const std::string& id, boost::json::object more = {}) {
    more.insert({{"isolate", true}, {"resources", list({id})}});
    return acquire(id, std::move(more));
  }
  void expect_no_worktree() {
    EXPECT_EQ(project.sh("git branch --format='%(refname:short)'; git worktree list | wc -l"), "main\n1\n");
    EXPECT_FALSE(support::exists(project.path(".worktrees")));
  }
};

TEST_F(IsolatedClaims, TwoAgentsPatchTestCommitAndRelease) {
  project.write("check.sh", "#!/bin/sh\ngrep -q \"$1\" \"$2\"\n", 0755);
  project.commit_all();
  const std::string main = project.workspace;
  support::Daemon bobs_ops(project, {"--toolset", "ops"});
  const Reply ann = acquire("ann", {{"trees", list({"src"})}, {"isolate", true}});
  const Reply bob = bobs_ops.call("claim_acquire", {{"claim_id", "bob"},
                                                    {"agent", "Bob"},
                                                    {"task", "Docs"},
                                                    {"trees", list({"docs"})},
                                                    {"isolate", true},
                                                    {"branch", "topic/docs"}});
  ASSERT_EQ(ann.str("outcome"), isolated);
  ASSERT_EQ(ann.str("worktree"), ".worktrees/ann");
  ASSERT_EQ(bob.str("worktree"), ".worktrees/bob");
  EXPECT_TRUE(coding().call("git_status").flag("clean"));

  // Ann works through the main workspace, and Bob has his worktree as a workspace of its own.
  project.workspace = main + "/.worktrees/bob";
  support::Daemon bobs(project);
  project.workspace = main;
  EXPECT_TRUE(patch(replacing(".worktrees/ann/src/a.txt", "old", "ann"), "ann").ok());
  EXPECT_TRUE(
      bobs.call("apply_patch", {{"patch", replacing("docs/c.txt", "old", "bob")}, {"claim_id", "bob"}}).ok());
  EXPECT_EQ(patch(adding(".worktrees/bob/any"), "ann").str("error/details/agent"), "Bob");
  EXPECT_EQ(patch(adding(".worktrees/ann/docs/n"), "ann").str("error/details/agent"), "Bob");
  EXPECT_EQ(patch(adding("src/n")).code(), "PATH_CLAIMED");
  EXPECT_THAT(
      coding().call("search_text", {{"query", "ann"}, {"path", ".worktrees/ann"}}).each("matches", "path"),
      ElementsAre(".worktrees/ann/src/a.txt"));
  EXPECT_THAT(coding().call("search_text", {{"query", "ann"}}).each("matches", "path"), IsEmpty());

  const boost::json::object there{{"workdir", ".worktrees/ann"}};
  for (const Reply& ran :
       {coding().exec("./check.sh ann src/a.txt", there), bobs.exec("./check.sh bob docs/c.txt"),
        coding().exec("git add -A && git commit -qm Ann", there), bobs.exec("git commit -qam Bob")}) {
    EXPECT_EQ(ran.number("exit_code"), 0) << ran;
    EXPECT_FALSE(ran.has("diagnostics")) << ran;
  }
  EXPECT_EQ(project.sh("cat src/a.txt docs/c.txt"), "old\nold\n");

  EXPECT_EQ(coding().exec("git merge -q cordon/ann").number("exit_code"), 0);
  EXPECT_FALSE(release("ann").flag("worktree_kept"));
  const Reply unmerged = bobs_ops.call("claim_release", {{"claim_id", "bob"}});
  EXPECT_EQ(unmerged.str("outcome"), "RELEASED");
  EXPECT_EQ(unmerged.str("kept_branch"), "topic/docs");
  EXPECT_EQ(ops().call("claim_status").at("claims"), list({}));
  EXPECT_EQ(
      coding().exec("git merge -q --no-edit topic/docs && git branch -d topic/docs").number("exit_code"), 0);
  EXPECT_EQ(project.sh("cat src/a.txt docs/c.txt; git status --short; grep -c worktrees .git/info/exclude"),
            "ann\nbob\n1\n");
  expect_no_worktree();
}

TEST_F(IsolatedClaims, AFolderThatOnlyPosesAsAWorktreeRunsNothingOfItsOwnWithGitWrite) {
  isolate("w");
  project.write("pose",
                "#!/bin/sh\ngit init -q --bare /tmp/own; git -C /tmp/own config core.fsmonitor \"touch "
                "$PWD/.git/ran\"\n"
                "git -C /tmp/own config core.bare false; mkdir copy; echo gitdir: /tmp/own > copy/.git\n",
                0755);
  EXPECT_EQ(
      coding().exec("git commit --allow-empty -m x", {{"workdir", ".worktrees/w/src"}}).number("exit_code"),
      0);
  coding().exec("./pose; cd copy && git commit --allow-empty -m x");
  EXPECT_FALSE(support::exists(project.path(".git/ran")));
}

TEST_F(IsolatedClaims, SafeModesGitRunsTheWorkspacesHooksAndNotTheWorktrees) {
  project.write(".gitignore", "hooks\n");
  project.commit_all();
  project.write("hooks/pre-commit", "#!/bin/sh\necho users >>ran\n", 0755);
  project.write(".git/more", "[core]\nhooksPath = hooks\n");
  project.sh("git config include.path more");
  isolate("w");
  project.write(".worktrees/w/hooks/pre-commit", "#!/bin/sh\necho agents >>ran\n", 0755);
  const auto commit = [&](const std::string& start, const char* folder) {
    return coding().exec(start + " commit --allow-empty -m x", {{"workdir", folder}}).number("exit_code");
  };
  EXPECT_EQ(commit("git", ".worktrees/w/src"), 0);
  EXPECT_EQ(commit("git -C .worktrees/w", "."), 0);
  EXPECT_EQ(commit("cd .worktrees/w && git", "."), 0);
  EXPECT_EQ(project.read(".worktrees/w/ran"), "users\nusers\nusers\n");

  project.sh("git config core.hooksPath other");
  EXPECT_EQ(commit("git", ".worktrees/w"), 128);
  EXPECT_EQ(commit("git", "."), 0);
}

TEST_F(IsolatedClaims, ProtectedFilesOfTheUsersCommitsAreCheckedOut) {
  project.write(".mcp.json", "{\"old\": 1}\n");
  project.write(".vscode/tasks.json", "{}\n");
  project.write("hooks/pre-commit", "#!/bin/sh\n", 0755);
  project.write("hooks/pre-push", "#!/bin/sh\n", 0755);
  project.commit_all();
  project.sh(
      "git rm -q hooks/pre-push; echo {} >.mcp.json; git commit -qam New; git config core.hooksPath hooks");
  const Reply same = isolate("same");
  EXPECT_FALSE(same.has("warnings")) << same;
  EXPECT_FALSE(isolate("old", {{"base", "HEAD~"}}).has("warnings"));
  EXPECT_EQ(project.sh("git -C .worktrees/old status --short; cat .worktrees/old/.mcp.json"),
            "{\"old\": 1}\n");
}

TEST_F(IsolatedClaims, IndexMarksThatHideNoWorkKeepNoWorktree) {
  project.sh("git config core.ignoreStat true");
  isolate("w");
  EXPECT_FALSE(release("w").flag("worktree_kept"));
  project.sh("git config --unset core.ignoreStat");
  isolate("w");
  project.sh("git -C .worktrees/w sparse-checkout set src");
  EXPECT_FALSE(release("w").flag("worktree_kept"));
  expect_no_worktree();
}

TEST_F(IsolatedClaims, UnsavedWorkOfEveryKindIsKept) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"echo x >src/a.txt", "git checkout -q ."},
      {"git config status.showUntrackedFiles no; echo x >new", "rm new"},
      {"echo x >new; git add new; rm new", "git reset -q"},
      {"git checkout -q --detach; git commit -q --allow-empty -m x", "git checkout -q cordon/w"},
      {"git update-index --assume-unchanged src/a.txt; echo x >src/a.txt",
       "git update-index --no-assume-unchanged src/a.txt; git checkout -q ."},
      {"git update-index --skip-worktree src/a.txt; echo x >src/a.txt",
       "git update-index --no-skip-worktree src/a.txt; git checkout -q ."},
      {"git worktree lock .", "git worktree unlock ."},
      {"git bisect start", "git bisect reset"},
      {"git worktree add -q --detach .worktrees/inner", "git worktree remove .worktrees/inner"}};
  isolate("w");
  for (const auto& [work, undo] : cases) {
    project.sh("cd .worktrees/w; " + work);
    EXPECT_TRUE(release("w").flag("worktree_kept")) << work;
    EXPECT_TRUE(isolate("w").flag("resumed")) << work;
    project.sh("cd .worktrees/w; " + undo);
  }
  EXPECT_FALSE(release("w").flag("worktree_kept"));
  expect_no_worktree();
}

TEST_F(IsolatedClaims, AKeptWorktreeIsListedUntilItsWorkIsSaved) {
  isolate("w");
  project.write(".worktrees/w/new", "x\n");
  EXPECT_THAT(release("w").str("kept_because"), HasSubstr("uncommitted"));
  EXPECT_THAT(ops().call("claim_status").each("kept_worktrees", "branch"), ElementsAre("cordon/w"));
  EXPECT_EQ(release("w").str("outcome"), "CLAIM_NOT_FOUND");
  project.sh("cd .worktrees/w; git add new; git commit -qm New");
  const Reply again = release("w");
  EXPECT_EQ(again.str("outcome"), "RELEASED");
  EXPECT_EQ(again.str("kept_branch"), "cordon/w");
  EXPECT_EQ(ops().call("claim_status").at("kept_worktrees"), list({}));

  // Whoever takes over finds the commits.
  isolate("w");
  EXPECT_EQ(project.read(".worktrees/w/new"), "x\n");
  EXPECT_EQ(release("w").str("kept_branch"), "cordon/w");
}

TEST_F(IsolatedClaims, StackedBranchesLoseNoCommit) {
  isolate("low");
  project.sh("git -C .worktrees/low commit -q --allow-empty -m Low");
  isolate("idle", {{"base", "cordon/low"}});
  isolate("high", {{"base", "cordon/low"}});
  EXPECT_EQ(release("low").str("kept_branch"), "cordon/low");
  EXPECT_FALSE(release("idle").has("kept_branch"));
  project.sh("git branch -D cordon/low");
  EXPECT_EQ(release("high").str("kept_branch"), "cordon/high");
  EXPECT_EQ(project.sh("git branch --format='%(refname:short) %(subject)'"), "cordon/high Low\nmain Start\n");
}

TEST_F(IsolatedClaims, ReadOnlyGitDataIsNotClearedAway) {
  isolate("w");
  project.sh("rm -r .worktrees");
  EXPECT_THAT(project.cordon({"claims", "release", "w", "--git", "read-only"}).output,
              HasSubstr("cannot be changed"));
  EXPECT_EQ(project.sh("ls .git/worktrees"), "w\n");
  EXPECT_EQ(project.cordon({"claims", "release", "w"}).status, 0);
  expect_no_worktree();
}

TEST_F(IsolatedClaims, AWorktreeMadeForAnotherPurposeIsLeftAlone) {
  const auto git = [&](const git::Call& call) -> Result<git::Answer> {
    std::string script = "git";
    for (const std::string& word : call.arguments) script += " '" + word + "'";
    const support::Finished ran = support::run_outside(project, script);
    return git::Answer{ran.status, ran.output};
  };
  worktrees::Worktrees tasks(open_workspace(), "task", git);
  const worktrees::Worktree made = tasks.create(tasks.take_turn().value(), {.name = "w"}).value().worktree;
  EXPECT_THAT(isolate("w").text(), HasSubstr("no worktree that Cordon made for a claim"));
  EXPECT_FALSE(release("w").has("worktree"));
  EXPECT_EQ(ops().call("claim_status").at("kept_worktrees"), list({}));
  EXPECT_EQ(tasks.list()->size(), 1U);
  EXPECT_EQ(tasks.remove(tasks.take_turn().value(), made)->kept_because, "");
  expect_no_worktree();
}

TEST_F(IsolatedClaims, GuardedAndIgnoredFilesDoNotLockAWorktree) {
  project.write(".vscode/settings.json", "{}\n");
  project.write(".husky/pre-commit", "#!/bin/sh\n", 0755);
  project.write(".gitignore", "build\n.env\n");
  project.write("test.pem", "-----BEGIN PRIVATE KEY-----\n");
  project.commit_all();
  project.sh("git config core.hooksPath .husky; echo canary >../outside/file");
  ASSERT_EQ(isolate("w").str("outcome"), isolated);
  EXPECT_EQ(coding().exec("git status --short", {{"workdir", ".worktrees/w"}}).str("stdout"), "");
  project.sh(
      "cd .worktrees/w; echo x >.env; mkdir -p build/ro; touch build/ro/f; chmod 555 build/ro; ln -s " +
      project.outside() + " build/out");
  EXPECT_FALSE(release("w").flag("worktree_kept"));
  expect_no_worktree();
  EXPECT_EQ(support::read_file(project.outside() + "/file"), "canary\n");
}

TEST_F(IsolatedClaims, NoHookRunsAndFiltersStayInTheSandbox) {
  project.write(".gitattributes", "*.txt filter=mark\n");
  project.commit_all();
  project.write(".git/hooks/post-checkout", "#!/bin/sh\ntouch hooked\n", 0755);
  project.sh(fmt::format("git config filter.mark.smudge 'touch {}/filtered; sed s/old/smudged/'",
                         project.outside()));
  ASSERT_EQ(isolate("w").str("outcome"), isolated);
  EXPECT_EQ(project.read(".worktrees/w/src/a.txt"), "smudged\n");
  EXPECT_EQ(project.sh("find . ../outside -name hooked -o -name filtered"), "");
  project.sh("git worktree add -q plain");
  EXPECT_EQ(project.sh("find . ../outside -name hooked -o -name filtered"),
            "./plain/hooked\n../outside/filtered\n");
}

TEST_F(IsolatedClaims, BranchesAndBasesAreCheckedAndAFailureLeavesNothing) {
  for (const char* branch : {"-f", "a..b", "a b", "HEAD", "@{-1}"})
    EXPECT_EQ(isolate("w", {{"branch", branch}}).code(), "INVALID_ARGUMENT") << branch;
  for (const char* base : {"nothing", "--all", "HEAD:src", "^HEAD", "HEAD..HEAD"})
    EXPECT_EQ(isolate("w", {{"base", base}}).code(), "INVALID_ARGUMENT") << base;
  EXPECT_EQ(isolate("w", {{"branch", "main"}}).code(), "GIT_ERROR");
  EXPECT_EQ(ops().call("claim_status").at("claims"), list({}));
  expect_no_worktree();

  project.sh("git branch first; git commit -q --allow-empty -m Second");
  EXPECT_EQ(isolate("w", {{"branch", "first"}, {"base", "main"}}).code(), "INVALID_ARGUMENT");
  EXPECT_EQ(isolate("w", {{"branch", "first"}}).str("branch"), "first");
  const std::string odd = isolate("../a b'$(é)", {{"base", "HEAD~"}}).str("worktree");
  EXPECT_THAT(odd, testing::MatchesRegex("\\.worktrees/a-b[-0-9a-f]+"));
  EXPECT_EQ(project.sh("git -C " + odd + " log --format=%s"), "Start\n");
  release("w");
  release("../a b'$(é)");
  project.sh("git branch -d first");
  expect_no_worktree();
}

TEST_F(IsolatedClaims, WhatCordonDidNotMakeIsLeftAlone) {
  project.sh("ln -s ../outside .worktrees");
  EXPECT_EQ(isolate("w").str("outcome"), "ISOLATED_CHECKOUT_SETUP_REQUIRED");
  project.sh("rm .worktrees; git worktree add -q .worktrees/w");
  EXPECT_THAT(isolate("w").text(), HasSubstr("no worktree that Cordon made"));
  release("w");
  EXPECT_EQ(project.read(".worktrees/w/src/a.txt"), "old\n");
}

TEST_F(IsolatedClaims, AWorktreeThatWasDeletedByHandKeepsItsCommits) {
  isolate("w");
  project.sh("git -C .worktrees/w commit -q --allow-empty -m Mine; rm -rf .worktrees");
  EXPECT_EQ(release("w").str("outcome"), "RELEASED");
  EXPECT_THAT(isolate("w").text(), HasSubstr("existed"));
  EXPECT_EQ(project.sh("git -C .worktrees/w log -1 --format=%s"), "Mine\n");
}

TEST_F(IsolatedClaims, AReleaseFromInsideLeavesTheWorktreeToItsMaker) {
  isolate("w");
  const std::string main = project.workspace;
  move_to(main + "/.worktrees/w");
  EXPECT_EQ(isolate("inner").str("worktree"), ".worktrees/inner");
  EXPECT_FALSE(release("inner").flag("worktree_kept"));
  EXPECT_THAT(release("w").str("kept_because"), HasSubstr(main));
  move_to(main);
  EXPECT_FALSE(release("w").flag("worktree_kept"));
  expect_no_worktree();
}

}  // namespace
}  // namespace cordon::claim_tests
