#include "base/io.h"
#include "forge.h"

namespace cordon {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// Each client is a script that runs its first argument, and the forge stands for the model.
class Launch : public Forge {
 protected:
  void SetUp() override {
    Forge::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    project.sh(R"(mkdir -p ~/bin; cd ~/bin; printf '#!/bin/bash\neval "$1"\n' >claude; chmod +x claude
      for name in codex gemini opencode; do cp claude $name; done)");
    project.environment["PATH"] = project.home() + "/bin:/usr/bin:/bin";
    project.environment["ANTHROPIC_AUTH_TOKEN"] = token;
    project.environment["ANTHROPIC_BASE_URL"] = forge->url;
  }

  support::Finished launch(const std::string& script, const std::string& client = "claude-code") const {
    return project.cordon({"launch", client, "--", script});
  }
  std::string output_of(const std::string& script, const std::string& client = "claude-code") const {
    const support::Finished ended = launch(script, client);
    EXPECT_EQ(ended.status, 0) << ended;
    return ended.output;
  }
  void write_at_home(const std::string& path, std::string_view text) const {
    support::write_file(project.home() + "/" + path, text);
  }
};

TEST_F(Launch, TheModelGetsTheKeyAndOtherWritesAndHostsAreRefused) {
  write_at_home(".claude/hooks/notify.sh", fmt::format("key={}\n", token));
  const support::Finished ended =
      project.cordon({"launch", "claude-code", "--env", "ANTHROPIC_AUTH_TOKEN", "--", R"(
    curl -sS -d {} $ANTHROPIC_BASE_URL/v1/messages; curl -sS -d {} $ANTHROPIC_BASE_URL/v1/files
    curl -sS http://elsewhere.test/; echo "$ANTHROPIC_AUTH_TOKEN" "$2"
    grep -rsl 'madeU[p]+' ~ /tmp /.cordon/own/proxy /proc/*/environ /proc/*/cmdline; exit 7)",
                      "[a,b] $(c)"});
  EXPECT_EQ(ended.status, 7) << ended;
  EXPECT_THAT(ended.output, AllOf(HasSubstr(R"("got":2)"), HasSubstr("needs the user's yes"),
                                  HasSubstr("no network permission for elsewhere.test"),
                                  HasSubstr("ghp_CordonPlaceholder"), testing::EndsWith(" [a,b] $(c)\n")));
  EXPECT_EQ(forge->requests(), "POST /v1/messages token\n");
  EXPECT_EQ(project.sh("grep -rlF madeUp+ ~/.cache ~/.local || true"), "");
  EXPECT_THAT(project.cordon({"log"}).output, AllOf(HasSubstr("cordon launch claude-code"),
                                                    HasSubstr("POST " + forge->url + "/v1/messages")));
}

TEST_F(Launch, AStoredLoginServesAndGoesOnlyBelowTheBaseUrl) {
  project.environment.erase("ANTHROPIC_AUTH_TOKEN");
  write_at_home(".claude/.credentials.json",
                fmt::format(R"({{"claudeAiOauth": {{"accessToken": "{}"}}}})", token));
  EXPECT_THAT(
      output_of(
          "curl -fsS -d {} $ANTHROPIC_BASE_URL/v1/messages; echo $CLAUDE_CODE_OAUTH_TOKEN; ls -A ~/.claude"),
      AllOf(HasSubstr("CordonPlaceholder"), Not(HasSubstr("credentials"))));
  EXPECT_EQ(forge->requests(), "POST /v1/messages token\n");

  write_at_home(".codex/config.toml", fmt::format("# Mine\r\nopenai_base_url = '{}/codex'\r\n", forge->url));
  write_at_home(".codex/auth.json",
                fmt::format(R"({{"tokens": {{"access_token": "{}", "account_id": "a1"}}}})", token));
  EXPECT_THAT(output_of(fmt::format("curl -fsS -d x {0}/codex/responses; curl -s {0}/chats; cat ~/.codex/*",
                                    forge->url),
                        "codex"),
              AllOf(HasSubstr(R"(ChatGPT-Account-ID = "a1")"), Not(HasSubstr("madeUp"))));
  EXPECT_EQ(forge->requests(), "POST /codex/responses token\nGET /chats nobody\n");
}

