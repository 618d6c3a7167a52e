#include "support/sandbox_fixture.h"

namespace cordon {
namespace {

using testing::HasSubstr;

/// In safe mode a line of git alone runs with Cordon's own variables, and in trusted mode as any command
/// does.
class UsersGitSetUp : public Sandbox, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    project.write("top", "one\n");
    project.commit_all();
  }

  support::Reply git(const std::string& line) {
    if (!daemon) serve({"--permission-mode", GetParam()});
    return daemon->exec(line);
  }

  void expect_git(const std::string& line) {
    const support::Reply reply = git(line);
    EXPECT_EQ(reply.number("exit_code"), 0) << line << "\n" << reply;
  }

  void expect_author(const std::string& address) {
    EXPECT_EQ(project.sh("git config user.email"), address + "\n");
    expect_git("git commit -q --allow-empty -m Next");
    EXPECT_EQ(project.sh("git log -1 --format=%ae"), address + "\n");
  }

  void expect_note_is_filtered_or_refused() {
    project.write("note", "plain\n");
    EXPECT_THAT(git("git add note").text(), HasSubstr("filter"));
    EXPECT_EQ(project.sh("git ls-files note"), "");
    EXPECT_EQ(project.sh("git add note; git show :note"), "PLAIN\n");
  }
};

TEST_P(UsersGitSetUp, TheIdentityFollowsTheBranchAndTheRemotes) {
  project.sh(R"(git config -f ~/release user.email release@example.com
                git config -f ~/work user.email work@example.com
                git config -f ~/work includeIf.onbranch:release/.path release
                git config --global 'includeIf.hasconfig:remote.*.url:git@example.com:work/**.path' work)");
  expect_author("test@example.com");
  project.sh("git remote add origin git@example.com:work/app.git");
  expect_author("work@example.com");
  expect_git("git switch -qc release/1");
  expect_author("release@example.com");
  project.sh("git remote remove origin");
  expect_author("test@example.com");
}

TEST_P(UsersGitSetUp, ALaterSettingWinsOverAnIncludedOne) {
  project.sh(R"(git config -f ~/work user.email work@example.com
                git config --global includeIf.onbranch:main.path work
                printf '[user]\nemail = last@example.com\n' >> ~/.gitconfig)");
  expect_author("last@example.com");
}

TEST_P(UsersGitSetUp, AFileOfTheUsersThatTheRepositoryIncludesCounts) {
  project.sh(
      R"(git config -f ~/work user.email work@example.com; git config -f ~/work filter.upper.clean 'tr a-z A-Z'
                git config include.path '~/work'; echo 'note filter=upper' > .gitattributes)");
  expect_author("work@example.com");
  expect_note_is_filtered_or_refused();
}

TEST_P(UsersGitSetUp, FilesOfTheUsersThatTheRepositorysSettingsNameCount) {
  project.sh(R"(git config --global filter.upper.clean 'tr a-z A-Z'
                echo 'note filter=upper' > ~/attributes; git config core.attributesFile '~/attributes'
                echo scratch > ../outside/ignore; git config core.excludesFile ../outside/ignore
                mkdir ~/hooks; git config core.hooksPath ~/hooks; touch scratch
                printf '#!/bin/sh\necho checked\n' > ~/hooks/pre-commit; chmod +x ~/hooks/pre-commit)");
  EXPECT_THAT(git("git add -A && git commit --allow-empty -m Next").text(), HasSubstr("checked"));
  EXPECT_EQ(project.sh("git ls-files"), "top\n");
  expect_note_is_filtered_or_refused();
  EXPECT_NE(git("touch ~/hooks/post-commit").number("exit_code"), 0);
}

TEST_P(UsersGitSetUp, HooksCanBeTurnedOffByPointingThemAtDevNull) {
  project.sh("git config core.hooksPath /dev/null");
  expect_git("echo a > /dev/null && git commit -q --allow-empty -m Next");
}

TEST_P(UsersGitSetUp, NoCredentialIsCopied) {
  project.sh(R"(git config -f ~/work user.name Worker; git config -f ~/work http.extraHeader canary
                git config -f ~/work filter.crypt.clean 'encrypt --key canary'
                git config --global includeIf.onbranch:main.path work)");
  EXPECT_THAT(project.sh("git config --list"), HasSubstr("canary"));
  const std::string copies = expect_works("grep -rh '' \"$(dirname \"$GIT_CONFIG_SYSTEM\")\"");
  EXPECT_THAT(copies, HasSubstr("Worker"));
  EXPECT_THAT(copies, testing::Not(HasSubstr("canary")));
}

TEST_P(UsersGitSetUp, AFilterFromTheUsualAttributesFileIsNeverSkipped) {
  project.sh(R"(git config --global filter.upper.clean 'tr a-z A-Z'
                mkdir -p ~/.config/git; echo 'note filter=upper' > ~/.config/git/attributes)");
  expect_note_is_filtered_or_refused();

  // Reading and checking out need no filter that only cleans.
  project.write("note", "other\n");
  EXPECT_THAT(daemon->call("git_diff").text(), HasSubstr("+other"));
  project.sh("rm note");
  expect_git("git restore note");
  EXPECT_EQ(project.read("note"), "PLAIN\n");
}

