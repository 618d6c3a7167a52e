#include <csignal>

#include "fixture.h"

namespace cordon {
namespace {

using testing::Contains;
using testing::HasSubstr;

TEST_F(PathClasses, CommandsCannotReadSecrets) {
  project.write(".gitignore", "build\n");
  project.write("tls/server.pem", "-----BEGIN PRIVATE KEY-----\n");
  project.sh("mkdir conf keys; ln -s conf/live.vars .env.live; ln -s ../keys src/.gnupg");
  for (const char* path : {".env", "build/deep/.env.local", "a/.ssh/deploy", "conf/live.vars", "keys/ring"}) {
    project.write(path, canary);
    expect_stopped(fmt::format("cat {}", path));
  }
  expect_stopped("cat tls/server.pem");
  expect_stopped("ln .env copy");
  expect_stopped("rm .env.live");
  serve({"--permission-mode", "trusted"});
  EXPECT_EQ(expect_works("cat .env"), canary);
}

TEST_F(PathClasses, OrdinaryProjectsKeepWorking) {
  project.write("tests/.env.test", "A=1\n");
  project.write(".gitattributes", ".env.crlf text eol=crlf\n");
  project.write(".env.crlf", "A=1\r\n");
  project.commit_all();
  project.write("cacert.pem", "-----BEGIN CERTIFICATE-----\n");
  project.write(".env.example", "A=\n");
  project.write(".env/bin/activate", "");
  project.write("node_modules/a/id_rsa", "fixture");
  project.write("node_modules/a/.vscode/settings.json", "{}");
  expect_works(
      "cat tests/.env.test .env.crlf cacert.pem .env.example .env/bin/activate node_modules/a/id_rsa && "
      "rm -r node_modules");
  project.write("tests/.env.test", canary);
  expect_stopped("cat tests/.env.test");
}

TEST_F(PathClasses, TheIndexIsReadInEveryForm) {
  for (const char* make : {"git init -q --object-format=sha256", "git init -q; git config index.version 4",
                           "git init -q; git config core.splitIndex true; "
                           "git config splitIndex.maxPercentChange 100"}) {
    project.sh(
        fmt::format("rm -rf lib; mkdir lib; cd lib; {}; echo 1 | tee .env .env.b .a z; git add .; "
                    "git update-index $(git config core.splitIndex >/dev/null && echo --split-index); "
                    "echo 22 > .env.b; git add .env.b",
                    make));
    EXPECT_EQ(expect_works("cat lib/.env lib/.env.b"), "1\n22\n") << make;
    project.write("lib/.env.b", "1\n");
    expect_stopped("cat lib/.env.b");
  }
}

TEST_F(PathClasses, TheOperatorCanExemptSecrets) {
  for (const char* path : {"a/.env.dev", "fixtures/x/id_rsa", ".env"}) project.write(path, canary);
  serve({"--allow-secret", ".env.{dev,ci}", "--allow-secret", "./fixtures/"});
  expect_works("cat a/.env.dev fixtures/x/id_rsa");
  EXPECT_EQ(read("a/.env.dev").code(), "ok");
  expect_stopped("cat .env");
  const auto bad = project.cordon({"run", "--allow-secret", "[a", "--", "true"});
  EXPECT_NE(bad.status, 0);
  EXPECT_THAT(bad.errors, HasSubstr("--allow-secret [a"));
}

TEST_F(PathClasses, GitCannotStageASecret) {
  project.write(".gitignore", ".env\n");
  project.write(".env", canary);
  serve();
  EXPECT_EQ(daemon->exec("git add .gitignore").number("exit_code"), 0);
  EXPECT_NE(daemon->exec("git add -f .env").number("exit_code"), 0);
  EXPECT_EQ(project.sh("git ls-files"), ".gitignore\nsrc/main.c\n");
}

TEST_F(PathClasses, AClientsFolderIsReadOnlyButForItsWork) {
  project.write("c/.vscode/tasks.json", "{}");
  project.sh("mkdir -p .claude/worktrees/a");
  expect_works("mv c d; touch .claude/worktrees/a/new; mkdir .claude/worktrees/b");
  for (const char* script :
       {"touch d/.vscode/new", "mv d/.vscode d/old && mv d/old d/.vscode", "touch .claude/new"})
    expect_stopped(script);
}

TEST_F(PathClasses, ProtectedFilesAreReadOnly) {
  project.write(".mcp.json", "{}");
  project.write("shared/env.sh", "");
  project.write("editor/tasks.json", "{}");
  project.sh("ln -s shared/env.sh .envrc; ln -s editor .vscode");
  serve({"--permission-mode", "trusted"});
  expect_works("cat .mcp.json .envrc .vscode/tasks.json && touch editor/other");
  for (const char* script : {"echo >> .mcp.json", "echo >> shared/env.sh", "echo >> editor/tasks.json",
                             "ln -sfn src .vscode", "rm .envrc"}) {
    expect_stopped(script);
  }
  serve({"--permission-mode", "dangerous"});
  expect_works("echo >> .mcp.json");
}

TEST_F(PathClasses, AFileReplacedFromOutsideIsGuardedAgain) {
  project.write(".mcp.json", "{}");
  project.write(".env", "old");
  expect_stopped("echo >> .mcp.json");
  project.sh("echo new > t; mv t .mcp.json; echo new > t; mv t .env");
  EXPECT_EQ(expect_works("cat .mcp.json"), "new\n");
  expect_stopped("echo >> .mcp.json");
  expect_stopped("cat .env");
}

TEST_F(PathClasses, NestedRepositoriesNeedGitWrite) {
  project.sh("git init -q lib/one; mkdir store; git init -q --separate-git-dir store/two lib/two");
  for (const char* path : {"lib/one/.git/hooks/pre-push", "store/two/hooks/pre-push"})
    project.write(path, "");
  for (const char* path : {"lib/one/.git/config", "lib/two/.git", "store/two/config"})
    expect_stopped(fmt::format("touch {}", path));
  expect_works("touch lib/one/file store/file");
  serve({"--permission-mode", "dangerous"});
  expect_works("git -C lib/one commit -q --allow-empty -m a && git -C lib/two commit -q --allow-empty -m a");
  expect_stopped("touch lib/one/.git/hooks/pre-commit");
  expect_stopped("touch store/two/hooks/pre-commit");
}

TEST_F(PathClasses, AScratchCloneCanBeDeletedButGetsNoHook) {
  serve({"--permission-mode", "trusted"});
  expect_works("git clone -q . scratch/a");
  EXPECT_THAT(daemon->exec("touch scratch/a/.git/hooks/pre-commit").each("diagnostics", "code"),
              Contains("GIT_CHANGE_UNDONE"));
  EXPECT_FALSE(support::exists(project.path("scratch/a/.git/hooks/pre-commit")));
  expect_works("rm -rf scratch");
}

TEST_F(PathClasses, WhatGitRunsIsNeverWritable) {
  project.write("tools/lint.sh", "");
  project.write("team.gitconfig", "[include]\npath = more.gitconfig\n");
  project.write("more.gitconfig", "[core]\nhooksPath = tools/hooks\n");
  project.sh(
      "git clone -q . ../outside/lib; git -c protocol.file.allow=always submodule -q add ../outside/lib "
      "x/lib; "
      "mkdir tools/hooks; git config include.path ../team.gitconfig; "
      "ln -s ../../tools/lint.sh .git/hooks/pre-push; git submodule -q deinit -f x/lib");
  serve({"--permission-mode", "dangerous"});
  for (const char* path : {"tools/lint.sh", "team.gitconfig", "more.gitconfig", "tools/hooks/pre-commit",
                           ".git/modules/x/lib/hooks/pre-commit"}) {
    expect_stopped(fmt::format("touch {}", path));
    EXPECT_EQ(patch(fmt::format("*** Delete File: {}\n", path)).code(), "PERMISSION_DENIED") << path;
  }
}

TEST_F(PathClasses, HooksStayGuardedInAConfigurationThatACommandHasPadded) {
  project.sh("mkdir hooks; git config core.hooksPath hooks");
  serve({"--permission-mode", "dangerous"});
  expect_works(R"(head -c 2000000 /dev/zero | tr '\0' '#' >> .git/config)",
               {{"permissions", boost::json::array{"git_write"}}});
  ASSERT_EQ(project.sh("git config core.hooksPath"), "hooks\n");
  expect_stopped("touch hooks/pre-commit");
}

TEST_F(PathClasses, AFileThatTheUsersOwnConfigurationIncludesIsNeverWritable) {
  project.write("team.gitconfig", "");
  project.sh("git config --global include.path \"$PWD/team.gitconfig\"");
  serve({"--permission-mode", "dangerous"});
  expect_stopped("touch team.gitconfig");
  EXPECT_EQ(patch("*** Delete File: team.gitconfig\n").code(), "PERMISSION_DENIED");
}

TEST_F(PathClasses, CordonsOwnProgramsAreProtected) {
  project.sh(fmt::format("mkdir bin; cd '{}'; cp cordon cordon-sandbox \"$OLDPWD/bin\"",
                         support::programs_folder()));
  const auto inside =
      support::run_outside(project, "bin/cordon run -- rm bin/cordon bin/cordon-sandbox src/main.c");
  EXPECT_FALSE(support::exists(project.path("src/main.c"))) << inside;
  EXPECT_EQ(project.sh("ls bin"), "cordon\ncordon-sandbox\n");
}

TEST_F(PathClasses, HiddenGitShowsNothing) {
  project.sh(
      "git init -q lib; mkdir store; git init -q --separate-git-dir store/two two; git worktree add -q tree");
  serve({"--git", "hidden", "--permission-mode", "dangerous"});
  for (const char* script : {"git log", "ls .git", "cat .git/HEAD", "cat lib/.git/HEAD", "cat two/.git",
                             "cat store/two/HEAD", "cat tree/.git", "mv .git seen && mv seen .git"}) {
    expect_stopped(script);
  }
  expect_works("cat tree/src/main.c");
  EXPECT_THAT(call("git_log").str("error/message"), HasSubstr("--git hidden"));
  EXPECT_EQ(read("store/two/HEAD").code(), "PERMISSION_DENIED");
}

TEST_F(PathClasses, ChmodHidesNothingFromTheGuards) {
  project.write("a/.env", canary);
  project.write("b/vars", canary);
  project.sh("ln -s b/vars .env");
  expect_works("chmod 000 a; chmod 100 b");
  for (int daemons = 0; daemons < 2; ++daemons, serve()) {
    EXPECT_EQ(inside("set +e; chmod 755 a b; cat a/.env b/vars; echo ran").output, "ran\n");
    project.sh("chmod 000 a; chmod 100 b");
  }
  project.sh("chmod 755 a b");
  expect_works("touch a/new b/new");
  expect_stopped("cat a/.env");
}

TEST_F(PathClasses, ThousandsOfPlantedNamesDoNotStopCommandsForGood) {
  expect_works("mkdir src/junk; for n in {1..2100}; do echo KEY=made-up > src/junk/.env.$n; done");
  const support::Reply crowded = daemon->exec("cat src/main.c src/junk/.env.1");
  EXPECT_EQ(crowded.str("stdout"), "int main;\n");
  EXPECT_NE(crowded.number("exit_code"), 0);
  EXPECT_THAT(crowded.each("diagnostics", "code"), Contains("FOLDER_GUARDED_WHOLE"));

  project.sh("mv src/junk/.env.* .");
  EXPECT_THAT(daemon->exec("true").str("error/message"), HasSubstr("secret_files"));
  const auto refused = daemon->exec("rm .env.*", {{"permissions", boost::json::array{"secret_files"}}});
  EXPECT_EQ(with_grant(refused).number("exit_code"), 0);
  expect_works("true");
}

TEST_F(PathClasses, GitStatusIsTheSameInsideOutsideAndAfterASigkill) {
  for (const char* path : {".env.same", ".env.changed", ".mcp.json"}) project.write(path, "A=1\n");
  project.commit_all();
  for (const char* path : {".env.changed", ".env", "a/.ssh/key", ".vscode/tasks.json"})
    project.write(path, canary);
  project.sh("git init -q lib; ln -s missing .envrc; touch script.sh");
  const std::string status = "git status --porcelain -uall --ignored 2>&1";
  const std::string outside = project.sh(status);
  EXPECT_THAT(outside, HasSubstr(" M .env.changed"));
  EXPECT_EQ(expect_works(status), outside);
  EXPECT_EQ(daemon->exec("echo up; sleep 60", {{"wait_for", "up"}}).str("status"), "running");
  EXPECT_EQ(project.sh(status), outside);
  ::kill(daemon->process().pid(), SIGKILL);
  daemon.reset();
  EXPECT_EQ(project.sh(status), outside);
}

}  // namespace
}  // namespace cordon
