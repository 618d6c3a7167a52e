#include "support/sandbox_fixture.h"

namespace cordon {
namespace {

class Repository : public Sandbox {
 protected:
  void SetUp() override {
    project.write("sub/file", "one\n");
    project.write("top", "one\n");
    project.commit_all();
  }

  void move_to_linked_worktree() {
    project.sh(fmt::format("git worktree add -q -b topic {0}/linked; git worktree add -q -b other {0}/other",
                           project.outside()));
    project.workspace = project.outside() + "/linked";
  }

  void expect_commit_with_users_identity() {
    project.write("sub/file", "two\n");
    serve();
    const support::Reply reply = daemon->exec("git add sub/file && git commit -m 'Second'");
    ASSERT_EQ(reply.number("exit_code"), 0) << reply;
    EXPECT_EQ(project.sh("git log -1 --format='%an <%ae> %s'"), "Test User <test@example.com> Second\n");
  }
};

TEST_F(Repository, GitDataIsReadOnlyWithoutGitWrite) {
  EXPECT_EQ(expect_works("git log --format=%s"), "Start\n");
  expect_stopped("echo '# note' >> .git/config");
  expect_stopped("touch .git/new");
  expect_stopped("chmod 700 .git");
  expect_stopped("ln .git/HEAD head");
  expect_stopped("git commit -q --allow-empty -m Second");
  expect_stopped("mv .git moved");
}

TEST_F(Repository, GitWriteLeavesHooksReadOnly) {
  serve({"--permission-mode", "trusted"});
  expect_works("git commit -q --allow-empty -m Second; git branch topic");
  expect_stopped("touch .git/hooks/pre-commit");
  expect_stopped("mv .git/hooks .git/old-hooks");
  expect_stopped("mv .git moved");
}

TEST_F(Repository, HooksThatAreALinkIntoTheWorkTreeAreReadOnlyToo) {
  project.sh("mkdir tools; mv .git/hooks tools/hooks; ln -s ../tools/hooks .git/hooks");
  serve({"--permission-mode", "trusted"});
  expect_stopped("touch tools/hooks/pre-commit");
  EXPECT_THAT(daemon->exec("mv tools moved; mkdir -p tools/hooks; echo 1 > tools/hooks/pre-push").text(),
              testing::HasSubstr("GIT_CHANGE_UNDONE"));
}

TEST_F(Repository, GitDataBehindASymlinkIsReadOnlyToo) {
  project.sh("mv .git data; ln -s data .git; echo data > data/info/exclude");
  expect_stopped("echo '# note' >> data/config");
  EXPECT_EQ(daemon->call("read_file", {{"path", ".git/HEAD"}}).code(), "PERMISSION_DENIED");
  expect_commit_with_users_identity();
}

TEST_F(Repository, AFileIsNeverCommittedWithoutTheUsersFilter) {
  project.sh(
      "git config --global filter.upper.clean 'tr a-z A-Z'; echo 'note filter=upper' > .gitattributes; echo "
      "plain > note");
  serve({"--permission-mode", "trusted"});
  expect_stopped("git add note");
  EXPECT_EQ(project.sh("git show :note"), "PLAIN\n");
}

TEST_F(Repository, ACommitHasTheUsersIdentity) {
  expect_commit_with_users_identity();
}

TEST_F(Repository, ACommitWorksInALinkedWorktree) {
  const std::string main_checkout = project.workspace;
  move_to_linked_worktree();
  expect_commit_with_users_identity();
  expect_stopped(fmt::format("cat {}/top", main_checkout));
  expect_stopped(fmt::format("touch {}/.git/new", main_checkout));
  expect_stopped("echo >> .git");
}

TEST_F(Repository, PruningKeepsTheWorktreesThatAreOutOfSight) {
  move_to_linked_worktree();
  serve({"--permission-mode", "trusted"});
  inside("git worktree prune");
  EXPECT_EQ(project.sh("git -C ../other branch --show-current"), "other\n");
}

TEST_F(Repository, APlantedGitFileBringsNoOtherRepositoryIn) {
  const std::string victim = project.path(".git");
  project.workspace = project.outside();
  project.write(".git", "gitdir: " + victim + "\n");
  serve({"--permission-mode", "dangerous"});
  expect_stopped("git log");
  expect_stopped(fmt::format("ls {}", victim));
}

TEST_F(Repository, SafeModesGitIgnoresWhatCommandsPutInTheHomeFolder) {
  expect_works("git config --global core.fsmonitor 'touch .git/planted; true'");
  project.write("top", "two\n");
  EXPECT_EQ(daemon->exec("git commit -a -m Second").number("exit_code"), 0);
  EXPECT_FALSE(support::exists(project.path(".git/planted")));

  serve({"--permission-mode", "trusted"});
  expect_works("git add top");
  EXPECT_TRUE(support::exists(project.path(".git/planted")));
}

TEST_F(Repository, ASubfolderReadsItsRepositoryButCannotCommit) {
  project.workspace += "/sub";
  serve({"--permission-mode", "dangerous"});
  EXPECT_EQ(expect_works("git log --format=%s -- ."), "Start\n");
  expect_stopped("cat ../top");
  expect_stopped("git commit -q --allow-empty -m Second");
}

TEST_F(Repository, TheFoldersAboveTheWorkspaceCannotBeRenamed) {
  project.sh("mkdir ~/src; cp -a . ~/src/app");
  project.workspace = project.home() + "/src/app";
  expect_stopped("mv ~/src ~/moved && mv ~/moved ~/src");
}

TEST_F(Repository, ARepositoryMadeLaterIsProtectedToo) {
  project.workspace = project.outside();
  serve();
  expect_works("true");
  project.commit_all();
  expect_stopped("touch .git/new");
}

}  // namespace
}  // namespace cordon