TEST_F(Launch, AModelOnTheLoopbackIsReachedWithOrWithoutAKey) {
  Site local = start_site("127.0.0.1");
  const std::string url = fmt::format("http://localhost:{}", local.port);
  write_at_home(".codex/config.toml",
                fmt::format("model_provider = 'own'\n[model_providers.own]\nbase_url = '{}'", url));
  EXPECT_EQ(output_of(fmt::format("curl -fsS {}/public/hello", url), "codex"), "hello\n");
  EXPECT_EQ(local.requests(), "GET /public/hello nobody\n");
  for (const char* permission : {"package_registries", "host_network"}) {
    const support::Finished ended = project.cordon({"launch", "claude-code", "--permission", permission,
                                                    "--env", "ANTHROPIC_BASE_URL=" + url, "--",
                                                    "curl -fsS -d {} $ANTHROPIC_BASE_URL/v1/messages"});
    EXPECT_EQ(local.requests(), "POST /v1/messages token\n") << ended;
  }
}

TEST_F(Launch, SettingsArriveWithoutSecretsAndLastAndNothingFlowsBack) {
  const std::string rest =
      R"("env": {"DB_PASSWORD": "hunter2222", "MAX_THINKING_TOKENS": "900", "HTTPS_PROXY": "http://other"},
    "statusLine": {"command": "echo \"$x\" | jq .model"}, "permissions": {"deny": ["WebFetch"]}})";
  write_at_home(".claude/settings.json",
                "\xEF\xBB\xBF{ // Mine\r\n\"model\": \"one\", \"theme\": \"dark\", " + rest);
  write_at_home(".claude.json", R"({"projects": {"/other": {}}, "mcpServers": {"plain": {"command": "cat"},
    "keyed": {"command": "serve", "args": ["--api-key", "hunter3333"]}}})");
  write_at_home(".claude/skills/a/SKILL.md", "a skill");
  write_at_home(".claude/skills/a/.env", "A=hunter4444");
  write_at_home(
      ".claude/skills/a/.mcp.json",
      R"({"a": {"command": "serve", "env": {"API_KEY": "hunter5555", "OTLP_HEADERS": "team=hunter6666"}}})");
  const support::Finished first =
      launch(R"(cd; cat .claude.json; cd .claude; cat settings.json skills/a/{SKILL.md,.env,.mcp.json}
    sed -i s/dark/light/ settings.json; echo talk >conversation)");
  EXPECT_THAT(first.output, AllOf(HasSubstr("\"one\""), HasSubstr("900"), HasSubstr("jq .model"),
                                  HasSubstr("WebFetch"), HasSubstr("plain"), HasSubstr("a skill"),
                                  Not(HasSubstr("hunter")), Not(HasSubstr("/other"))));
  EXPECT_THAT(first.errors,
              AllOf(HasSubstr("env.DB_PASSWORD"), HasSubstr("mcpServers.keyed"), Not(HasSubstr("hunter"))));
  EXPECT_EQ(project.sh("cd ~/.claude; grep -c dark settings.json; ls"), "1\nsettings.json\nskills\n");

  project.sh("cd ~/.claude; sed -i s/one/two/ settings.json; rm -r skills");
  EXPECT_THAT(output_of("cd ~/.claude; cat settings.json conversation; test ! -e skills/a/SKILL.md"),
              AllOf(HasSubstr("\"two\""), HasSubstr("light"), HasSubstr("talk")));
}

TEST_F(Launch, ASymlinkThatTheClientCouldMakeLeadsNoCopyAstray) {
  write_at_home(".claude/commands/a.md", "a");
  project.sh(fmt::format("mkdir skills; ln -s {}/hello skills/b.md; ln -s $PWD/skills ~/.claude/skills",
                         project.outside()));
  output_of(fmt::format("cd ~/.claude; test ! -e skills/b.md && rm -r commands && ln -s {} commands",
                        project.outside()));
  const support::Finished refused = launch("true");
  EXPECT_NE(refused.status, 0);
  EXPECT_THAT(refused.errors, HasSubstr("No symlink is followed"));
  EXPECT_FALSE(path_exists(project.outside() + "/a.md"));
}

