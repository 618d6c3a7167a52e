#include <gmock/gmock.h>

#include "asked_client.h"

namespace cordon {
namespace {

namespace json = boost::json;
using testing::HasSubstr;

json::object choosing(std::string_view decision) {
  return {{"action", "accept"}, {"content", json::object{{"decision", decision}}}};
}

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
  EXPECT_EQ(reply_in(client.answer(question, choosing("Allow"))).str("stdout"), "a\n");
  EXPECT_THAT(requests(), testing::IsEmpty());

  const json::value again = client.call("exec_command", call);
  client.send({{"id", question.at("id")}, {"result", choosing("Allow")}});
  EXPECT_EQ(reply_in(client.answer(again, choosing("Deny"))).code(), "PERMISSION_DENIED");
  EXPECT_EQ(reply_in(client.call("exec_command", call)).code(), "PERMISSION_DENIED");
}

TEST_F(Elicitation, OnlyAnExplicitChoiceGrants) {
  AskedClient client = connect();
  client.initialize();
  json::object dismissed = choosing("Allow");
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
  client.send({{"id", question.at("id")}, {"result", choosing("Allow")}});
  client.process().close_input();
  EXPECT_EQ(client.process().wait(), 0);
  EXPECT_FALSE(ran());
  EXPECT_EQ(requests().at(0).at("status"), "pending");
}

TEST_F(Elicitation, AStateFitsOneCallOneTime) {
  AskedClient client = connect();
  const json::value asked = client.call("exec_command", gated);
  ASSERT_EQ(asked.at_pointer("/result/resultType"), "input_required");
  const json::object allowed = repeating(asked, choosing("Allow"));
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
  EXPECT_EQ(reply_in(client.call("exec_command", gated, repeating(asked, choosing("Allow")))).code(),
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
  EXPECT_EQ(reply_in(client.answer(question, choosing("Allow"))).str("status"), "granted");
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
  const json::object call = running("echo more >> ../outside/notes");
  EXPECT_EQ(reply_in(client.answer(client.call("exec_command", call), choosing("Allow"))).number("exit_code"),
            1);
  client.answer(client.call("exec_command", call), choosing("Allow, and let it write the path"));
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
  EXPECT_EQ(reply_in(client.answer(to_read, choosing("Allow"))).str("content"), "KEY=1\n");

  const json::value to_patch = client.call(
      "apply_patch", {{"patch", "*** Begin Patch\n*** Add File: .envrc\n+true\n*** End Patch\n"}});
  EXPECT_THAT(json::serialize(to_patch), HasSubstr("protected_path"));
  EXPECT_TRUE(reply_in(client.answer(to_patch, choosing("Allow"))).ok());
  EXPECT_EQ(project.read(".envrc"), "true\n");
  EXPECT_THAT(requests(), testing::IsEmpty());
}

TEST_F(Elicitation, ACommandCannotAnswerEvenKnowingTheQuestion) {
  AskedClient client = connect();
  client.initialize();
  const json::value question = client.call("exec_command", gated);
  project.write("answer", json::serialize(json::object{
                              {"jsonrpc", "2.0"}, {"id", question.at("id")}, {"result", choosing("Allow")}}) +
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
