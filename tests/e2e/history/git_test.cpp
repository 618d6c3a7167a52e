// The history of Git's own data, and the files that Git holds for the history.
#include "fixture.h"

namespace cordon::history_tests {
namespace {

class RecordedGit : public Recorded {
 protected:
  /// Packed and loose objects, a branch that only its ref holds, a stash, and work in every state.
  void make_repository(const std::string& init_flags = "") {
    project.sh(fmt::format(R"(git init -q -b main {}; mkdir a
        for i in $(seq 150); do seq $i 900 >a/$i; done; git add -A; git commit -qm one; sed -i 5d a/*; git commit -qam two; git gc -q
        git checkout -qb topic; echo topic >t; git add t; git commit -qm topic; git checkout -q main
        echo stashed >>a/1; git stash -q; echo staged >>a/2; git add a/2; echo edited >>a/3; echo new >untracked
        sleep 0.05; git status >/dev/null)",
                           init_flags));
  }

  void expect_one_undo_reverses(std::string_view cmd) {
    SCOPED_TRACE(cmd);
    const std::string files = tree();
    const std::string git = repository();
    EXPECT_TRUE(exec(cmd).has("history_id"));
    // The user's own git refreshes the index.
    project.sh("touch -c a/9; git status >/dev/null 2>&1 || true");
    cordon({"undo"});
    EXPECT_EQ(tree(), files);
    EXPECT_EQ(repository(), git);
  }
};

TEST_F(RecordedGit, OneUndoReversesEachDestructiveCommand) {
  make_repository();
  for (const char* cmd :
       {"git checkout .", "git reset --hard HEAD~1", "git branch -D topic", "git stash drop",
        "git clean -fdx", "git commit -qam three",
        "git branch -D topic; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now",
        "rm -rf a .git"}) {
    expect_one_undo_reverses(cmd);
  }
}

TEST_F(RecordedGit, ARepositoryThatWasWhollyDeletedComesBackWithItsHooks) {
  flags.insert(flags.end(), {"--sandbox", "off"});
  make_repository("--object-format=sha256");
  project.sh("git config alias.hi '!echo hi'; echo true >.git/hooks/pre-commit");
  expect_one_undo_reverses("rm -rf a .git");
  EXPECT_EQ(project.sh("git hi; cat .git/hooks/pre-commit"), "hi\ntrue\n");
}

TEST_F(RecordedGit, TheRepositoryOfALinkedWorktreeIsCovered) {
  make_repository();
  project.sh("git worktree add -q ../linked");
  project.workspace = project.outside() + "/../linked";
  expect_one_undo_reverses("git branch -D topic; git reset --hard HEAD~1");
}

TEST_F(RecordedGit, ABranchComesBackAfterALaterCommandPrunedIt) {
  make_repository();
  const std::string refs = project.sh("git rev-parse topic");
  exec("git branch -D topic");
  exec("git reflog expire --expire=now HEAD; git prune");
  cordon({"undo", "1"});
  EXPECT_EQ(project.sh("git fsck --no-dangling >&2; git rev-parse topic"), refs);
}

TEST_F(RecordedGit, RefsAreUndoneByNameWhereverGitHasMovedThemSince) {
  make_repository();
  for (const char* cmd : {"git branch -D topic", "git branch new; git tag -a v1 -m one",
                          "git commit -qam more", "git reset -q --soft HEAD~1"}) {
    const std::string refs = project.sh("git for-each-ref");
    exec(cmd);
    project.sh("git branch mine HEAD~0; git pack-refs --all");
    EXPECT_THAT(cordon({"undo"}), HasSubstr(".git/"));
    EXPECT_EQ(project.sh("git branch -qD mine; git for-each-ref"), refs) << cmd;
  }
  exec("git branch -f topic main");
  project.sh("git branch -f topic main~1");
  EXPECT_THAT(refusal_of({"undo"}), HasSubstr("refs/heads/topic has moved since"));
}

TEST_F(RecordedGit, CommitsThatTheUserPrunedComeBackOrTheUndoIsRefused) {
  make_repository();
  const std::string git = repository();
  const std::string prune = "git reflog expire --expire=now HEAD; git prune";
  exec("git branch -D topic; git reset -q");
  project.sh(prune);
  cordon({"undo"});
  EXPECT_EQ(repository(), git);

  exec("git branch -D topic");
  project.sh(prune);
  exec("touch later");
  cordon({"gc", "--history-quota", "1G"});
  const support::Finished undone = project.cordon({"undo", "3"});
  EXPECT_EQ(undone.status == 0, repository() == git) << undone.errors;
}

TEST_F(RecordedGit, ADroppedStashComesBackBesideANewerOne) {
  project.write("a", "");
  project.commit_all();
  project.sh("for name in one two; do echo $name >a; git stash -qm $name; done");
  exec("git stash drop");
  project.sh("echo three >a; git stash -qm three");
  cordon({"undo"});
  EXPECT_EQ(project.sh("git fsck >&2; git stash list --format=%s; git show stash:a stash@{1}:a"),
            "On main: three\nOn main: two\nOn main: one\nthree\ntwo\n");
}

TEST_F(RecordedGit, ACommitInAnotherWorktreeIsNoCommandsWork) {
  make_repository();
  project.sh("git worktree add -q ../linked");
  project.workspace = project.outside() + "/../linked";
  const std::string id =
      exec("git commit -q --allow-empty -m agent; echo ready; read -r", {{"wait_for", "ready"}})
          .str("command_id");
  project.sh("git -C ../work commit -qam mine");
  daemon().call("write_stdin", {{"command_id", id}, {"chars", "\n"}, {"yield_time_ms", 45000}});
  cordon({"undo"});
  EXPECT_EQ(
      project.sh("git log -1 --format=%s; git -C ../work log -1 --format=%s; git -C ../work status -suno"),
      "two\nmine\n");
}

TEST_F(RecordedGit, UndoingAnInitLeavesNoGitFolder) {
  project.write("a", "a\n");
  exec("git init -q; git add a; git commit -qm one");
  cordon({"undo"});
  EXPECT_EQ(project.sh("ls -A"), "a\n");
}

TEST_F(RecordedGit, CleanFilesNeedNoCopyAndOutliveGitsOwnCleaning) {
  project.sh(
      "git init -q; for i in $(seq 200); do head -c 20000 /dev/urandom >$i; done; git add -A; git commit -qm "
      "one; git gc -q");
  const std::string before = tree();
  const std::string git = project.sh("find .git -type f | sort | xargs sha1sum");
  exec("rm [0-9]*");
  EXPECT_EQ(project.sh("find .git -type f | sort | xargs sha1sum"), git);
  EXPECT_LT(std::stoi(project.sh("du -ck " + store() + "/history.db* | tail -n 1")), 1000);

  project.sh("rm -rf .git");
  exec("true");
  cordon({"gc"});
  EXPECT_EQ(project.sh("find " + store() + "/git -type f"), "");
  cordon({"undo", "1"});
  EXPECT_EQ(tree(), before);
}

TEST_F(RecordedGit, AFileThatGitConvertsKeepsItsOwnBytes) {
  project.sh(R"(git init -q; git config filter.turn.clean 'tr a b'; git config filter.turn.smudge 'tr b a'
      printf '*.txt eol=crlf\n*.t filter=turn\n' >.gitattributes
      for i in $(seq 80); do printf '%s\r\n' $i >$i.txt; echo a$i >$i.t; done; git add -A; git commit -qm one; sleep 0.05; git status >/dev/null)");
  const std::string before = tree();
  exec("rm *.txt *.t");
  cordon({"undo"});
  EXPECT_EQ(tree(), before);
}

TEST_F(RecordedGit, AnUndoSaysWhenTheWorkHasBeenCommitted) {
  project.write("a", "old\n");
  project.commit_all();
  exec("echo new >a");
  EXPECT_THAT(cordon({"undo", "--dry-run"}), Not(HasSubstr("committed")));
  project.commit_all("Keep it");
  EXPECT_THAT(cordon({"undo"}), HasSubstr("has since been committed, in a"));
}

TEST_F(RecordedGit, AnUndoPlantsNothingThatTheQuarantineRemoved) {
  project.write("a", "");
  project.commit_all();
  const std::string id =
      exec("mkdir .git/rebase-merge; echo exec evil > .git/rebase-merge/git-rebase-todo; echo ready; read -r",
           {{"wait_for", "ready"}, {"permissions", boost::json::array{"git_write"}}})
          .str("command_id");
  ASSERT_EQ(entries().size(), 1U);
  daemon().call("write_stdin", {{"command_id", id}, {"chars", "\n"}, {"yield_time_ms", 45000}});
  ASSERT_EQ(project.read(".git/rebase-merge/git-rebase-todo"), "break\n");
  EXPECT_THAT(cordon({"undo", "2"}), HasSubstr("git-rebase-todo.quarantined"));
  EXPECT_EQ(project.sh("cat .git/rebase-merge/git-rebase-todo 2>/dev/null | grep -c evil || true"), "0\n");
}

TEST_F(RecordedGit, WhatTheUserCommitsBesideAConfinedCommandIsNotItsWork) {
  flags.clear();
  project.write("a", "");
  project.commit_all();
  const std::string id = exec("echo ready; read -r", {{"wait_for", "ready"}}).str("command_id");
  project.sh("git commit -q --allow-empty -m mine");
  EXPECT_FALSE(daemon()
                   .call("write_stdin", {{"command_id", id}, {"chars", "\n"}, {"yield_time_ms", 45000}})
                   .has("history_id"));
}

TEST_F(RecordedGit, WhatAReleasedClaimsWorktreeHeldComesBack) {
  project.write(".gitignore", ".env\n");
  project.commit_all();
  support::Daemon ops(project, {"--toolset", "ops"});
  const boost::json::object claim{{"claim_id", "c"},
                                  {"agent", "a"},
                                  {"task", "t"},
                                  {"files", boost::json::array{"x"}},
                                  {"isolate", true}};
  const Reply acquired = ops.call("claim_acquire", claim);
  ASSERT_EQ(project.sh("echo KEY=made-up >.worktrees/c/.env || true; ls .worktrees"), "c\n") << acquired;
  ops.call("claim_release", {{"claim_id", "c"}});
  ASSERT_FALSE(support::exists(project.path(".worktrees/c")));
  EXPECT_THAT(cordon({"history", "--brief", "-n", "1"}), HasSubstr("Remove the worktree .worktrees/c"));
  cordon({"undo"});
  EXPECT_EQ(project.sh("cat .worktrees/c/.env; git -C .worktrees/c status --short"), "KEY=made-up\n");
}

}  // namespace
}  // namespace cordon::history_tests