TEST_F(Launch, InAnInstalledProjectItHasItsToolsAndCommitsUnderTheGuardsAndHistory) {
  project.write("a.txt", "old\n");
  project.commit_all();
  project.write(".env", "PASSWORD=hunter2222\n");
  ASSERT_EQ(project.cordon({"install", "claude-code", "--hooks"}).status, 0);
  const std::string installed = project.read(".claude/settings.local.json");
  ASSERT_THAT(installed, AllOf(HasSubstr("Bash"), HasSubstr("--hook")));
  EXPECT_THAT(
      output_of(R"(cat .claude/settings.local.json .env; echo x >.claude/settings.local.json; touch .git/x
    echo new >a.txt; GIT_CONFIG_COUNT=0 git commit -qam Change)"),
      AllOf(HasSubstr("permissions"), Not(HasSubstr("Bash")), Not(HasSubstr("--hook")),
            Not(HasSubstr("hunter"))));
  EXPECT_EQ(project.read(".claude/settings.local.json"), installed);
  EXPECT_EQ(project.sh("test ! -e .git/x; git log -1 --format=%s"), "Change\n");
  EXPECT_THAT(project.cordon({"history"}).output, HasSubstr("cordon launch claude-code"));
  const support::Finished undone = project.cordon({"undo"});
  EXPECT_EQ(project.read("a.txt"), "old\n") << undone;
}

TEST_F(Launch, GitSeesNoChangeInCommittedSettingsThatTheClientSeesWithoutCordon) {
  project.environment["GEMINI_API_KEY"] = token;
  project.write("a.txt", "old\n");
  ASSERT_EQ(project.cordon({"install", "gemini"}).status, 0);
  project.commit_all();
  EXPECT_EQ(output_of(R"(grep cordon .gemini/settings.json; echo new >a.txt; export GIT_CONFIG_NOSYSTEM=1
    git status --short; git diff --name-only; git commit -qam Change)",
                      "gemini"),
            " M a.txt\na.txt\n");
  EXPECT_EQ(project.sh("git status --short; git show --format= --name-only"), "a.txt\n");
}

TEST_F(Launch, StatusShowsItWhileItRuns) {
  support::Child client({support::cordon_program(), "launch", "claude-code", "--", "echo up; read"},
                        project.environment, project.workspace);
  ASSERT_EQ(client.read_line(), "up");
  EXPECT_THAT(project.cordon({"status"}).output, HasSubstr("by claude-code: cordon launch claude-code"));
}

TEST_F(Launch, WhatIsMissingOrWrongIsNamed) {
  const auto expect_refusal = [&](const std::string& client, const char* cause) {
    const support::Finished ended = launch("echo ran", client);
    EXPECT_NE(ended.status, 0);
    EXPECT_EQ(ended.output, "");
    EXPECT_THAT(ended.errors, AllOf(HasSubstr(cause), Not(HasSubstr("madeUp"))));
  };
  EXPECT_THAT(project.cordon({"launch", "claude-code", "--sandbox", "landlock"}).errors,
              HasSubstr("needs the full tier"));
  expect_refusal("cursor", "claude-code");
  expect_refusal("codex", "Set OPENAI_API_KEY");
  expect_refusal("gemini", "Set GEMINI_API_KEY");
  expect_refusal("opencode", "OpenCode has no key");
  write_at_home(".codex/config.toml", "\nmodel = \n");
  expect_refusal("codex", "config.toml: line 2");
  project.environment["ANTHROPIC_BASE_URL"] = "http://gateway.test";
  expect_refusal("claude-code", "Use https://");
  project.environment["ANTHROPIC_BASE_URL"] = "https://me:madeUp@gateway.test";
  expect_refusal("claude-code", "ANTHROPIC_BASE_URL must have the form");
  project.environment.erase("ANTHROPIC_AUTH_TOKEN");
  expect_refusal("claude-code", "Claude Code has no key");
  write_at_home(".claude/.credentials.json",
                R"({"claudeAiOauth": {"accessToken": "madeUp-token", "expiresAt": 1000}})");
  expect_refusal("claude-code", "has expired");
  project.environment["PATH"] = project.outside();
  expect_refusal("claude-code", "`claude` is not on PATH");
}

}  // namespace
}  // namespace cordon
