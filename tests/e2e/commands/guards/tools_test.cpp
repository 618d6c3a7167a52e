#include "fixture.h"

namespace cordon {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(PathClasses, ReadingASecretTakesAGrantInEveryMode) {
  project.write(".env", canary);
  project.write("conf/vars", canary);
  project.sh("ln -s .env notes.txt; ln -s conf/vars .env.live; ln -s conf/vars AGENTS.md");
  serve({"--permission-mode", "dangerous"});
  for (const char* path : {".env", "notes.txt", ".env.live", "conf/vars"}) {
    EXPECT_EQ(read(path).str("error/details/permission"), "secret_files") << path;
    EXPECT_EQ(call("view_image", {{"path", path}}).code(), "PERMISSION_REQUIRED") << path;
    EXPECT_EQ(call("search_text", {{"path", path}, {"query", "T"}}).code(), "PERMISSION_REQUIRED") << path;
  }
  const auto greeting = daemon->receive(daemon->send("initialize", {{"protocolVersion", "2025-11-25"}}));
  EXPECT_TRUE(greeting.contains("result"));
  EXPECT_FALSE(shows_canary(support::Reply(greeting)));
  EXPECT_EQ(with_grant(read(".env")).str("content"), canary);
  EXPECT_EQ(read(".env").code(), "PERMISSION_REQUIRED");
}

TEST_F(PathClasses, SearchesLeaveSecretsOutAndSaySo) {
  project.write(".env.test", "TOKEN=public\n");
  project.commit_all();
  project.write(".env", canary);
  const support::Reply found = call("search_text", {{"query", "TOKEN"}, {"include_ignored", true}});
  EXPECT_THAT(found.each("matches", "path"), ElementsAre(".env.test"));
  EXPECT_THAT(found.text(), HasSubstr("Skipped .env: it is a secret file"));
}

TEST_F(PathClasses, APatchLeaksNoSecret) {
  project.write(".env", canary);
  for (const char* body : {"*** Update File: .env\n-TOKEN=canary\n+x\n", "*** Delete File: .env\n",
                           "*** Update File: .env\n*** Move to: plain\n+x\n", "*** Add File: .env\n+x\n"}) {
    const support::Reply refused = patch(body);
    EXPECT_EQ(refused.str("error/details/permission"), "secret_files") << body;
    EXPECT_FALSE(shows_canary(refused)) << refused;
  }
  const auto copied =
      call("apply_patch", {{"patch", "diff --git a/.env b/plain\ncopy from .env\ncopy to plain\n"}});
  EXPECT_EQ(copied.code(), "PERMISSION_REQUIRED");
  EXPECT_EQ(with_grant(patch("*** Update File: .env\n+B=2\n")).code(), "ok");
  EXPECT_EQ(project.read(".env"), std::string(canary) + "B=2\n");
  EXPECT_EQ(patch("*** Add File: new/.env\n+A=1\n").code(), "ok");
}

TEST_F(PathClasses, PatchingAProtectedFileTakesAGrantInEveryMode) {
  project.sh("mkdir editor; ln -s editor .vscode; ln -s env.sh .envrc");
  serve({"--permission-mode", "dangerous"});
  for (const char* body :
       {"*** Add File: .mcp.json\n+{}\n", "*** Add File: editor/tasks.json\n+{}\n",
        "*** Add File: env.sh\n+x\n", "*** Update File: src/main.c\n*** Move to: src/.envrc\n+x\n"}) {
    EXPECT_EQ(patch(body).str("error/details/permission"), "protected_path") << body;
  }
  EXPECT_EQ(with_grant(patch("*** Add File: .mcp.json\n+{}\n")).code(), "ok");
  EXPECT_EQ(read(".mcp.json").str("content"), "{}\n");
}

TEST_F(PathClasses, ThePersonsOwnPatchNeedsNoGrant) {
  project.write(".env", canary);
  const std::string text =
      "*** Begin Patch\n*** Delete File: .env\n*** Add File: .envrc\n+x\n*** End Patch\n";
  EXPECT_EQ(project.cordon({"patch"}, text).status, 0);
  EXPECT_EQ(project.read(".envrc"), "x\n");
  EXPECT_EQ(project.cordon({"undo"}).status, 0);
  EXPECT_EQ(project.read(".env"), canary);
}

TEST_F(PathClasses, TheGitToolsShowNoSecretAndStillWork) {
  project.write("src/.env", "TOKEN=\n");
  project.commit_all();
  for (const char* path : {"src/.env", ".env", "id_rsa"}) project.write(path, canary);
  project.write("src/main.c", "int other;\n");
  project.sh("git add -N id_rsa");
  using Arguments = boost::json::object;
  for (const Arguments& arguments : {Arguments(), Arguments{{"staged", true}}, Arguments{{"path", "src"}}}) {
    const support::Reply diff = call("git_diff", arguments);
    EXPECT_THAT(diff.each("files", "path"), ElementsAre("src/main.c"));
    EXPECT_THAT(diff.text(), HasSubstr("is a secret file"));
    EXPECT_FALSE(shows_canary(diff)) << diff;
  }
  EXPECT_EQ(call("git_diff", {{"path", "src/.env"}}).str("diff"), "");
  EXPECT_THAT(call("git_status").each("entries", "path"),
              ElementsAre("id_rsa", "src/.env", "src/main.c", ".env"));
  EXPECT_EQ(call("git_blame", {{"path", "src/.env"}}).str("lines/0/content"), "TOKEN=");
}

}  // namespace
}  // namespace cordon
