#include <csignal>

#include "fixture.h"
#include "support/asked_client.h"

namespace cordon {
namespace {

namespace json = boost::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST_F(Audit, ACallHasAStartAndAnEndThatHoldNothingOfIt) {
  project.write("canary-name", "canary-content");
  support::Daemon daemon(project, logging);
  ASSERT_TRUE(daemon.call("read_file", {{"path", "canary-name"}}).ok());

  const auto records = records_in(log);
  ASSERT_EQ(records.size(), 2);
  for (int index = 0; const json::object& record : records) {
    EXPECT_EQ(record.at("audit"), 1);
    EXPECT_EQ(record.at("event"), index == 0 ? "start" : "end");
    EXPECT_EQ(record.at("sequence"), ++index);
    EXPECT_EQ(record.at("call"), 1);
    EXPECT_EQ(record.at("stream"), records[0].at("stream"));
    EXPECT_EQ(record.at("tool"), "read_file");
    EXPECT_EQ(record.at("source"), "client");
    EXPECT_THAT(record.at("time").as_string().c_str(),
                testing::MatchesRegex("[-0-9]{10}T[:0-9]{8}\\.[0-9]{3}Z"));
  }
  EXPECT_FALSE(daemon.call("read_file", {{"path", "canary-missing"}}).ok());
  EXPECT_THAT(support::read_file(log), testing::AllOf(Not(HasSubstr("canary")), Not(HasSubstr("/"))));
  EXPECT_EQ(project.sh("stat -c %a " + log), "600\n");
}

TEST_F(Audit, AnotherProgramCanRecomputeTheDigests) {
  REQUIRE_OR_SKIP(support::on_path("python3"), "python3 is not installed");
  const auto digest = [&](const json::object& object) {
    const char* script =
        "import hashlib, json, sys\n"
        "text = json.dumps(json.load(sys.stdin), sort_keys=True, separators=(',', ':'), ensure_ascii=False)\n"
        "print(hashlib.sha256(text.encode()).hexdigest(), end='')";
    return json::value(
        support::run({"python3", "-c", script}, project.environment, "/", json::serialize(object)).output);
  };
  project.write("file", "é \"quoted\" \\ / \t \x1b \x7f 😀\r\n");
  const json::value odd =
      json::parse(R"({"é": [{"b": 0.5, "a": null}, [], {}, -3], "Z": true, "path": "x"})");
  support::Daemon daemon(project, logging);
  for (const json::object& arguments : {json::object{{"path", "file"}, {"max_lines", 5}}, odd.as_object()}) {
    const support::Reply reply = daemon.call("read_file", arguments);
    const auto records = records_in(log);
    EXPECT_EQ(records.at(records.size() - 2).at("arguments_sha256"), digest(arguments));
    EXPECT_EQ(records.back().at("result_sha256"), digest(reply.result()));
  }
  project.write("odd \"\xff\n", "");
  const support::Reply listing = daemon.call("list_dir");
  EXPECT_EQ(records_in(log).back().at("result_sha256"), digest(listing.result()));
}

TEST_F(Audit, NamesTheCallerButNotItsToken) {
  REQUIRE_OR_SKIP(support::on_path("curl"), "curl is not installed");
  const json::value made = json::parse(project.cordon({"token", "create", "laptop", "--json"}).output);
  const std::string token(made.at("secret").as_string());
  const support::Child daemon({support::cordon_program(), "--port", "0", "--audit-log", log},
                              project.environment, project.workspace);
  ASSERT_TRUE(support::eventually([&] { return daemon.errors().contains("/mcp"); }));
  const std::string said = daemon.errors();
  const size_t url = said.find("http://");
  project.sh(fmt::format("curl -sf -H 'Authorization: Bearer {}' --json '{}' {}", token,
                         R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list_dir"}})",
                         said.substr(url, said.find("/mcp", url) + 4 - url)));
  support::Daemon(project, logging).call("list_dir");

  std::vector<json::value> callers;
  for (const json::object& record : records_in(log)) callers.push_back(record.at("caller"));
  EXPECT_EQ(json::serialize(json::array(callers.begin(), callers.end())),
            R"(["token:laptop","token:laptop",null,null])");
  EXPECT_THAT(support::read_file(log), Not(HasSubstr(token)));
}

TEST_F(Audit, TellsRefusalsFromErrors) {
  support::Daemon daemon(project, logging);
  daemon.exec("exit 3");
  daemon.call("read_file", {{"path", "missing"}});
  daemon.call("read_file");
  daemon.call("read_file", {{"path", "../outside"}});
  daemon.exec("echo $(true)");
  EXPECT_THAT(
      endings(),
      ElementsAre("exec_command ok", "read_file error NOT_FOUND", "read_file error INVALID_ARGUMENT",
                  "read_file refused PATH_OUTSIDE_WORKSPACE", "exec_command refused PERMISSION_REQUIRED"));
}

TEST_F(Audit, TheStartIsThereWhileACallRunsAndACancelledOneEnds) {
  support::Daemon daemon(project, logging);
  const json::object arguments{{"cmd", "touch started; sleep 100"}, {"yield_time_ms", 45000}};
  const int64_t id = daemon.send("tools/call", {{"name", "exec_command"}, {"arguments", arguments}});
  ASSERT_TRUE(support::eventually([&] { return support::exists(project.path("started")); }));
  EXPECT_EQ(records_in(log).size(), 1);
  daemon.process().write(
      fmt::format(R"({{"jsonrpc":"2.0","method":"notifications/cancelled","params":{{"requestId":{}}}}})"
                  "\n",
                  id));
  ASSERT_TRUE(support::eventually([&] { return !endings().empty(); }));
  EXPECT_THAT(endings(), ElementsAre("exec_command cancelled"));
}

TEST_F(Audit, ACallThatIsOpenAtShutdownEnds) {
  support::Daemon daemon(project, logging);
  const json::object arguments{{"cmd", "touch started; sleep 100"}, {"yield_time_ms", 45000}};
  daemon.send("tools/call", {{"name", "exec_command"}, {"arguments", arguments}});
  ASSERT_TRUE(support::eventually([&] { return support::exists(project.path("started")); }));
  ::kill(daemon.process().pid(), SIGTERM);
  daemon.process().wait();
  EXPECT_THAT(endings(), ElementsAre("exec_command cancelled"));
}

TEST_F(Audit, AskingEndsACallAndTheAnswerResumesItInBothEras) {
  const json::object no{{"action", "decline"}};
  logging.insert(logging.end(), {"--workspace", project.workspace});
  for (const bool modern : {false, true}) {
    // A command that was declined is not asked about again.
    const json::object arguments{{"cmd", modern ? "echo $(true)" : "echo $(false)"}};
    AskedClient client(project, logging, "/", "elicitation");
    if (!modern) client.initialize();
    const json::value question = client.call("exec_command", arguments);
    EXPECT_THAT(endings(), ElementsAre("exec_command asked"));
    modern ? client.call("exec_command", arguments, repeating(question, no)) : client.answer(question, no);

    EXPECT_THAT(endings(), ElementsAre("exec_command asked", "exec_command refused PERMISSION_DENIED"));
    const auto records = records_in(log);
    EXPECT_EQ(records.at(0).at("resumed"), false);
    EXPECT_EQ(records.at(2).at("resumed"), true);
    EXPECT_EQ(records.at(2).at("arguments_sha256"), records.at(0).at("arguments_sha256"));
    project.sh("rm " + log);
  }
}

TEST_F(Audit, ADaemonThatAsksForRootsRecordsWithAndWithoutAWorkspace) {
  AskedClient client(project, logging, "/", "roots");
  client.initialize();
  for (const std::string& root : {project.home(), project.workspace}) {
    json::array roots;
    roots.push_back(json::object{{"uri", "file://" + root}});
    client.answer(client.call("list_dir", {}), {{"roots", roots}});
  }
  EXPECT_THAT(endings(), ElementsAre("list_dir error INVALID_ARGUMENT", "list_dir ok"));
}

TEST_F(Audit, ARootThatHoldsTheLogIsNotServed) {
  AskedClient client(project, logging, "/", "roots");
  client.initialize();
  json::array roots;
  roots.push_back(json::object{{"uri", "file://" + project.outside()}});
  EXPECT_THAT(reply_in(client.answer(client.call("list_dir", {}), {{"roots", roots}})).text(),
              HasSubstr("cannot be the audit log"));
  EXPECT_FALSE(support::exists(log));
}

TEST_F(Audit, APatchFromACommandIsACallOfItsOwn) {
  const std::string patch = "*** Begin Patch\n*** Add File: new\n+text\n*** End Patch\n";
  project.write("patch", patch);
  support::Daemon daemon(project, logging);
  daemon.exec("apply_patch <patch; apply_patch <patch");
  daemon.call("apply_patch", {{"patch", patch}});

  const auto records = records_in(log);
  ASSERT_EQ(records.size(), 8);
  EXPECT_EQ(records[1].at("source"), "command");
  EXPECT_EQ(records[2].at("outcome"), "ok");
  EXPECT_EQ(records[4].at("outcome"), "error");
  EXPECT_EQ(records[4].at("error_code"), records[7].at("error_code"));
  EXPECT_EQ(records[1].at("arguments_sha256"), records[6].at("arguments_sha256"));
}

}  // namespace
}  // namespace cordon
