// Protected files that git checks out: whose commits vouch for them, and what git makes of one that is held.
#include "fixture.h"

namespace cordon {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

TEST_F(Holding, ACheckoutWritesOnlyWhatTheUsersCommitsHold) {
  project.sh(
      "git switch -qc old; echo 1 > .mcp.json; git add .; git commit -qm 1; echo 2 > .mcp.json; git commit "
      "-qam 2; git switch -q main");
  serve_trusted();
  EXPECT_FALSE(daemon->exec("git switch -q --detach old~").has("diagnostics"));
  EXPECT_EQ(project.read(".mcp.json"), "1\n");
  EXPECT_FALSE(daemon->exec("git branch -qD old && git switch -q main").has("diagnostics"));

  const std::string forge =
      "blob=$(echo planted | git hash-object -w --stdin); git update-index --add --cacheinfo "
      "100644,$blob,.mcp.json;"
      "git commit -qm Planted";
  ASSERT_EQ(run(*daemon, forge).number("exit_code"), 0);
  for (int daemons = 0; daemons < 2; ++daemons, serve_trusted()) {
    EXPECT_THAT(daemon->exec("git branch -f other; git checkout HEAD -- .mcp.json").text(),
                HasSubstr("PROTECTED_FILE_CREATED"));
    EXPECT_FALSE(has(".mcp.json"));
  }
}

/// A remote on which a colleague has changed one protected file and added another.
class Pulling : public Holding {
 protected:
  void SetUp() override {
    project.sh(R"(
        mkdir .vscode; echo old > .vscode/settings.json; echo up > .gitignore; git add .; git commit -qm Settings
        git clone -q . up; git remote add origin up; git fetch -q; git branch -qu origin/main
        cd up; echo newer > .vscode/settings.json; echo 1 > .mcp.json; git add .; git commit -qm Theirs)");
    serve();
  }

  void pull() {
    const support::Reply pulled = daemon->exec("git pull -q --ff-only");
    EXPECT_EQ(pulled.number("exit_code"), 0) << pulled;
    EXPECT_THAT(pulled.text(), HasSubstr("PROTECTED_FILE_CREATED"));
    EXPECT_EQ(project.read(".vscode/settings.json"), "old\n");
    EXPECT_FALSE(has(".mcp.json"));
  }

