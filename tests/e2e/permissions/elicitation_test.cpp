#include <csignal>

#include <gmock/gmock.h>

#include "base/text.h"
#include "support/asked_client.h"

namespace cordon {
namespace {

namespace json = boost::json;
using testing::HasSubstr;

json::object running(std::string_view cmd) {
  return {{"cmd", cmd}, {"yield_time_ms", 45000}};
}

class Elicitation : public testing::Test {
 protected:
  AskedClient connect(const std::string& seconds = "3600") const {
    return {project,
            {"--workspace", project.workspace, "--ask-timeout", seconds},
            project.workspace,
            "elicitation"};
  }

  json::array requests() const {
    return json::parse(project.cordon({"permissions", "list", "--json"}).output).at("requests").as_array();
  }

  void in_terminal(const std::string& verb) const {
    ASSERT_EQ(
        project.cordon({"permissions", verb, std::string(requests().at(0).at("id").as_string())}).status, 0);
  }

  bool ran() const { return support::exists(project.path("ran")); }

  support::Project project;
  const json::object gated = running("echo $(touch ran; echo done)");
};

TEST_F(Elicitation, ARefusedCallAsksOnceForAllItLacksAndThenRunsOnce) {
  AskedClient client = connect();
  client.initialize();
  const json::object call = running("sh -c 'echo $(echo a)' #\x1b[2K\u202e");
  const json::value question = client.call("exec_command", call);
  ASSERT_EQ(question.at("method"), "elicitation/create");
  for (const char* part : {"inline_script", "shell_expansion", "sh -c 'echo $(echo a)' #\\x1b[2K\\u{202e}\n",
                           "share their files"}) {
    EXPECT_THAT(std::string(question.at_pointer("/params/message").as_string()), HasSubstr(part));
  }
  EXPECT_EQ(reply_in(client.answer(question, choosing("Allow once"))).str("stdout"), "a\n");
  EXPECT_THAT(requests(), testing::IsEmpty());

  const json::value again = client.call("exec_command", call);
  client.send({{"id", question.at("id")}, {"result", choosing("Allow once")}});
  EXPECT_EQ(reply_in(client.answer(again, choosing("Deny"))).code(), "PERMISSION_DENIED");
  EXPECT_EQ(reply_in(client.call("exec_command", call)).code(), "PERMISSION_DENIED");
}

TEST_F(Elicitation, TheFirstLinesSayWhatRunsAndWhatItGains) {
  project.write(".env", "KEY=canary-7391\n");
  project.write("src/a", "");
  support::write_file(project.outside() + "/old/a", "");
  AskedClient client = connect();
  client.initialize();
  const auto start = [&](std::string_view tool, const json::object& arguments) {
    const json::value question = client.call(tool, arguments);
    client.answer(question, choosing("Deny"));
    const std::vector<std::string_view> lines =
        split(question.at_pointer("/params/message").as_string(), '\n');
    return fmt::format("{} | {}", trim(lines.at(0)), trim(lines.at(1)));
  };
  EXPECT_EQ(start("exec_command", running("rm -rf src\ncurl example.com")),
            "Run: rm -rf src\\ncurl example.com | It stays sandboxed, but could delete all of src and "
            "connect to example.com (or any public host).");
  EXPECT_EQ(
      start("exec_command", running("rm ../outside/old/a")),
      fmt::format("Run: rm ../outside/old/a | It stays sandboxed, but could change or delete what is at "
                  "{}/old, outside the project.",
                  project.outside()));
  EXPECT_EQ(
      start("exec_command", {{"cmd", "npm ci"}, {"workdir", "src"}, {"permissions", json::array{"network"}}}),
      "Run in src: npm ci | It stays sandboxed, but could connect to any public host.");
  EXPECT_EQ(start("read_file", {{"path", ".env"}}),
            "Read .env | It stays sandboxed, but could read .env, which may hold secrets.");
  EXPECT_EQ(start("apply_patch", {{"patch", "*** Begin Patch\n*** Delete File: .env\n*** End Patch\n"}}),
            "Patch .env | It stays sandboxed, but could change or delete .env, which may hold secrets.");
  EXPECT_THAT(start("exec_command", running("echo $(id) " + std::string(1000, 'x'))),
              HasSubstr("xx [and 716 more bytes] | "));
}

TEST_F(Elicitation, AlwaysComesFirstOnlyForWhatGuardsNothing) {
  AskedClient client = connect();
  const auto choices = [&](std::string_view cmd) {
    return client.call("exec_command", running(cmd))
        .at_pointer("/result/inputRequests")
        .as_object()
        .begin()
        ->value()
        .at_pointer("/params/requestedSchema/properties/decision/enum");
  };
  EXPECT_EQ(choices("sh -c 'echo $(id)'"),
            (json::array{"Always allow in this project", "Allow once", "Allow for this session", "Deny"}));
  EXPECT_EQ(choices("sh -c 'curl example.com'"),
            (json::array{"Allow once", "Allow for this session", "Always allow in this project", "Deny"}));
}

TEST_F(Elicitation, ASessionIsOneClientsAndEndsWithIt) {
  AskedClient client = connect();
  client.initialize();
  EXPECT_TRUE(
      reply_in(client.answer(client.call("exec_command", gated), choosing("Allow for this session"))).ok());
  EXPECT_EQ(reply_in(client.call("exec_command", running("echo $(echo a)"))).str("stdout"), "a\n");
  EXPECT_EQ(requests().at(0).at("scope"), "session");
  EXPECT_EQ(support::Daemon(project).exec("echo $(echo a)").code(), "PERMISSION_REQUIRED");
  ::kill(client.process().pid(), SIGKILL);
  client.process().wait();
  ASSERT_EQ(requests().size(), 1);
  EXPECT_EQ(requests().at(0).at("status"), "pending");
}

TEST_F(Elicitation, ANoCarriesItsNoteToTheAgent) {
  AskedClient client = connect();
  client.initialize();
  json::object no = choosing("Deny");
  no["content"].as_object()["note"] = "Use make ids.";
  const support::Reply denied = reply_in(client.answer(client.call("exec_command", gated), no));
  EXPECT_THAT(denied.text(), HasSubstr("They say: Use make ids."));
  EXPECT_EQ(denied.str("error/details/note"), "Use make ids.");
}

TEST_F(Elicitation, AnAnswerCountsAfterTheCallGaveUp) {
  AskedClient client = connect("1");
  const json::value asked = client.call("exec_command", running("echo $(echo modern)"));
  AskedClient other = connect("1");
  other.initialize();
  const json::value question = other.call("exec_command", gated);
  ASSERT_EQ(reply_in(other.next()).code(), "PERMISSION_PENDING");
  other.send({{"id", question.at("id")}, {"result", choosing("Allow once")}});
  EXPECT_EQ(reply_in(other.call("exec_command", gated)).str("stdout"), "done\n");

  EXPECT_EQ(reply_in(client.call("exec_command", running("echo $(echo modern)"),
                                 repeating(asked, choosing("Allow once"))))
                .str("stdout"),
            "modern\n");
}

TEST_F(Elicitation, OnlyAnExplicitChoiceGrants) {
  AskedClient client = connect();
  client.initialize();
  json::object dismissed = choosing("Allow once");
  dismissed["action"] = "cancel";
  for (const json::object& result :
       {json::object{{"action", "accept"}}, choosing("yes"), dismissed, json::object()}) {
    EXPECT_EQ(reply_in(client.answer(client.call("exec_command", gated), result)).code(),
              "PERMISSION_PENDING");
  }
  client.send(
      {{"id", client.call("exec_command", gated).at("id")}, {"error", json::object{{"code", -32601}}}});
  EXPECT_EQ(reply_in(client.next()).code(), "PERMISSION_PENDING");
  EXPECT_FALSE(ran());
}

TEST_F(Elicitation, AnAnswerInTheTerminalEndsTheWait) {
  AskedClient client = connect();
  client.initialize();
  for (const auto& [verb, code] : {std::pair{"approve", "ok"}, std::pair{"deny", "PERMISSION_DENIED"}}) {
    const json::value question = client.call("exec_command", gated);
    in_terminal(verb);
    EXPECT_EQ(client.next().at_pointer("/params/requestId"), question.at("id"));
    EXPECT_EQ(reply_in(client.next()).code(), code);
  }
}

TEST_F(Elicitation, CancellingTheCallWithdrawsItsQuestion) {
  AskedClient client = connect();
  client.initialize();
  const json::value question = client.call("exec_command", gated);
  client.send(
      {{"method", "notifications/cancelled"}, {"params", json::object{{"requestId", client.last_id}}}});
  EXPECT_EQ(client.next().at_pointer("/params/requestId"), question.at("id"));
  client.send({{"id", question.at("id")}, {"result", choosing("Allow once")}});
  client.process().close_input();
  EXPECT_EQ(client.process().wait(), 0);
  EXPECT_FALSE(ran());
}

TEST_F(Elicitation, AStateFitsOneCallOneTime) {
  AskedClient client = connect();
  const json::value asked = client.call("exec_command", gated);
  ASSERT_EQ(asked.at_pointer("/result/resultType"), "input_required");
  const json::object allowed = repeating(asked, choosing("Allow once"));
  const auto error_of = [](const json::value& message) {
    return std::string(message.at_pointer("/error/message").as_string());
  };

  EXPECT_THAT(error_of(client.call("exec_command", running("echo $(id)"), allowed)),
              HasSubstr("no such requestState"));
  EXPECT_THAT(error_of(connect().call("exec_command", gated, allowed)), HasSubstr("no such requestState"));
  json::object changed = allowed;
  changed["requestState"].as_string().insert(0, "9");
  EXPECT_THAT(error_of(client.call("exec_command", gated, changed)), HasSubstr("no such requestState"));
  changed.erase("requestState");
  EXPECT_EQ(client.call("exec_command", gated, changed).at_pointer("/result/resultType"), "input_required");
  EXPECT_FALSE(ran());

  const json::object reordered{{"yield_time_ms", 45000}, {"cmd", gated.at("cmd")}};
  EXPECT_EQ(reply_in(client.call("exec_command", reordered, allowed)).str("stdout"), "done\n");
  EXPECT_THAT(error_of(client.call("exec_command", gated, allowed)), HasSubstr("used up"));
}

TEST_F(Elicitation, AYesToAStalePromptDoesNotUndoANo) {
  AskedClient client = connect();
  const json::value asked = client.call("exec_command", gated);
  in_terminal("deny");
  EXPECT_EQ(reply_in(client.call("exec_command", gated, repeating(asked, choosing("Allow once")))).code(),
            "PERMISSION_DENIED");
}

TEST_F(Elicitation, AGrantExpiresAndCanBeRevoked) {
  AskedClient client = connect();
  client.initialize();
  support::Daemon other(project);
  json::object request{{"tool_name", "exec_command"}, {"permission", "shell_expansion"},
                       {"reason", "To test"},         {"arguments", json::object()},
                       {"scope", "session"},          {"ttl_seconds", 3600}};
  const json::value question = client.call("request_permissions", request);
  EXPECT_THAT(json::serialize(question), HasSubstr("EVERY call"));
  EXPECT_EQ(reply_in(client.answer(question, choosing("Allow as asked"))).str("status"), "granted");
  EXPECT_EQ(other.exec("echo $(echo a)").str("stdout"), "a\n");
  in_terminal("revoke");
  EXPECT_EQ(other.exec("echo $(echo a)").code(), "PERMISSION_REQUIRED");

  request["permission"] = "inline_script";
  request["ttl_seconds"] = 1;
  const support::Reply pending = other.call("request_permissions", request);
  ASSERT_EQ(project.cordon({"permissions", "approve", pending.str("request_id")}).status, 0);
  EXPECT_TRUE(support::eventually([&] { return other.exec("sh -c true").code() == "PERMISSION_REQUIRED"; }));
}

TEST_F(Elicitation, ThePersonChoosesWhetherAPathIsWritable) {
  support::write_file(project.outside() + "/notes", "");
  AskedClient client = connect();
  client.initialize();
  const json::object call = running("sed -n '1w ../outside/notes' <<< more; cat ../outside/notes");
  client.answer(client.call("exec_command", call), choosing("Allow once"));
  EXPECT_EQ(support::read_file(project.outside() + "/notes"), "");
  json::object writable = choosing("Allow once");
  writable["content"].as_object()["writable"] = true;
  client.answer(client.call("exec_command", call), writable);
  EXPECT_EQ(support::read_file(project.outside() + "/notes"), "more\n");
}

TEST_F(Elicitation, AHiddenEntryOfTheHomeFolderWaitsForTheTerminal) {
  support::write_file(project.home() + "/.npmrc", "registry\n");
  AskedClient client = connect();
  client.initialize();
  const json::object call = running("cat ../home/.npmrc");
  EXPECT_EQ(reply_in(client.call("exec_command", call)).code(), "PERMISSION_PENDING");
  in_terminal("approve");
  EXPECT_EQ(reply_in(client.call("exec_command", call)).str("stdout"), "registry\n");
}

TEST_F(Elicitation, AFileToolAndAPatchAskToo) {
  project.write(".env", "KEY=1\n");
  AskedClient client = connect();
  client.initialize();
  const json::value to_read = client.call("read_file", {{"path", ".env"}});
  EXPECT_THAT(json::serialize(to_read), HasSubstr("this one read_file call"));
  EXPECT_EQ(reply_in(client.answer(to_read, choosing("Allow once"))).str("content"), "KEY=1\n");

  const json::value to_patch = client.call(
      "apply_patch", {{"patch", "*** Begin Patch\n*** Add File: .envrc\n+true\n*** End Patch\n"}});
  EXPECT_THAT(json::serialize(to_patch), HasSubstr("protected_path"));
  EXPECT_TRUE(reply_in(client.answer(to_patch, choosing("Allow once"))).ok());
  EXPECT_EQ(project.read(".envrc"), "true\n");
  EXPECT_THAT(requests(), testing::IsEmpty());
}

TEST_F(Elicitation, ACommandCannotAnswerEvenKnowingTheQuestion) {
  AskedClient client = connect();
  client.initialize();
  const json::value question = client.call("exec_command", gated);
  project.write("answer",
                json::serialize(json::object{
                    {"jsonrpc", "2.0"}, {"id", question.at("id")}, {"result", choosing("Allow once")}}) +
                    "\n");
  const std::string write_answer = fmt::format("cat answer > /proc/{}/fd/0", client.process().pid());
  EXPECT_EQ(reply_in(client.call("exec_command", running("cat answer; " + write_answer))).number("exit_code"),
            1);
  EXPECT_EQ(requests().at(0).at("status"), "pending");

  // The daemon's descriptors are closed to its own user, so the same bytes come from the client.
  client.process().write(project.read("answer"));
  EXPECT_EQ(reply_in(client.next()).str("stdout"), "done\n");
}

TEST_F(Elicitation, IsLeftOutWhenSwitchedOffOrTooLongToShow) {
  EXPECT_EQ(reply_in(connect("0").call("exec_command", gated)).code(), "PERMISSION_REQUIRED");
  const json::object long_call = running("echo $(true) " + std::string(20'000, 'x'));
  EXPECT_EQ(reply_in(connect().call("exec_command", long_call)).code(), "PERMISSION_PENDING");
}

}  // namespace
}  // namespace cordon
