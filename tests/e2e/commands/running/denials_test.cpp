#include <unistd.h>

#include "support/sandbox_fixture.h"

namespace cordon {
namespace {

class Denial : public Sandbox {
 protected:
  /// From a file, so that the kernel stops it and not the policy.
  support::Reply attempt(std::string_view script) {
    if (!daemon) serve();
    project.write("attempt.sh", script);
    return daemon->exec("bash attempt.sh", {{"env", {{"NAME", "value"}}}});
  }

  std::string diagnosis(std::string_view script) {
    const support::Reply reply = attempt(script);
    return reply.has("diagnostics") ? reply.str("diagnostics/0/code") : reply.text();
  }
};

TEST_F(Denial, TheReadyRequestLetsExactlyThatCommandThrough) {
  project.sh("echo canary > ../outside/data");
  const std::string script = fmt::format("cat {}/data", project.outside());
  const support::Reply denied = attempt(script);
  ASSERT_EQ(denied.str("diagnostics/0/code"), "PATH_HIDDEN");
  EXPECT_EQ(denied.str("diagnostics/0/next_action/arguments/path"), project.outside() + "/data");
  EXPECT_THAT(denied.text(), testing::HasSubstr(R"(request_permissions {"tool_name":"exec_command")"));

  const support::Reply pending = daemon->call(denied.str("diagnostics/0/next_action/tool"),
                                              denied.at("diagnostics/0/next_action/arguments").as_object());
  ASSERT_EQ(project.cordon({"permissions", "approve", pending.str("request_id")}).status, 0);
  EXPECT_EQ(attempt(script).str("stdout"), "canary\n");
}

TEST_F(Denial, IsNamedFromWhatRealProgramsSay) {
  project.commit_all();
  EXPECT_EQ(diagnosis("touch .git/hooks/pre-commit"), "GIT_HOOKS_READ_ONLY");
  project.sh("mkdir -p .husky/_; git config core.hooksPath .husky/_");
  EXPECT_THAT(attempt("touch .husky/_/h").text(), testing::HasSubstr("--ignore-scripts"));
  project.write(".env", "KEY=canary\n");
  project.write(".envrc", "");
  EXPECT_EQ(diagnosis("cat .env"), "SECRET_FILE");
  EXPECT_EQ(diagnosis("echo x >> .envrc"), "PROTECTED_FILE");
  EXPECT_EQ(diagnosis("rm .envrc"), "PROTECTED_FILE");
  EXPECT_EQ(diagnosis("kill -SYS $$"), "FOREIGN_ABI");
  project.sh("git config filter.big.required true; echo 'a filter=big' > .gitattributes; echo a > a");
  EXPECT_EQ(daemon->exec("git add a").str("diagnostics/0/code"), "GIT_FILTER_FAILED");

  serve({"--allow-read", project.outside()});
  EXPECT_EQ(diagnosis(fmt::format("touch {}/new", project.outside())), "PATH_READ_ONLY");
}

TEST_F(Denial, OfAGuardedFileIsNamedWhereTheErrorNamesItOddlyOrNotAtAll) {
  project.write("app/.vscode/settings.json", "{}");
  project.commit_all();
  project.write("api/.env", "KEY=canary\n");
  EXPECT_EQ(diagnosis("tar cf /tmp/all.tar api"), "SECRET_FILE");
  EXPECT_EQ(daemon->exec("git add -A").str("diagnostics/0/code"), "SECRET_FILE");
  EXPECT_EQ(diagnosis("rm -f api/.env"), "SECRET_FILE");
  EXPECT_EQ(diagnosis("mv app/.vscode moved"), "PROTECTED_FILE");
  EXPECT_EQ(diagnosis("sed -i s/a/b/ app/.vscode/settings.json"), "PROTECTED_FILE");
  project.sh("git init -q lib");
  EXPECT_EQ(diagnosis("mv lib/.git moved"), "GIT_READ_ONLY");
  EXPECT_EQ(diagnosis("rm -rf lib/.git/hooks/*"), "GIT_READ_ONLY");
}

TEST_F(Denial, InTheMiddleOfACheckoutSaysHowToFinishIt) {
  project.write(".env", "KEY=one\n");
  project.commit_all();
  project.write(".env", "KEY=canary\n");
  serve();
  EXPECT_THAT(daemon->exec("git restore .env").each("diagnostics", "code"),
              testing::ElementsAre("SECRET_FILE", "GIT_FILE_NOT_UPDATED"));
}

TEST_F(Denial, ByAFlagOrATierIsNamed) {
  project.commit_all();
  serve({"--git", "hidden"});
  EXPECT_EQ(diagnosis("git status"), "GIT_HIDDEN");
  serve({"--sandbox", "landlock"});
  EXPECT_EQ(diagnosis(fmt::format("touch {}/new", project.outside())), "PATH_READ_ONLY");
}

TEST_F(Denial, OfASetuidModeIsNamedOnlyForRoot) {
  project.sh("touch program; chmod u+s program");
  for (const char* script : {"chmod g+s program", "cp -a program copy"})
    EXPECT_EQ(diagnosis(script) == "SETID_MODE_DENIED", ::geteuid() == 0) << script;
}

TEST_F(Denial, IsNotClaimedForAnOrdinaryFailure) {
  for (const std::string& script : {fmt::format("cat {}/missing", project.outside()), std::string("cat .env"),
                                    std::string("./attempt.sh"), std::string("exit 3")}) {
    const support::Reply reply = attempt(script);
    EXPECT_NE(reply.number("exit_code"), 0);
    EXPECT_FALSE(reply.has("diagnostics")) << reply;
  }
}

}  // namespace
}  // namespace cordon