  void expect_refused(std::string_view line, boost::json::object more = {}) {
    const support::Reply reply = daemon->exec(line, std::move(more));
    EXPECT_EQ(reply.number("exit_code"), 1) << line;
    EXPECT_THAT(reply.text(), HasSubstr("GIT_FILE_HELD")) << line;
  }
};

TEST_F(Pulling, NoCommitTakesBackWhatIsHeld) {
  project.sh("git config core.splitIndex true");
  pull();
  project.write("file", "2\n");
  for (const char* line : {"git commit -qam Mine", "git add -A", "git add -u", "git -C .vscode add .",
                           "git add '*.json'", "git commit -qm Mine .mcp.json", "git stash"})
    expect_refused(line);
  serve_trusted();
  expect_refused("git commit -qam Mine", git_write());
  expect_line("git add file && git commit -qm Mine");
  EXPECT_EQ(project.sh("git show --format= --name-only"), "file\n");
  EXPECT_THAT(project.cordon({"permissions", "list"}).output, HasSubstr("would take the checkout back"));

  answer_all("approve");
  EXPECT_EQ(project.read(".vscode/settings.json") + project.read(".mcp.json"), "newer\n1\n");
  EXPECT_EQ(expect_line("git add -A && git status --short"), "");
}

TEST_F(Pulling, AConflictThatIsHeldIsNotTakenForResolved) {
  project.sh("echo mine > .vscode/settings.json; git commit -qam Mine");
  EXPECT_THAT(daemon->exec("git pull -q --no-rebase").text(), HasSubstr("PROTECTED_FILE_CREATED"));
  EXPECT_EQ(project.read(".vscode/settings.json"), "mine\n");
  expect_refused("git add .vscode");
  answer_all("approve");
  EXPECT_THAT(project.read(".vscode/settings.json"), HasSubstr("=======\nnewer\n"));
}

TEST_F(Pulling, TheOldFileComesBackHoweverLongItWasMissing) {
  project.sh(
      R"(git config filter.slow.smudge 'sleep 0.3; cat'; echo '*.json filter=slow' > .git/info/attributes)");
  pull();
}

TEST_F(Pulling, ADeniedFileIsAnOrdinaryChange) {
  pull();
  for (const std::string& id : held_ids())
    EXPECT_THAT(project.cordon({"permissions", "deny", id}).output, HasSubstr("as changed"));
  EXPECT_EQ(expect_line("git add -A && git status --short"), "D  .mcp.json\nM  .vscode/settings.json\n");
}

TEST_F(Pulling, TheUsersEditMeanwhileIsAChangeToEveryGit) {
  pull();
  project.sh("echo mine | tee .mcp.json > .vscode/settings.json; git stash -q; git stash pop -q");
  expect_line("git commit -qam Mine");
  EXPECT_EQ(project.sh("git show HEAD:.vscode/settings.json HEAD:.mcp.json"), "mine\nmine\n");
}

TEST_F(Pulling, TheLastVersionIsWhatStays) {
  pull();
  project.sh("cd up; echo 2 > .mcp.json; git commit -qam Again");
  expect_line("git pull -q --ff-only");
  answer_all("approve");
  EXPECT_EQ(project.sh("git status --short; cat .mcp.json"), "2\n");
}

TEST_F(Pulling, TheUsersFetchVouchesForWhatTheAgentFetchedFirst) {
  expect_line("git fetch -q");
  const support::Reply server = start(*daemon, "true");
  project.sh("git pull -q --ff-only");
  EXPECT_FALSE(stop(*daemon, server).has("diagnostics"));
  EXPECT_EQ(project.sh("git status --short -uno") + project.read(".mcp.json"), "1\n");
}

TEST_F(Pulling, TheAgentsFetchVouchesForNothingAfterARestart) {
  expect_line("git fetch -q");
  serve();
  EXPECT_THAT(daemon->exec("git merge -q --ff-only origin/main").text(), HasSubstr("PROTECTED_FILE_CREATED"));
  EXPECT_FALSE(has(".mcp.json"));
}

/// A repository `lib` with a protected file, in an ignored folder.
class OtherRepository : public Holding {
 protected:
  void SetUp() override {
    project.sh(
        R"(echo remotes > .gitignore; git add .; git commit -qm Ignore; git init -q remotes/lib; cd remotes/lib
                  mkdir .vscode; echo 1 > .vscode/settings.json; echo 1 > code; git add .; git commit -qm Lib)");
  }
};

TEST_F(OtherRepository, TheCommitThatTheUserPinnedVouchesForASubmodule) {
  project.sh(R"(export GIT_ALLOW_PROTOCOL=file; git clone -q remotes/lib remotes/outer
                (cd remotes/outer; git submodule -q add "$PWD/../lib" inner; git commit -qm Inner; git gc -q)
                git submodule -q add "$PWD/remotes/outer" deps/outer; git commit -qm Outer
                git submodule -q deinit --all; rm -rf .git/modules
                cd remotes/outer; echo 2 > .vscode/settings.json; git commit -qam Later)");
  serve_trusted();
  const support::Reply updated =
      daemon->exec("GIT_ALLOW_PROTOCOL=file git submodule -q update --init --recursive");
  EXPECT_FALSE(updated.has("diagnostics")) << updated;
  EXPECT_EQ(project.read("deps/outer/.vscode/settings.json") +
                project.read("deps/outer/inner/.vscode/settings.json"),
            "1\n1\n");

  EXPECT_THAT(daemon
                  ->exec("git -C deps/outer checkout -q origin/HEAD && git commit -qam Pin && git -C "
                         "deps/outer checkout -q -- .")
                  .text(),
              HasSubstr("PROTECTED_FILE_CREATED"));
  EXPECT_EQ(project.read("deps/outer/.vscode/settings.json"), "1\n");
}

TEST_F(OtherRepository, WhatIsHeldOfAFreshCloneStopsNoOtherCommit) {
  serve();
  EXPECT_THAT(daemon->exec("git clone -q remotes/lib copy").text(), HasSubstr("PROTECTED_FILE_CREATED"));
  EXPECT_FALSE(has("copy/.vscode/settings.json"));
  EXPECT_THAT(daemon->exec("cd copy; echo 2 > code; git commit -qam Mine").text(),
              HasSubstr("GIT_FILE_HELD"));
  expect_line("echo 2 > file; git commit -qam Mine");
  answer_all("approve");
  EXPECT_EQ(expect_line("cd copy; git commit -qam Mine; git show --format= --name-only"), "code\n");
}

TEST_F(OtherRepository, WhatTheUsersGitChecksOutInAWorktreeOfOneOutsideStays) {
  // The filter keeps git at work for long after it has written the protected file.
  project.sh(
      R"(mv remotes/lib ../outside/lib; cd ../outside/lib; git config filter.slow.smudge 'sleep 0.6; cat'
                echo 'code filter=slow' > .git/info/attributes)");
  serve();
  const support::Reply server = start(*daemon, "true");
  project.sh("git -C ../outside/lib worktree add -q --detach \"$PWD/tree\"");
  settle();
  EXPECT_THAT(held_ids(), IsEmpty());
  EXPECT_EQ(project.read("tree/.vscode/settings.json"), "1\n");

  project.write("tree/.mcp.json", "{}");
  stop(*daemon, server);
  EXPECT_THAT(held_ids(), SizeIs(1));
}

}  // namespace
}  // namespace cordon