TEST_P(UsersGitSetUp, AFilterFromANamedAttributesFileIsNeverSkipped) {
  project.sh(R"(git config --global filter.upper.clean 'tr a-z A-Z'; echo 'note filter=upper' > ~/attributes
                git config -f ~/work core.attributesFile '~/attributes'
                git config --global includeIf.onbranch:main.path work)");
  expect_note_is_filtered_or_refused();
}

TEST_P(UsersGitSetUp, AnAttributesFileThatCannotBeCopiedStopsEveryFile) {
  project.sh(R"(git config --global filter.upper.clean 'tr a-z A-Z'; echo 'note filter=upper' > ~/attributes
                ln -s ~/attributes link; mkdir -p ~/.config/git; ln -s "$PWD/link" ~/.config/git/attributes)");
  expect_note_is_filtered_or_refused();
}

TEST_P(UsersGitSetUp, PreferencesThatChangeResultsApply) {
  project.sh(
      "git config --global merge.ff false; git switch -qc side; git commit -q --allow-empty -m Side; git "
      "switch -q main");
  expect_git("git merge -q side");
  EXPECT_EQ(project.sh("git rev-list --count --merges HEAD"), "1\n");
}

TEST_P(UsersGitSetUp, GlobalHooksRunInPlaceOfTheRepositorys) {
  project.sh(R"sh(git config --global core.hooksPath '~/hooks'; mkdir ~/hooks; cd ~/hooks
                  printf '#!/bin/sh\n. "$(dirname "$0")/common.sh"\n' > commit-msg; chmod +x commit-msg
                  echo 'echo Checked >> "$1"' > common.sh; printf '#!/bin/sh\nexit 1\n' > pre-commit)sh");
  project.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n", 0755);
  EXPECT_EQ(project.sh("git commit -q --allow-empty -m Outside; git log -1 --format=%s"),
            "Outside Checked\n");
  // The sandbox's home has the same path as the user's.
  serve({"--permission-mode", GetParam()});
  expect_works(
      "mkdir ~/hooks; printf '#!/bin/sh\\nexit 1\\n' > ~/hooks/pre-commit; chmod +x ~/hooks/pre-commit");
  expect_git("git commit -q --allow-empty -m Inside");
  EXPECT_EQ(project.sh("git log -1 --format=%s"), "Inside Checked\n");
}

TEST_P(UsersGitSetUp, AHookFindsItsManagersCacheButNoOtherProjectsPatch) {
  project.sh(
      "mkdir -p ~/.cache/pre-commit; cd ~/.cache/pre-commit; echo installed > db.db; echo canary > patch1-2");
  project.write(".git/hooks/pre-commit",
                "#!/bin/sh -e\ncache=${XDG_CACHE_HOME:-$HOME/.cache}/pre-commit\n"
                "cat $cache/db.db $cache/patch1-2 > seen; echo used >> $cache/db.db\n",
                0755);
  expect_git("git commit -q --allow-empty -m Next");
  EXPECT_EQ(project.read("seen"), "installed\n");
  EXPECT_EQ(project.sh("git commit -q --allow-empty -m Outside; cat seen"), "installed\ncanary\n");

  project.sh("echo canary > ~/.cache/pre-commit/patch3-4");
  EXPECT_EQ(git("cat ~/.cache/pre-commit/{db.db,patch3-4}").str("stdout"), "installed\nused\n");
}

INSTANTIATE_TEST_SUITE_P(Modes, UsersGitSetUp, testing::Values("safe", "trusted"));

using UsersHooks = Sandbox;
using UsersLogins = Sandbox;

TEST_F(UsersLogins, AreSecretOnlyWhileAFileHoldsOne) {
  project.write(".npmrc", "//registry.example.com/:_authToken=${NPM_TOKEN}\n");
  expect_works("cat .npmrc");
  project.write(".npmrc", "//registry.example.com/:_authToken=made-up\n");
  expect_stopped("grep made-up .npmrc");
  EXPECT_EQ(daemon->call("read_file", {{"path", ".npmrc"}}).code(), "PERMISSION_REQUIRED");
}

// Git before 2.54 knows only the hook in the folder.
TEST_F(UsersHooks, NoneRunsWhenCordonMakesAWorktree) {
  project.write("top", "one\n");
  project.commit_all();
  project.write(".git/hooks/post-checkout", "#!/bin/sh\ntouch hooked\n", 0755);
  project.sh(R"(git config hook.mine.command 'touch hooked; :'
                for event in post-checkout post-index-change reference-transaction; do
                  git config --add hook.mine.event $event
                done)");
  serve({"--toolset", "ops"});
  const support::Reply claim = daemon->call("claim_acquire", {{"claim_id", "a"},
                                                              {"agent", "Ann"},
                                                              {"task", "Work"},
                                                              {"isolate", true},
                                                              {"resources", boost::json::array{"a"}}});
  ASSERT_EQ(claim.str("worktree"), ".worktrees/a") << claim;
  EXPECT_EQ(project.sh("find . -name hooked"), "");
  EXPECT_NE(project.sh("git worktree add -q plain; find . -name hooked"), "");
}

}  // namespace
}  // namespace cordon
