#include <sys/stat.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <gmock/gmock.h>

#include "support/daemon.h"
#include "support/machine.h"

namespace cordon {
namespace {

namespace json = boost::json;
using support::Daemon;
using support::Project;
using support::Reply;
using testing::HasSubstr;
using testing::Not;

Reply ask(Daemon& daemon, std::string_view permission, std::string_view cmd, const json::object& more = {}) {
  json::object arguments{{"tool_name", "exec_command"},
                         {"permission", permission},
                         {"reason", "To test"},
                         {"arguments", {{"cmd", cmd}}}};
  for (const auto& member : more) arguments[member.key()] = member.value();
  return daemon.call("request_permissions", arguments);
}

void answer(const Project& project, const std::string& verb, const Reply& pending) {
  const auto finished = project.cordon({"permissions", verb, pending.str("request_id")});
  ASSERT_EQ(finished.status, 0) << finished.errors;
}

TEST(Permissions, ARefusedCommandRunsOnceAfterThePersonApproves) {
  Project project;
  project.workspace += "/it's a\tfolder";
  project.write("src/keep", "");
  Daemon daemon(project);
  const json::object more{{"workdir", "."}, {"cwd", "./src"}, {"env", {{"N", 7}}}};
  const Reply refused = daemon.exec("echo $(echo $N)", more);
  ASSERT_EQ(refused.code(), "PERMISSION_REQUIRED");
  EXPECT_EQ(refused.str("error/details/permission"), "shell_expansion");

  const Reply pending = daemon.follow(refused);
  ASSERT_EQ(pending.code(), "PERMISSION_PENDING");
  EXPECT_EQ(pending.str("status"), "pending");
  EXPECT_EQ(daemon.follow(pending).str("request_id"), pending.str("request_id"));
  EXPECT_EQ(daemon.exec("echo $(echo $N)", more).code(), "PERMISSION_REQUIRED");

  const std::string line = pending.str("error/details/approve_command");
  EXPECT_THAT(pending.text(), HasSubstr(line));
  project.sh("PATH='" + support::programs_folder() + "':$PATH; cd ~; " + line);
  const Reply granted = daemon.follow(pending);
  EXPECT_EQ(granted.str("status"), "granted");
  EXPECT_EQ(granted.str("grant_id"), pending.str("request_id"));
  EXPECT_EQ(daemon.follow(granted).str("stdout"), "7\n");
  EXPECT_EQ(daemon.follow(granted).code(), "PERMISSION_REQUIRED");
}

TEST(Permissions, ARefusalNamesAllThatIsMissing) {
  const Project project;
  Daemon daemon(project);
  const Reply refused =
      daemon.exec("PYTHONPATH=/tmp/x python3 -c pass", {{"permissions", json::array{"network"}}});
  EXPECT_EQ(refused.at("error/details/permissions"),
            (json::array{"sensitive_env", "inline_script", "network"}));
  EXPECT_THAT(refused.text(), HasSubstr("PYTHONPATH"));
}

json::array listed(const Project& project) {
  return json::parse(project.cordon({"permissions", "list", "--json"}).output).at("requests").as_array();
}

TEST(Permissions, OneRefusalAndOneApprovalAreAllThatALineTakes) {
  const Project project;
  project.write("src/a", "");
  Daemon daemon(project);
  const std::string line = "sh -c 'rm -r src; echo $(echo gone)'";
  EXPECT_THAT(project.cordon({"permissions", "approve"}).errors, HasSubstr("No request waits"));
  const Reply refused = daemon.exec(line);
  EXPECT_THAT(refused.text(), HasSubstr("cordon permissions approve " + refused.str("request_id")));
  EXPECT_EQ(daemon.exec(line).str("request_id"), refused.str("request_id"));
  ASSERT_EQ(listed(project).size(), 1);
  EXPECT_EQ(listed(project).at(0).at("permissions"),
            (json::array{"inline_script", "destructive_command", "shell_expansion"}));
  EXPECT_EQ(project.cordon({"permissions", "approve"}).status, 0);
  EXPECT_EQ(daemon.exec(line).str("stdout"), "gone\n");
  EXPECT_THAT(listed(project), testing::IsEmpty());
}

TEST(Permissions, ARequestStopsWaitingOnceItsCallHasRun) {
  const Project project;
  Daemon daemon(project);
  daemon.exec("echo $(echo 1)");
  project.cordon({"permissions", "approve", "--always", daemon.exec("echo $(echo 2)").str("request_id")});
  EXPECT_EQ(daemon.exec("echo $(echo 1)").str("stdout"), "1\n");
  ASSERT_EQ(listed(project).size(), 1);
  EXPECT_EQ(listed(project).at(0).at("status"), "granted");
}

TEST(Permissions, TheStartOfAnIdPicksOneOfSeveral) {
  const Project project;
  Daemon daemon(project);
  const std::string first = daemon.exec("echo $(echo 1)").str("request_id");
  daemon.exec("echo $(echo 2)");
  EXPECT_THAT(project.cordon({"permissions", "approve"}).errors,
              testing::AllOf(HasSubstr(first + "  Run: echo $(echo 1)"), HasSubstr("echo 2")));
  EXPECT_EQ(project.cordon({"permissions", "approve", first.substr(0, 8)}).status, 0);
  EXPECT_EQ(project.cordon({"permissions", "deny", "--note", "Not now."}).status, 0);
  EXPECT_EQ(daemon.exec("echo $(echo 1)").str("stdout"), "1\n");
  EXPECT_THAT(daemon.exec("echo $(echo 2)").text(), HasSubstr("They say: Not now."));
}

TEST(Permissions, AlwaysLastsAcrossRestartsUntilItIsRevoked) {
  const Project project;
  support::write_file(project.home() + "/.notes/a", "hello\n");
  const std::string id = Daemon(project).exec("sh -c 'cat ../home/.notes/a'").str("request_id");
  EXPECT_THAT(project.cordon({"permissions", "approve", "--session"}).errors, HasSubstr("has gone"));
  EXPECT_THAT(project.cordon({"permissions", "approve", "--prefix", "sh"}).errors, HasSubstr("--always"));
  EXPECT_THAT(project.cordon({"permissions", "approve", "--always", "--host", "example.com"}).errors,
              HasSubstr("for the network"));
  ASSERT_EQ(project.cordon({"permissions", "approve", id, "--always"}).status, 0);
  EXPECT_EQ(listed(project).at(0).at("scope"), "always");
  EXPECT_EQ(listed(project).at(0).at("expires_at"), nullptr);
  EXPECT_THAT(project.cordon({"permissions", "list"}).output, HasSubstr("until you revoke it"));

  Daemon daemon(project);
  for (int run = 0; run < 2; ++run)
    EXPECT_EQ(daemon.exec("bash -c 'head ../home/.notes/a'").str("stdout"), "hello\n");
  ASSERT_EQ(project.cordon({"permissions", "revoke", id}).status, 0);
  EXPECT_FALSE(daemon.exec("bash -c true").ok());
}

TEST(Permissions, ASessionThatTheAgentAsksForLastsAsLongAsItsClient) {
  const Project project;
  {
    Daemon daemon(project);
    answer(project, "approve", ask(daemon, "inline_script", "sh -c true", {{"scope", "session"}}));
    EXPECT_THAT(ask(daemon, "inline_script", "bash").text(), HasSubstr("for this session"));
    EXPECT_THAT(project.cordon({"permissions", "list"}).output, HasSubstr("as long as the client"));
  }
  EXPECT_EQ(Daemon(project).exec("sh -c true").code(), "PERMISSION_REQUIRED");
}

TEST(Permissions, AlwaysForReadingASecretLetsNoPatchChangeIt) {
  const Project project;
  project.write(".env", "KEY=canary-7391\n");
  Daemon daemon(project);
  daemon.call("read_file", {{"path", ".env"}});
  ASSERT_EQ(project.cordon({"permissions", "approve", "--always"}).status, 0);
  EXPECT_TRUE(daemon.call("read_file", {{"path", ".env"}}).ok());
  EXPECT_EQ(daemon.call("apply_patch", {{"patch", "*** Begin Patch\n*** Delete File: .env\n*** End Patch\n"}})
                .code(),
            "PERMISSION_REQUIRED");
}

TEST(Permissions, AlwaysForOnePatchedFileCoversNoOther) {
  const Project project;
  Daemon daemon(project);
  const auto add = [&](std::string_view files) {
    return daemon.call("apply_patch", {{"patch", fmt::format("*** Begin Patch\n{}*** End Patch\n", files)}});
  };
  ASSERT_EQ(add("*** Add File: .envrc\n+1\n").code(), "PERMISSION_REQUIRED");
  ASSERT_EQ(project.cordon({"permissions", "approve", "--always"}).status, 0);
  EXPECT_EQ(add("*** Add File: .envrc\n+2\n*** Add File: .mcp.json\n+2\n").code(), "PERMISSION_REQUIRED");
  EXPECT_TRUE(add("*** Add File: .envrc\n+3\n").ok());
}

TEST(Permissions, ARefusalHoldsTheCallOnceAndKeepsAdviceFromThePerson) {
  const Project project;
  project.commit_all();
  Daemon daemon(project);
  const Reply refused = daemon.exec("touch marker && git rebase -x make");
  const std::string fields = json::serialize(refused.result().at("structuredContent"));
  EXPECT_NE(fields.find("marker"), std::string::npos);
  EXPECT_EQ(fields.find("marker"), fields.rfind("marker"));
  EXPECT_THAT(refused.str("error/message"), HasSubstr("needs no grant"));
  EXPECT_THAT(refused.str("next_action/arguments/reason"), Not(HasSubstr("needs no grant")));
}

TEST(Permissions, ASessionGrantReachesEveryDaemonUntilItIsRevoked) {
  const Project project;
  Daemon first(project);
  Daemon second(project);
  const Reply pending = ask(first, "inline_script", "sh -c true", {{"scope", "session"}});
  answer(project, "approve", pending);
  EXPECT_EQ(second.exec("sh -c 'echo a'").str("stdout"), "a\n");
  EXPECT_EQ(first.exec("sh -c 'echo b'").str("stdout"), "b\n");
  EXPECT_EQ(ask(second, "inline_script", "bash").str("status"), "granted");

  answer(project, "revoke", pending);
  EXPECT_EQ(second.exec("sh -c true").code(), "PERMISSION_REQUIRED");
  EXPECT_EQ(first.follow(pending).str("status"), "denied");
}

TEST(Permissions, ADenialAnswersTheSameRequest) {
  const Project project;
  Daemon daemon(project);
  const Reply pending = ask(daemon, "network", "make");
  answer(project, "deny", pending);
  const Reply denied = daemon.follow(pending);
  EXPECT_EQ(denied.code(), "PERMISSION_DENIED");
  EXPECT_EQ(denied.str("status"), "denied");
}

TEST(Permissions, TheModeAnswersWithoutAPerson) {
  const Project project;
  Daemon daemon(project, {"--permission-mode", "trusted"});
  EXPECT_EQ(ask(daemon, "network", "make").str("status"), "granted");
  EXPECT_EQ(ask(daemon, "destructive_command", "make").str("status"), "pending");
  EXPECT_EQ(daemon.exec("echo $(echo a)").str("stdout"), "a\n");
}

TEST(Permissions, ThePersonSeesAllOfTheCallWithNothingHidden) {
  const Project project;
  Daemon daemon(project);
  const json::object call{
      {"cmd", "true\x1b[2K\r\n  reason    fake"}, {"env", {{"A", "\u202e\u009b"}}}, {"stdin", "in"}};
  ask(daemon, "network", "", {{"arguments", call}, {"hosts", json::array{"example.com"}}});

  const std::string shown = project.cordon({"permissions", "list"}).output;
  for (const char* part :
       {"  cmd       true\\x1b[2K\\r\n          |   reason    fake\n", "  env       A=\\u{202e}\\u{9b}\n",
        "  stdin     in\n", "  hosts     example.com\n"}) {
    EXPECT_THAT(shown, HasSubstr(part));
  }
  const std::string as_json = project.cordon({"permissions", "list", "--json"}).output;
  EXPECT_THAT(as_json, Not(HasSubstr("\u009b")));
  json::object listed = json::parse(as_json).at_pointer("/requests/0/arguments").as_object();
  listed.erase("workdir");
  EXPECT_EQ(listed, call);
}

TEST(Permissions, BadRequestsSayWhatIsWrong) {
  const Project project;
  Daemon daemon(project);
  EXPECT_THAT(ask(daemon, "network", "", {{"arguments", json::object()}}).text(),
              HasSubstr("`cmd` is required"));
  EXPECT_THAT(ask(daemon, "network", "make", {{"hosts", "https://example.com"}}).text(),
              HasSubstr("is no host"));
  EXPECT_THAT(ask(daemon, "network", "make", {{"hosts", json::array()}}).text(), HasSubstr("Leave it out"));
  EXPECT_THAT(ask(daemon, "network", std::string((1 << 20) + 1, 'x')).text(), HasSubstr("too long to show"));
  EXPECT_THAT(ask(daemon, "filesystem_escape", "make").text(), HasSubstr("needs the `path`"));
  EXPECT_EQ(ask(daemon, "filesystem_escape", "make", {{"path", project.home()}}).str("status"), "denied");

  const auto unknown = project.cordon({"permissions", "approve", "nothing"});
  EXPECT_EQ(unknown.status, 1);
  EXPECT_THAT(unknown.errors, HasSubstr("no request or grant nothing"));
}

TEST(Permissions, AGrantedPathIsReadableAndNoMore) {
  const Project project;
  support::write_file(project.outside() + "/notes", "hello\n");
  Daemon daemon(project);
  const Reply refused = daemon.exec("cat ../outside/notes; echo more >> ../outside/notes");
  EXPECT_EQ(refused.str("error/details/permission"), "filesystem_escape");
  const Reply pending = daemon.follow(refused);
  EXPECT_EQ(pending.str("error/details/path"), project.outside() + "/notes");
  EXPECT_THAT(refused.str("error/details/approve_command"), testing::EndsWith(" --writable"));
  answer(project, "approve", pending);
  EXPECT_EQ(daemon.follow(daemon.follow(pending)).str("stdout"), "hello\n");
  EXPECT_EQ(support::read_file(project.outside() + "/notes"), "hello\n");
}

TEST(Permissions, NobodyIsAskedForAPathThatCannotBeGranted) {
  const Project project;
  project.commit_all();
  Daemon daemon(project);
  const Reply refused = daemon.exec("git worktree add ../beside");
  EXPECT_EQ(refused.str("error/details/permission"), "filesystem_escape");
  EXPECT_THAT(refused.text(), HasSubstr("cannot be granted"));
  EXPECT_FALSE(refused.text().contains("request_permissions")) << refused;

  const std::string socket = project.outside() + "/service";
  ASSERT_EQ(::mknod(socket.c_str(), S_IFSOCK | S_IRWXU, 0), 0);
  EXPECT_THAT(ask(daemon, "filesystem_escape", "make", {{"path", socket}}).text(),
              HasSubstr("it is a socket"));
}

TEST(Permissions, OnlyIgnoredFoldersAreDeletedUnasked) {
  const Project project;
  project.write(".gitignore", "build/\n");
  project.write("build/app", "");
  project.write("src/main.c", "");
  project.commit_all();
  Daemon daemon(project);
  EXPECT_EQ(daemon.exec("rm -rf build src").str("error/details/permission"), "destructive_command");
  EXPECT_TRUE(support::exists(project.path("build/app")));
  EXPECT_EQ(daemon.exec("rm -rf build").number("exit_code"), 0);
  EXPECT_FALSE(support::exists(project.path("build")));
}

TEST(Permissions, PlainGitCommitsUnaskedAndAGitThatRunsAProgramAsks) {
  const Project project;
  project.commit_all();
  project.write("a", "");
  Daemon daemon(project);
  EXPECT_EQ(daemon.exec("git add . && git rebase -x make").str("error/details/permission"), "git_write");
  const Reply done =
      daemon.exec("git add . && git commit -m \"$(cat <<'EOF'\nAdd `a`\n\nIt's $(new).\nEOF\n)\"");
  EXPECT_EQ(done.number("exit_code"), 0) << done;
  EXPECT_EQ(project.sh("git log -1 --format=%B"), "Add `a`\n\nIt's $(new).\n\n");
}

TEST(Permissions, GitIsReadOnlyFromASubfolder) {
  Project project;
  project.write("part/a", "");
  project.commit_all();
  project.workspace += "/part";
  Daemon daemon(project, {"--permission-mode", "dangerous"});
  const Reply refused = daemon.exec("git commit -am x");
  EXPECT_EQ(refused.code(), "PERMISSION_DENIED");
  EXPECT_THAT(refused.text(), HasSubstr("only a part of the repository"));
}

TEST(Permissions, ACommandCannotApprove) {
  const Project project;
  project.sh("cp '" + support::cordon_program() + "' cordon");
  Daemon daemon(project);
  const Reply pending = ask(daemon, "network", "make");
  const std::string approve = "./" + pending.str("error/details/approve_command");
  EXPECT_EQ(daemon.exec(approve).number("exit_code"), 1);
  const std::string find_store = "find " + project.home() + " -name permissions.db";
  EXPECT_NE(project.sh(find_store), "");
  EXPECT_EQ(daemon.exec(find_store).str("stdout"), "");
  EXPECT_EQ(daemon.follow(pending).str("status"), "pending");
  project.sh(approve);
  EXPECT_EQ(daemon.follow(pending).str("status"), "granted");
}

TEST(Permissions, TheToolKeepsToItsShareOfTheCatalog) {
  const Project project;
  Daemon daemon(project);
  const json::object listed = daemon.receive(daemon.send("tools/list"));
  size_t size = 0;
  for (const json::value& tool : listed.at("result").at("tools").as_array()) {
    if (tool.at("name") == "request_permissions") size = json::serialize(tool).size();
  }
  EXPECT_GT(size, 0);
  EXPECT_LE(size, 1100);
}

}  // namespace
}  // namespace cordon
