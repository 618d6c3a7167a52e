#include <string>
#include <utility>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "policy/path_classes.h"

namespace cordon::policy {
namespace {

TEST(PathNames, TellSecrets) {
  for (const char* path :
       {".env", "api/.env.local", ".ENV", ".env.production", ".netrc", "deploy/id_ed25519", ".ssh/config",
        "a/.gnupg/private-keys-v1.d/x", "cert.p12", "my_node_modules/.env"}) {
    EXPECT_EQ(secrecy_of(path), Secrecy::always) << path;
  }
  for (const char* path : {"cacert.pem", "tls/server.key", "id_rsa_work", "id_rsa.pub"})
    EXPECT_EQ(secrecy_of(path), Secrecy::if_private_key) << path;
  for (const char* path : {".env.example", ".env.local.sample", ".envrc", "env", ".env/bin/python", "key.c",
                           "node_modules/a/.env", ".venv/lib/site-packages/a/test.pem", ".environment"}) {
    EXPECT_EQ(secrecy_of(path), Secrecy::none) << path;
  }
}

TEST(PathNames, TellProtectedFiles) {
  for (const char* path : {".mcp.json", "web/.envrc", ".vscode/tasks.json", ".VSCode/Settings.json",
                           ".claude/settings.json", ".claude/settings.local.json", "a/.codex/config.toml",
                           ".codex/hooks.json", ".cursor/hooks.json", "a/.github/hooks/any.json"}) {
    EXPECT_TRUE(is_protected_file(path)) << path;
  }
  for (const char* path : {"mcp.json", "settings.json", ".vscode/extensions.json", "src/hooks/a.json",
                           "x.github/hooks/a.json", "node_modules/a/.vscode/settings.json"}) {
    EXPECT_FALSE(is_protected_file(path)) << path;
  }
}

TEST(PathNames, ProtectWhateverAClientMayLoad) {
  for (const char* path : {".claude",
                           ".claude/agents/x.md",
                           ".claude/commands/x.md",
                           ".claude/not-invented-yet",
                           ".agents/skills/a/SKILL.md",
                           ".github/skills/a/SKILL.md",
                           ".github/agents/a.agent.md",
                           ".cursor/worktrees.json",
                           ".cursor/rules/run.sh",
                           ".clinerules/hooks/TaskStart",
                           ".kiro/hooks/a.json",
                           ".opencode/plugins/a.ts",
                           "opencode.jsonc",
                           ".idea/workspace.xml",
                           ".zed/tasks.json",
                           ".devcontainer/devcontainer.json",
                           "app.code-workspace",
                           ".nvim.lua",
                           "lisp/.dir-locals.el",
                           "mise.local.toml",
                           ".config/mise/conf.d/a.toml",
                           "mise/config.toml",
                           ".claude/skills/node_modules/SKILL.md",
                           ".claude/skills/a/README.md",
                           ".cursor/rules/.claude/agents/x.md",
                           ".claude/worktrees/a/.mcp.json",
                           ".claude/worktrees-old/a"}) {
    EXPECT_TRUE(is_protected_file(path)) << path;
  }
}

TEST(PathNames, LeaveOrdinaryWorkAlone) {
  for (const char* path : {"",
                           ".",
                           "Makefile",
                           "package.json",
                           ".github/workflows/ci.yml",
                           ".github",
                           "AGENTS.md",
                           "skills/a/SKILL.md",
                           ".cursor/rules/web/style.mdc",
                           ".claude/CLAUDE.md",
                           ".clinerules/style.md",
                           ".kiro/specs/a/tasks.md",
                           ".vscode/launch.json",
                           ".idea/.gitignore",
                           ".envrc.example",
                           ".envrc/notes",
                           ".mise/tasks/build",
                           "promise.toml",
                           "mise.d/a.toml",
                           ".claudette/a",
                           ".claude/worktrees/a/src/main.c",
                           ".config/nextest.toml"}) {
    EXPECT_FALSE(is_protected_file(path)) << path;
  }
}

TEST(PathNames, TellThePlaceThatIsGuardedAsOne) {
  for (const auto& [path, place] : std::initializer_list<std::pair<const char*, const char*>>{
           {".claude", ".claude"},
           {"Web/.VSCode/extensions.json", "Web/.VSCode"},
           {".claude/skills/a/.vscode/tasks.json", ".claude"},
           {".github/hooks", ".github/hooks"},
           {"a/.github/hooks/b/c.json", "a/.github/hooks"},
           {".github/mcp.json", ".github/mcp.json"},
           {"a/.mcp.json", "a/.mcp.json"},
           {".claude/worktrees/a/.claude/settings.json", ".claude/worktrees/a/.claude"},
           {".claude/worktrees/a/main.c", ""},
           {".claude/worktrees", ""},
           {".github", ""},
           {"node_modules/a/.claude", ""}}) {
    EXPECT_EQ(protected_place(path), place) << path;
  }
  EXPECT_THAT(work_folders_in("a/.Claude"), testing::ElementsAre("worktrees"));
  EXPECT_THAT(work_folders_in(".vscode"), testing::IsEmpty());
  EXPECT_THAT(work_folders_in(".claude/skills"), testing::IsEmpty());
  for (const char* path : {".github", ".github/hooks", ".claude/skills", "a/.vscode"})
    EXPECT_TRUE(holds_protected_files(path)) << path;
  for (const char* path : {"src", ".github/workflows", ".claude/worktrees/a", "node_modules/a/.github"})
    EXPECT_FALSE(holds_protected_files(path)) << path;
}

using NamedText = std::initializer_list<std::pair<const char*, std::string>>;

/// The text as it is, and as Windows tools save it.
std::vector<std::string> spellings_of(const std::string& text) {
  std::string crlf;
  for (const char c : text) crlf += c == '\n' ? std::string("\r\n") : std::string(1, c);
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char c : crlf) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  return {text, "\xEF\xBB\xBF" + crlf, little, big};
}

TEST(SecretContent, IsFoundWhereToolsKeepLogins) {
  for (const auto& [path, text] :
       NamedText{{".npmrc", "//registry.example.com/:_authToken=made-up\n"},
                 {".npmrc", "_auth = \"bWFkZTp1cA==\"\n"},
                 {".npmrc", "; //registry.example.com/:_password=made-up\n"},
                 {".npmrc", "registry=https://me:made-up@registry.example.com/\n"},
                 {".yarnrc", "\"//registry.example.com/:_authToken\" \"made-up\"\n"},
                 {".yarnrc.yml", "npmAuthToken: \"${TOKEN:-made-up}\"\n"},
                 {".pypirc", "[pypi]\nusername = __token__\npassword = made-up\n"},
                 {"a/.aws/credentials", ""},
                 {".aws/config", "aws_secret_access_key=made-up\n"},
                 {".git-credentials", ""},
                 {".pgpass", ""},
                 {".cargo/credentials.toml", ""},
                 {".bundle/config", "BUNDLE_GEMS__EXAMPLE__COM: \"me:made-up\"\n"},
                 {".docker/config.json", R"({"auths": {"example.com": {"auth": "bWFkZTp1cA=="}}})"},
                 {"kubeconfig", "users:\n- user:\n    client-key-data: bWFkZQ==\n"},
                 {".kube/config", "users:\n- user:\n    token: made-up\n"},
                 {"auth.json", "{\"github-oauth\": {\n \"github.com\": \"made-up\"}}"},
                 {"gradle.properties", "signing.password=made-up\n"},
                 {"NuGet.Config", R"(<add key="ClearTextPassword" value="made-up" />)"},
                 {".m2/settings.xml", "<server><password>\n  made-up\n</password></server>"},
                 {".terraformrc", "credentials \"example.com\" {\n  token = \"made-up\"\n}\n"},
                 {"shop-0123456789ab.json", R"({"private_key": "-----BEGIN PRIVATE KEY-----"})"},
                 {"application_default_credentials.json", R"({"refresh_token": "1//made-up-made-up"})"}}) {
    for (const std::string& bytes : spellings_of(text))
      EXPECT_TRUE(is_secret_content(secrecy_of(path), bytes)) << path << ": " << text;
  }
}

TEST(SecretContent, IsNotSeenInSettingsWithoutALogin) {
  for (const auto& [path, text] : NamedText{
           {".npmrc", "engine-strict=true\nalways-auth=true\n@a:registry=https://example.com:8443/@a/\n"},
           {".npmrc",
            "# Set the token in CI\n//registry.example.com/:_authToken=${NPM_TOKEN}\n_auth=\nfund=false\n"},
           {".yarnrc.yml", "npmAlwaysAuth: true\nnpmAuthToken: \"${NPM_TOKEN:-}\"\n"},
           {"pip.conf", "index-url = https://me:${TOKEN}@example.com/simple\n"},
           {"gradle.properties",
            "org.gradle.jvmargs=-Xmx2g -Dfile.encoding=UTF-8\nandroid.useAndroidX=true\n"},
           {"nuget.config",
            R"(<add key="nuget.org" value="https://example.com"/><add key="Password" value="%PAT%"/>)"},
           {"settings.xml", "<password>${env.MAVEN_PASSWORD}</password>\n<passphrase/>"},
           {"res/values/settings.xml", R"(<string name="password">Password</string>)"},
           {"locales/en/auth.json",
            R"({"password": "Password", "access_token": "Your personal access token"})"},
           {".docker/config.json", R"({"auths": {}, "credsStore": "pass"})"},
           {".bundle/config", "BUNDLE_PATH: \"vendor\"\nBUNDLE_BUILD__PG: \"--with-pg-config\"\n"},
           {"src/credentials", "password=made-up"}}) {
    for (const std::string& bytes : spellings_of(text))
      EXPECT_FALSE(is_secret_content(secrecy_of(path), bytes)) << path << ": " << text;
  }
}

TEST(PlainSettings, HoldOnlyValuesThatCannotBeSecret) {
  for (const char* text :
       {"", "PORT=4200",
        "# Settings for the tests.\nexport NODE_ENV='test'\n\nDEBUG=True # for now\nAPI_KEY=\n",
        "DATABASE_URL=postgres://app@localhost:5432/app_test\nHOST=127.0.0.1\n# "
        "PORT=80\nS3_URL=\"http://[::1]:9000\"\n"}) {
    for (const std::string& bytes : spellings_of(text)) EXPECT_TRUE(is_plain_settings(bytes)) << text;
  }
  for (const char* text :
       {"A=made-up", "A=123456", "PIN=1234", "A=1#made-up", "made-up", "bWFkZXVw=", "A=\"\nB=1\"",
        "A=1\rB=made-up", "A=postgres://app:pw@localhost/a", "A=http://localhost/?t=1",
        "A=http://localhost.example.com", "A=http://localhost/hook/a81f3c9e", "A=http://0123abcd@localhost/1",
        "# A=made-up", "A=1 # was a81f3c9e", "# the password is swordfish", "# me: swordfish"}) {
    for (const std::string& bytes : spellings_of(text)) EXPECT_FALSE(is_plain_settings(bytes)) << text;
  }
}

TEST(PathNames, TellKeysFromCertificates) {
  using namespace std::string_view_literals;
  EXPECT_TRUE(has_private_key("-----BEGIN CERTIFICATE-----\r\n-----BEGIN EC PRIVATE KEY-----\r\n"));
  EXPECT_TRUE(has_private_key("\xFF\xFEP\0R\0I\0V\0A\0T\0\x45\0 \0K\0\x45\0Y\0"sv));
  EXPECT_TRUE(has_private_key("\x30\x82\x04\xBD\x02\x01\x00\x30\x0D"sv));
  EXPECT_FALSE(has_private_key("\x30\x82\x04\xBD\x30\x82\x03\x30\x0D"sv));
  EXPECT_FALSE(has_private_key("-----BEGIN PUBLIC KEY-----\n"));
  EXPECT_FALSE(has_private_key(""));
}

}  // namespace
}  // namespace cordon::policy
