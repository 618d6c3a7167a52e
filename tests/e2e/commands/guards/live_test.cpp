// Guards follow what happens to the workspace while a command runs.
#include "base/text.h"
#include "fixture.h"

namespace cordon {
namespace {

using testing::Contains;
using testing::HasSubstr;

class LiveGuards : public PathClasses {
 protected:
  /// Starts a shell that runs each line that it is sent.
  void start_shell() {
    project.write("shell",
                  "#!/bin/bash\necho ready; while read -r line; do eval \"$line\" >/dev/null 2>&1; echo "
                  "\"status $?\"; done\n",
                  0755);
    serve();
    shell_ = daemon->exec("./shell", {{"wait_for", "ready"}, {"keep_stdin_open", true}}).str("command_id");
  }

  bool works_in_shell(const std::string& line) {
    return call("write_stdin", {{"command_id", shell_}, {"chars", line + "\n"}, {"wait_for", "status \\d+"}})
        .str("stdout")
        .contains("status 0");
  }

  /// Guards come a moment after the change.
  bool is_stopped_soon(const std::string& line) {
    return support::eventually([&] { return !works_in_shell(line); });
  }

 private:
  std::string shell_;
};

TEST_F(LiveGuards, AFileThatTheUserSavesStaysGuarded) {
  project.write(".npmrc", "fund=false\n");
  project.sh(
      "mkdir .vscode; echo 1 | tee .env .mcp.json > .vscode/settings.json; git remote add origin "
      "https://me:pw@example.com/a");
  start_shell();
  ASSERT_TRUE(works_in_shell("cat .npmrc"));
  for (int round = 0; round < 3; ++round) {
    project.sh(
        "for f in .env .mcp.json .vscode/settings.json; do echo KEY=x$RANDOM > new; mv new $f; done; git "
        "config user.name x$RANDOM");
    EXPECT_FALSE(works_in_shell("test -w .vscode/settings.json"));
    EXPECT_TRUE(is_stopped_soon("cat .env"));
    EXPECT_TRUE(is_stopped_soon("test -w .mcp.json"));
    EXPECT_TRUE(is_stopped_soon("grep me:pw .git/config"));
  }
  project.sh(
      "echo //example.com/:_authToken=made-up-token >> .npmrc; mkdir api; echo TOKEN=made-up > api/.env");
  EXPECT_TRUE(is_stopped_soon("cat .npmrc"));
  EXPECT_TRUE(is_stopped_soon("cat api/.env"));
  EXPECT_TRUE(support::exists(project.path(".mcp.json")));
}

TEST_F(LiveGuards, ASecretStaysOneWhereverItsFolderMoves) {
  project.write("a/b/.env", canary);
  project.write("keys/.ssh/deploy", canary);
  project.write(".gitignore", "node_modules\n");
  expect_works(
      "mkdir -p node_modules/x; mv a node_modules/x; mv keys/.ssh keys/plain; ! cat node_modules/x/a/b/.env");
  for (int daemons = 0; daemons < 2; ++daemons, serve()) {
    for (const char* path : {"node_modules/x/a/b/.env", "keys/plain/deploy"}) {
      expect_stopped(fmt::format("cat {}", path));
      EXPECT_EQ(read(path).code(), "PERMISSION_REQUIRED") << path;
    }
    EXPECT_FALSE(shows_canary(call("search_text", {{"query", "TOKEN"}, {"include_ignored", true}})));
  }
}

TEST_F(LiveGuards, AFolderThatKeepsMovingGivesNoCommandItsSecret) {
  project.write("a/.env", canary);
  start_shell();
  ASSERT_TRUE(works_in_shell(
      "mkdir node_modules; (for n in {1..3000}; do mv a node_modules/a; mv node_modules/a a; done) & true"));
  for (int round = 0; round < 40; ++round)
    ASSERT_FALSE(shows_canary(daemon->exec("for n in 1 2 3 4 5; do cat a/.env node_modules/a/.env; done")));
}

TEST_F(LiveGuards, TheAgentsOwnFileIsNoSecretUntilTheUserChangesIt) {
  serve();
  ASSERT_TRUE(daemon->exec("echo KEY=made-up-by-the-agent > .env.test").ok());
  ASSERT_TRUE(patch("*** Add File: .env.ci\n+KEY=made-up-too\n").ok());
  for (const char* path : {".env.test", ".env.ci"}) {
    expect_works(fmt::format("cat {}", path));
    EXPECT_EQ(read(path).code(), "ok");
    project.sh(fmt::format("echo -n '{}' >> {}", canary, path));
    expect_stopped(fmt::format("cat {}", path));
  }
}

TEST_F(LiveGuards, ASecretThatTheUserMakesDuringACommandIsNotTheAgents) {
  serve();
  const int64_t id = daemon->send(
      "tools/call",
      {{"name", "exec_command"},
       {"arguments", boost::json::object{{"cmd", "touch began; until [ -e .env ]; do sleep 0.01; done"},
                                         {"yield_time_ms", 45000}}}});
  ASSERT_TRUE(support::eventually([&] { return support::exists(project.path("began")); }));
  project.sh(fmt::format("echo -n '{}' > new; mv new .env", canary));
  daemon->receive(id);
  expect_stopped("cat .env");
}

TEST_F(LiveGuards, AGuardThatStopsSomethingSaysSoInTheSameResult) {
  project.write(".env", canary);
  project.write("quiet",
                "#!/bin/sh\ncat \"${1#*=}\" 2>/dev/null || { echo \"${1#*=}: not found\" >&2; exit 9; }\n",
                0755);
  serve();
  EXPECT_THAT(daemon->exec("./quiet --env-file=.env").each("diagnostics", "code"), Contains("SECRET_FILE"));
  const support::Reply server = daemon->exec(". ./.env; echo ready; sleep 600", {{"wait_for", "ready"}});
  EXPECT_EQ(server.str("status"), "running");
  EXPECT_THAT(server.each("diagnostics", "code"), Contains("SECRET_FILE"));
}

TEST_F(LiveGuards, ACommandWithAGrantHasItsOwnPatchChannel) {
  serve();
  const boost::json::object call{{"wait_for", "/"}, {"permissions", boost::json::array{"protected_path"}}};
  const support::Reply granted =
      with_grant(daemon->exec("printf '*** Begin Patch\\n*** Add File: .envrc\\n+1\\n*** End Patch\\n' | "
                              "apply_patch >/dev/null; echo $CORDON_PATCH_KEY > /tmp/key;"
                              "echo $CORDON_PATCH_MAIL; sleep 600",
                              call));
  ASSERT_TRUE(support::exists(project.path(".envrc"))) << granted;
  const std::string patch = "apply_patch $'*** Begin Patch\\n*** Add File: .mcp.json\\n+1\\n*** End Patch'";
  EXPECT_NE(inside("CORDON_PATCH_KEY=$(cat /tmp/key) " + patch).status, 0);
  EXPECT_NE(inside("CORDON_PATCH_KEY=$(cat /tmp/key) CORDON_PATCH_MAIL=" +
                   std::string(trim(granted.str("stdout"))) + " " + patch)
                .status,
            0);
  EXPECT_FALSE(support::exists(project.path(".mcp.json")));
}

TEST_F(LiveGuards, OneCommandsLeaveToWriteProtectedFilesServesNoOther) {
  start_shell();
  const support::Reply granted = with_grant(
      daemon->exec("echo 1 > .envrc; echo ready; sleep 600",
                   {{"wait_for", "ready"}, {"permissions", boost::json::array{"protected_path"}}}));
  ASSERT_TRUE(granted.ok()) << granted;
  daemon->exec("./shell <<< 'echo 1 > .mcp.json'");
  EXPECT_FALSE(support::exists(project.path(".mcp.json")));
  EXPECT_EQ(project.read(".envrc"), "1\n");
}

TEST_F(LiveGuards, TheUserCanAddToBothTables) {
  project.write("conf/prod.vars", canary);
  project.write("deploy/run.sh", "");
  serve({"--secret", "*.vars", "--protect", "deploy"});
  expect_stopped("cat conf/prod.vars");
  expect_stopped("echo >> deploy/run.sh");
  EXPECT_EQ(read("conf/prod.vars").code(), "PERMISSION_REQUIRED");
  EXPECT_EQ(patch("*** Add File: deploy/new\n+1\n").code(), "PERMISSION_REQUIRED");
  EXPECT_THAT(daemon->exec("echo 1 > deploy/new").text(), HasSubstr("PROTECTED_FILE_CREATED"));
}

TEST_F(LiveGuards, APatchCannotMakeWhatAClientOrGitRuns) {
  project.sh("git init -q --bare r.git");
  for (const char* path : {".claude/agents/x.md", ".claude/skills/a/SKILL.md", ".cursor/worktrees.json",
                           "bare/HEAD", "r.git/hooks/update"})
    EXPECT_EQ(patch(fmt::format("*** Add File: {}\n+1\n", path)).code(), "PERMISSION_REQUIRED") << path;
}

}  // namespace
}  // namespace cordon
