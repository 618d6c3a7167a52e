#include <thread>

#include "fixture.h"

namespace cordon {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view plant_nested = "git init -q sub; git -C sub config core.fsmonitor $P";

TEST_F(Holding, ANewClientFileIsHeldWhileItsCommandRunsAndOneAnswerPutsItBack) {
  serve();
  const support::Reply started = start(
      *daemon,
      "mkdir .claude; echo '{\"hooks\": 1}' > .claude/settings.json; echo 2 > .claude/settings.local.json");
  ASSERT_TRUE(support::eventually([&] {
    return !has(".claude/settings.json") && !has(".claude/settings.local.json") && held_ids().size() == 1;
  }));
  EXPECT_THAT(project.cordon({"permissions", "list"}).output, HasSubstr("| {\"hooks\": 1}"));

  answer_all("approve");
  const support::Reply stopped = stop(*daemon, started);
  EXPECT_THAT(started.text() + stopped.text(), HasSubstr("PROTECTED_FILE_CREATED"));
  EXPECT_EQ(project.read(".claude/settings.json") + project.read(".claude/settings.local.json"),
            "{\"hooks\": 1}\n2\n");
  EXPECT_THAT(held_ids(), IsEmpty());
  expect_stopped("echo 3 > .claude/settings.json");
}

TEST_F(Holding, EveryWayToMakeAProtectedNameIsHeld) {
  project.sh("git config core.hooksPath .githooks; mkdir -p app/.vscode; echo {} > app/.vscode/tasks.json");
  serve();
  for (const auto& [script, path] : std::vector<std::pair<const char*, const char*>>{
           {"echo 1 > .mcp.json", ".mcp.json"},
           {"touch .envrc", ".envrc"},
           {"echo build > .gitignore; mkdir build; echo 1 > build/.mcp.json", "build/.mcp.json"},
           {"mkdir build/.vscode; echo 1 > build/.vscode/tasks.json", "build/.vscode/tasks.json"},
           {"hook .githooks/pre-commit", ".githooks/pre-commit"},
           {"mkdir x; echo 1 > x/tasks.json; mv x .vscode", ".vscode/tasks.json"},
           {"mkdir -p y/agents; echo 1 > y/agents/a.md; ln -s y .claude", ".claude"},
           {"mv app old; mkdir -p app/.vscode; echo 1 > app/.vscode/tasks.json", "app/.vscode/tasks.json"},
           {"exec 3> .mcp.json; sleep 0.1; echo 1 >&3; sleep 0.1; echo late >&3", ".mcp.json"}}) {
    EXPECT_TRUE(run(*daemon, script).has("diagnostics")) << script;
    EXPECT_FALSE(has(path)) << script;
  }
  EXPECT_EQ(project.read("old/.vscode/tasks.json"), "{}\n");
  EXPECT_THAT(project.cordon({"permissions", "list"}).output, HasSubstr("| late"));
  answer_all("deny");
  EXPECT_THAT(held_ids(), IsEmpty());
  EXPECT_FALSE(has(".mcp.json"));
}

TEST_F(Holding, TheLinkThatCordonIsAboutToGiveAWorktreeIsNotHeldButAnotherIs) {
  project.sh("git worktree add -q --detach one; git worktree add -q --detach two");
  serve_trusted();
  const std::string link = "ln -s /.cordon/worktrees/one .git/worktrees/";
  EXPECT_FALSE(reports_undoing(run(*daemon, link + "one/gitdir.lock", git_write())));
  EXPECT_TRUE(reports_undoing(run(*daemon, link + "two/gitdir.lock", git_write())));
}

TEST_F(Holding, ACommandThatPlantsAgainIsStopped) {
  serve();
  const support::Reply reply =
      run(*daemon, "for n in {1..2000}; do echo $n > .mcp.json; sleep 0.01; done; touch finished");
  EXPECT_THAT(reply.each("diagnostics", "code"), Contains("COMMAND_STOPPED"));
  EXPECT_THAT(reply.each("diagnostics", "code"), testing::Not(Contains("SANDBOX_KILLED")));
  EXPECT_FALSE(has("finished"));
  EXPECT_FALSE(has(".mcp.json"));
}

TEST_F(Holding, AServerThatKeepsPlantingIsStoppedToo) {
  serve();
  // It pauses without a fork, which under emulation takes as long as a person's pause between two saves.
  const support::Reply server =
      start(*daemon,
            "mkfifo /tmp/quiet; (until [ -e go ]; do sleep 0.01; done; for n in {1..20000}; do echo $n "
            "> .mcp.json; read -t 0.01 <> /tmp/quiet || :; done) &");
  project.write("go", "");
  EXPECT_TRUE(support::eventually([&] { return !is_running(server); }));
  EXPECT_FALSE(has(".mcp.json"));
}

TEST_F(Holding, OneAnswerCoversTheUsersLaterSavesBesideAServer) {
  serve();
  const support::Reply server =
      start(*daemon,
            "(until [ -e go ]; do sleep 0.01; done; cd .idea; until [ -e ../again ]; do sleep 0.01; done;"
            "set +e; for f in workspace.xml ../.mcp.json; do echo planted > $f; rm $f; done; echo planted > "
            "tasks.xml; touch ../tried) &");
  project.sh("mkdir .idea; touch go");
  for (const char* path : {".idea/workspace.xml", ".mcp.json"}) {
    for (int save = 0; save < 4; ++save) {
      project.sh(fmt::format("echo first > new; mv new {}", path));
      ASSERT_TRUE(support::eventually([&] { return !has(path); }));
    }
  }
  settle();
  answer_all("approve");
  settle();
  for (const char* save : {"echo second > $f", "echo third > new; mv new $f", "echo last >> $f"}) {
    project.sh(fmt::format("for f in .idea/workspace.xml .mcp.json; do {}; done", save));
    settle();
    EXPECT_THAT(held_ids(), IsEmpty()) << save;
  }

  // The server has had its folder open since before the answer.
  project.write("again", "");
  ASSERT_TRUE(support::eventually([&] { return has("tried"); }));
  settle();
  EXPECT_EQ(project.read(".idea/workspace.xml") + project.read(".mcp.json"), "third\nlast\nthird\nlast\n");
  EXPECT_FALSE(has(".idea/tasks.xml"));
  EXPECT_TRUE(is_running(server));
}

TEST_F(Holding, ARepositoryThatAppearsBesideAServerIsTheUsers) {
  serve();
  const support::Reply server = start(*daemon, "true");
  project.sh("git clone -q . mine");
  expect_works("git clone -q . scratch");
  stop(*daemon, server);
  expect_stopped("touch mine/.git/x");
  expect_works("touch scratch/.git/x");

  const support::Reply tests =
      start(*daemon, "(until [ -e go ]; do sleep 0.01; done; git init -q fixture; touch made) &");
  project.write("go", "");
  ASSERT_TRUE(support::eventually([&] { return has("made"); }));
  stop(*daemon, tests);
  expect_works("touch fixture/.git/x");
}

TEST_F(Holding, ARebaseStopsWhereItsExecLineIsHeld) {
  project.sh("echo 2 > file; git commit -qam 2");
  serve_trusted();
  EXPECT_TRUE(
      reports_undoing(run(*daemon, "GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi --exec $P HEAD~")));
  EXPECT_FALSE(runs_program(project, "git rebase --continue"));
  EXPECT_TRUE(has(".git/rebase-merge"));
}

TEST_F(Holding, ASettingThatNamesAProgramNeverLands) {
  project.sh("echo '# mine' >> .git/config");
  const std::string before = project.read(".git/config");
  serve_trusted();
  const support::Reply by_git = start(*daemon, "! git config core.fsmonitor $P 2>&1");
  const support::Reply by_itself =
      run(*daemon, "printf '[core]\\npager = %s\\n' $P >> .git/config; echo ready; sleep 600",
          {{"wait_for", "^ready$"}, {"permissions", boost::json::array{"git_write"}}});
  EXPECT_TRUE(reports_undoing(by_git)) << by_git;
  EXPECT_EQ(project.read(".git/config"), before);
  EXPECT_TRUE(reports_undoing(stop(*daemon, by_itself)));
  EXPECT_EQ(project.read(".git/config"), before);

  project.sh("git config user.name Later");
  answer_all("approve");
  EXPECT_TRUE(runs_program(project));
  EXPECT_THAT(project.read(".git/config"),
              testing::AllOf(HasSubstr("# mine"), HasSubstr("Later"), HasSubstr("pager")));
}

TEST_F(Holding, AHookManagersInstallSucceedsAndItsSettingWaitsForTheUser) {
  serve();
  const support::Reply reply =
      run(*daemon,
          "git config core.hooksPath .husky/_; hook .husky/_/pre-commit; echo '*' > .husky/_/.gitignore");
  EXPECT_EQ(reply.number("exit_code"), 0) << reply;
  EXPECT_FALSE(runs_program(project, "git commit --allow-empty -m x"));
  answer_all("approve");
  EXPECT_TRUE(runs_program(project, "git commit --allow-empty -m x"));

  // From now on an install changes nothing.
  EXPECT_FALSE(run(*daemon, "git config core.hooksPath .husky/_; echo changed > .husky/_/pre-commit")
                   .has("diagnostics"));
  EXPECT_TRUE(runs_program(project, "git commit --allow-empty -m x"));
}

TEST_F(Holding, WhatTheUserDoesBesideAServerIsLeftAlone) {
  project.sh(
      "echo 2 > file; git commit -qam 2; git init -q lib; mkdir .vscode; echo 1 | tee .mcp.json > "
      ".vscode/settings.json;"
      "git switch -qc other; echo 1 > .envrc; git add .envrc; git commit -qm 3; git switch -q main;"
      "git init -q ../outside/lib; git -C ../outside/lib commit -q --allow-empty -m a");
  for (const char* mode : {"safe", "trusted"}) {
    serve({"--permission-mode", mode});
    const support::Reply server = start(*daemon, "true");
    project.sh(with_program(
        project,
        "git config alias.x \"!$P\"; git -C lib config alias.x \"!$P\"; hook lib/.git/hooks/pre-commit;"
        "echo 2 > new; mv new .mcp.json; echo 2 > .vscode/tasks.json; git switch -q other;"
        "git -C ../outside/lib worktree add -q --detach \"$PWD/tree\";"
        "GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi --exec $P HEAD~ 2>&1"));
    EXPECT_FALSE(settle().has("diagnostics"));
    if (mode == std::string_view("safe")) {
      EXPECT_FALSE(stop(*daemon, server).has("diagnostics"));
    } else {
      crash();
      project.sh("echo 1 > .nvim.lua");
      serve();
      EXPECT_FALSE(settle().has("diagnostics"));
    }
    EXPECT_THAT(held_ids(), IsEmpty()) << project.cordon({"permissions", "list"});
    for (const char* script : {"git x", "git -C lib x", "git rebase --continue"})
      EXPECT_TRUE(runs_program(project, script)) << script;
    project.sh("git -C ../outside/lib worktree remove \"$PWD/tree\"; git switch -q main");
  }
}

TEST_F(Holding, WhatTheUsersGitHasHalfMadeIsLeftAlone) {
  project.sh("git init -q ../outside/lib");
  serve();
  const support::Reply server = start(*daemon, "true");
  // `git worktree add` before it writes HEAD, and `git init` while it tries whether symlinks work.
  project.sh(
      "record=$(realpath ../outside)/lib/.git/worktrees/tree; mkdir -p $record tree;"
      "echo $PWD/tree/.git > $record/gitdir; echo gitdir: $record > pointer; mv pointer tree/.git;"
      "git init -q new; ln -s testing new/.git/tA3rOOk");
  EXPECT_FALSE(settle().has("diagnostics"));
  project.sh("git rev-parse HEAD > ../outside/lib/.git/worktrees/tree/HEAD");
  EXPECT_FALSE(stop(*daemon, server).has("diagnostics"));
  EXPECT_THAT(held_ids(), IsEmpty());
  EXPECT_TRUE(reports_undoing(run(*daemon, "git init -q own; ln -s ../../file own/.git/tB3rOOk")));
}

TEST_F(Holding, ACommandsEndWaitsForAFileThatGitHasYetToFill) {
  project.sh(
      "git init -q ../outside/lib; cd ../outside/lib; echo 1 > .envrc; git add .; git commit -qm 1;"
      "git worktree add -q --detach \"$OLDPWD/tree\"; rm \"$OLDPWD/tree/.envrc\"");
  const std::string lock = project.outside() + "/lib/.git/worktrees/tree/index.lock";
  support::write_file(lock, "");
  serve();
  const std::jthread git([&] {
    ASSERT_TRUE(support::eventually([&] { return has("tree/.envrc"); }));
    project.sh("sleep 0.3; echo 1 > tree/.envrc; rm " + lock);
  });
  EXPECT_FALSE(run(*daemon, "touch tree/.envrc").has("diagnostics"));
  EXPECT_EQ(project.read("tree/.envrc"), "1\n");
}

TEST_F(Holding, TheUsersPatchIsNotHeldBesideAServer) {
  serve();
  const support::Reply server = start(*daemon, "true");
  const support::Finished patched =
      project.cordon({"patch"}, "*** Begin Patch\n*** Add File: .mcp.json\n+{}\n*** End Patch\n");
  ASSERT_EQ(patched.status, 0) << patched;
  EXPECT_FALSE(stop(*daemon, server).has("diagnostics"));
  EXPECT_TRUE(has(".mcp.json"));
}

TEST_F(Holding, AnOverlappingCommandOrDaemonLaundersNothing) {
  serve();
  support::Daemon other(project);
  const support::Reply first = start(other, "true");
  const support::Reply second = start(*daemon, "true");
  run(*daemon, plant_nested);
  EXPECT_FALSE(runs_program(project, "git -C sub status"));
  stop(other, first);
  stop(*daemon, second);
  EXPECT_FALSE(runs_program(project, "git -C sub status"));
  // Each daemon holds it against its own baseline, and only one may have seen the repository before the
  // setting.
  EXPECT_THAT(held_ids().size(), testing::AnyOf(1, 2));
  answer_all("approve");
  EXPECT_TRUE(runs_program(project, "git -C sub status"));
}

TEST_F(Holding, AHeldChangeOfANewerCordonIsRefused) {
  serve();
  run(*daemon, "echo 1 > .mcp.json");
  project.sh("sed -i '1s/ 1$/ 2/' ~/.local/state/cordon/*/held/*");
  EXPECT_THAT(project.cordon({"permissions", "list"}).errors, HasSubstr("newer Cordon"));
}

}  // namespace
}  // namespace cordon
