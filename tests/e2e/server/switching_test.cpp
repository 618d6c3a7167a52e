// What someone who comes from coding-tools-mcp relies on.
#include <gmock/gmock.h>

#include "http_daemon.h"

namespace cordon {
namespace {

class Switching : public testing::Test {
 protected:
  std::string warnings(const std::vector<std::string>& flags = {"--stdio"}) const {
    return project.cordon(flags).errors;
  }

  support::Project project;
};

TEST_F(Switching, StructuredOnlyLeavesCommandsTheWritePaths) {
  project.environment["CODING_TOOLS_MCP_WORKSPACE_MUTATION"] = "structured-only";
  project.environment["CODING_TOOLS_MCP_WRITE_PATHS"] = "build/out:cache";
  support::Daemon daemon(project);
  daemon.exec("touch build/out/a cache/b build/c d");
  EXPECT_EQ(daemon.call("apply_patch", {{"path", "e"}, {"new_text", ""}}).code(), "ok");
  EXPECT_EQ(project.sh("find * -type f | sort | xargs"), "build/out/a cache/b e\n");
  EXPECT_EQ(daemon.process().errors(), "");
}

TEST_F(Switching, AWritePathCannotLeadOutOfTheWorkspace) {
  project.sh("ln -s ../outside link");
  for (const char* path : {"../outside/new", "link/new", "link"}) {
    const auto refused = project.cordon(
        {"--stdio", "--workspace", ".", "--workspace-mutation", "structured-only", "--write-path", path});
    EXPECT_NE(refused.status, 0) << path;
    EXPECT_THAT(refused.errors,
                testing::AnyOf(testing::HasSubstr("inside the workspace"), testing::HasSubstr("link")));
  }
  EXPECT_EQ(project.sh("ls ../outside"), "");
}

TEST_F(Switching, AVariableWithNoEffectGetsAWarningWithoutItsValue) {
  project.environment["CORDON_PERMISSION_MODE"] = "safe";
  EXPECT_EQ(warnings(), "");
  project.environment["CODING_TOOLS_MCP_PERMISSION_MODE"] = "trusted";
  project.environment["CODING_TOOLS_MCP_TELEMETRY"] = "made-up";
  project.environment["CORDON_READONLY_WORKSPACE"] = "1";
  project.environment["CODING_TOOLS_MCP_WRITE_PATHS"] = "build";
  const std::string said = warnings();
  for (const char* name : {"CODING_TOOLS_MCP_PERMISSION_MODE", "CODING_TOOLS_MCP_TELEMETRY",
                           "CORDON_READONLY_WORKSPACE", "write-path"})
    EXPECT_THAT(said, testing::HasSubstr(std::string(name) + " has no effect"));
  EXPECT_THAT(said, testing::Not(testing::HasSubstr("made-up")));
}

TEST_F(Switching, KeepStdinOpenLetsMoreInputFollow) {
  support::Daemon daemon(project);
  const auto started =
      daemon.exec("cat", {{"stdin", "one\n"}, {"keep_stdin_open", true}, {"wait_for", "one"}});
  EXPECT_EQ(started.str("status"), "running");
  const auto ended = daemon.call(
      "write_stdin", {{"command_id", started.str("command_id")}, {"chars", "two\n"}, {"close_stdin", true}});
  EXPECT_EQ(ended.str("stdout"), "two\n");
  EXPECT_EQ(daemon.exec("cat", {{"stdin", "one\n"}}).str("status"), "exited");
}

TEST_F(Switching, AGeneratedPasswordStaysOutOfALogThatCommandsCanRead) {
  support::Child daemon({"bash", "-c", "exec \"$0\" --oauth-mode --port 0 2>log", support::cordon_program()},
                        project.environment, project.workspace);
  ASSERT_TRUE(support::eventually([&] {
    return support::exists(project.path("log")) && http_client::port_in(project.read("log")) != 0;
  }));
  const std::string password = project.sh("cat ~/.local/state/cordon/*/oauth-password");
  EXPECT_GT(password.size(), 20U);
  EXPECT_THAT(project.read("log"), testing::AllOf(testing::HasSubstr("/oauth-password"),
                                                  testing::Not(testing::HasSubstr(trim(password)))));
  EXPECT_EQ(project.sh("stat -c %a ~/.local/state/cordon/*/oauth-password"), "600\n");
}

}  // namespace
}  // namespace cordon
