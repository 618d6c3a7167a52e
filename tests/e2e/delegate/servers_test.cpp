// What real servers and models answer, well or badly.

#include "delegate/model/connection.h"
#include "fixture.h"

namespace cordon::scripted {
namespace {

using Servers = Tasks;

Answer raw_calls(std::string_view list, std::string_view finish_reason = "stop") {
  return {fmt::format(R"({{"choices":[{{"finish_reason":"{}","message":{{"tool_calls":[{}]}}}}]}})",
                      finish_reason, list)};
}

TEST_F(Servers, CallsRunInEveryFormThatTheyComeIn) {
  const Reply receipt = perform(
      {raw_calls(
           R"({"function":{"name":"workspace_read","arguments":{"path":"src/a.txt"}}},)"
           R"({"id":"x","function":{"name":"workspace_list","arguments":""},"extra_content":{"a":"signed"}},)"
           R"({"id":"x","function":{"name":"read_file","arguments":"\"{\\\"path\\\":\\\"test.sh\\\",}\""}},)"
           R"({"id":null,"function":{"name":"workspace_read","arguments":"{\"path\": src"}},)"
           R"({"id":"y","function":{"name":"no such","arguments":"{}"}})"),
       message({{"content", boost::json::array(1, boost::json::object{{"type", "text"},
                                                                      {"text", "<think>Hm</think> Done"}})},
                {"tool_calls", nullptr}})});
  EXPECT_EQ(ending(receipt), "completed");
  EXPECT_EQ(receipt.str("summary"), "Done");
  EXPECT_TRUE(receipt.flag("tokens/estimated"));
  EXPECT_GT(receipt.number("tokens/prompt"), 1000);
  const Request next = endpoint.requests().at(1);
  size_t back = 5;
  for (const char* part :
       {"old\n", "src/a.txt", "checking", "not a valid JSON object", "There is no tool \"no such\""})
    EXPECT_THAT(next.last(--back), HasSubstr(part));
  EXPECT_THAT(next.body, HasSubstr("signed"));
}

TEST_F(Servers, WhatWasCutOffIsNeitherRunNorTakenForAnAnswer) {
  const Reply receipt =
      perform({raw_calls(R"({"function":{"name":"workspace_command","arguments":{"cmd":"touch whole"}}},)"
                         R"({"function":{"name":"workspace_command","arguments":{"cmd":"touch ha"}}})",
                         "length"),
               message({{"content", "First I will"}}, "length"), says("Done")});
  EXPECT_EQ(ending(receipt), "completed");
  EXPECT_EQ(project.sh("git status --short"), "?? whole\n");
  for (const size_t request : {1, 2}) EXPECT_THAT(told(request), HasSubstr("hit the limit on output"));
  for (const Answer& useless :
       {message({{"content", nullptr}}), says(R"(<tool_call>{"name": "workspace_list"})")})
    EXPECT_EQ(ending(perform({useless})), "failed model_unusable");
  perform({Answer{R"({"error":{"message":"error parsing tool call: raw='{context length'"}})", 500},
           says("Done")});
  EXPECT_THAT(endpoint.requests().back().last(), HasSubstr("was not valid JSON"));
  EXPECT_EQ(ending(perform({message({{"content", ""}}, "content_filter")})), "failed model_refused");
}

TEST_F(Servers, WhatMayPassIsTriedAgain) {
  flags.insert(flags.end(), {"--model-timeout", "2"});
  const Answer look = calls("workspace_list", {});
  std::chrono::steady_clock::time_point refused;
  const Step refuse([&](const Request& /*request*/) {
    refused = std::chrono::steady_clock::now();
    return Answer{R"({"error":{"message":"Slow down"}})", 429, "Retry-After: 1\r\n"};
  });
  const Step after_the_wait([&](const Request& /*request*/) {
    EXPECT_GE(std::chrono::steady_clock::now() - refused, std::chrono::seconds(1));
    return says("Done");
  });
  const Reply receipt =
      perform({Answer{R"({"error":{"message":"Loading model"}})", 503}, Answer{"<html>", 502}, look,
               Answer{R"({"choices":[)"}, look, Answer{R"({"error":{"code":502,"message":"Upstream"}})"},
               look, stall(), Answer{.status = 0}, look, refuse, after_the_wait});
  EXPECT_EQ(ending(receipt), "completed") << receipt;
  EXPECT_EQ(receipt.number("steps"), 5);
}

TEST_F(Servers, WhatCannotPassEndsTheTaskAtOnceWithItsCause) {
  const std::vector<std::pair<Answer, std::string>> cases{
      {{R"({"error":"model 'x' not found"})", 404}, "404: model 'x' not found"},
      {{R"({"object":"error","message":"needs --enable-auto-tool-choice"})", 400},
       "--enable-auto-tool-choice"},
      {{R"({"error":{"message":"No credit","code":"insufficient_quota"}})", 429}, "No credit"},
      {{"", 429, "Retry-After: 3600\r\n"}, "retry after 3600 s"},
      {{"", 503, "Retry-After: Fri, 01 Jan 2100 00:00:00 GMT\r\n"}, "retry after"},
      {{"", 307, "Location: " + endpoint.url() + "/elsewhere\r\n"}, "307"},
      {{std::string(9 << 20, ' ')}, "over 8 MiB"}};
  for (const auto& [answer, cause] : cases) {
    const Reply receipt = perform({answer});
    EXPECT_EQ(ending(receipt), "failed endpoint_error");
    EXPECT_THAT(receipt.str("stop_detail"), HasSubstr(cause));
  }
  EXPECT_EQ(endpoint.requests().size(), cases.size());
}

TEST_F(Servers, OldOutputIsTrimmedToFitTheContext) {
  project.write("large", std::string(9000, 'x') + "\n");
  for (
      const std::string_view overflow :
      {R"({"error":{"message":"the request exceeds the available context size","n_prompt_tokens":9,"n_ctx":8}})",
       R"({"message":"This model's maximum context length is 8000 tokens. However, you requested 9000"})",
       R"({"error":{"message":"Too long","code":"context_length_exceeded"}})"}) {
    int overflows = 0;
    int reads = 0;
    const Step read_on([&](const Request& request) {
      if (request.body.size() > 30'000) return Answer{std::string(overflow), ++overflows == 1 ? 500 : 400};
      EXPECT_TRUE(reads == 0 || request.last().contains(std::string(4000, 'x')));
      return ++reads == 12 ? says("Done") : calls("workspace_read", {{"path", "large"}});
    });
    EXPECT_EQ(ending(perform({read_on})), "completed");
    EXPECT_EQ(overflows, 1);
    EXPECT_THAT(endpoint.requests().back().body, HasSubstr("This old output was removed"));
  }
  EXPECT_EQ(ending(perform({Answer{"", 413}})), "failed context_overflow");

  daemon.reset();
  flags.insert(flags.end(), {"--model-context", "4000"});
  const Step read_within([](const Request& request) {
    EXPECT_LE(request.body.size(), 12'000U);
    return calls("workspace_read", {{"path", "large"}});
  });
  EXPECT_EQ(ending(perform({read_within})), "failed max_steps");
}

TEST_F(Servers, TheLatestReplyIsTrimmedTooWhateverFormTheOverflowTakes) {
  const std::string large(40'000, 'x');
  const Answer wordy =
      message({{"content", large},
               {"reasoning_content", large},
               {"tool_calls",
                boost::json::array(1, call("workspace_patch",
                                           {{"patch", envelope("*** Add File: b\n+" + large + "\n")}}))}});
  // The second is Ollama's, which drops what does not fit and answers the rest.
  for (const Answer& overflow :
       {Answer{R"({"error":{"message":"Request too large for m (TPM): Limit 8000, Requested 40000."}})", 429},
        Answer{R"({"choices":[{"message":{"content":"Hello"}}],"usage":{"prompt_tokens":8192}})"}}) {
    const Step answer_if_small(
        [&](const Request& request) { return request.body.size() > 30'000 ? overflow : says("Done"); });
    const size_t before = endpoint.requests().size();
    EXPECT_EQ(perform({wordy, answer_if_small}).str("summary"), "Done");
    EXPECT_EQ(endpoint.requests().size() - before, 3U);
  }
}

TEST_F(Servers, TheKeyGetsIntoNoResultLogCommandOrRow) {
  const std::string key(api_key);
  const std::string log = project.outside() + "/audit.jsonl";
  flags.insert(flags.end(), {"--log-level", "debug", "--audit-log", log, "--shell-env-inherit", "all"});
  project.write("notes", key + "\nold\n");
  boost::json::object patch{{"patch", envelope("*** Update File: notes\n-old\n+new\n")}};
  patch["expected_sha256"].emplace_object()["notes"] = sha256_hex(key + "\nold\n");
  std::string seen;
  std::string id;
  for (const Answer& echo :
       {Answer{R"({"error":{"message":"Bad key )" + key + R"("}})", 401},
        Answer{R"({"detail":[{"key":"sk-test-Zq7\/Lm2\u002bXv9Rt4Wb6Ny1"}]})", 403},
        Answer{std::string(210, '.') + key, 400}, Answer{"Key " + key.substr(0, 20) + "...", 401},
        Answer{to_base64("Bearer " + key), 401}, says("Your key is " + key)}) {
    const Reply receipt = perform({Answer{key, 500}, runs("env"), runs("echo " + key + " > leak"), echo});
    EXPECT_THAT(endpoint.requests().back().last(), HasSubstr("The arguments hold the API key"));
    EXPECT_THAT(receipt.text(), HasSubstr("[API key]"));
    seen += testing::PrintToString(receipt);
    id = receipt.str("task_id");
  }
  endpoint.script("Fix it", {calls("workspace_read", {{"path", "notes"}}), calls("workspace_patch", patch),
                             says("Done")});
  seen += testing::PrintToString(tool("continue_task", {{"task_id", id}, {"instruction", key}}));
  EXPECT_EQ(wait(id).number("changed_file_count"), 1);
  seen += testing::PrintToString(tool("get_diff", {{"task_id", id}}));
  EXPECT_THAT(seen, HasSubstr("key was taken out of the diff"));
  EXPECT_FALSE(support::exists(project.path("leak")));
  seen += testing::PrintToString(
      tool("delegate_task", {{"instruction", "x"}, {"verify_command", "echo " + key}}));
  for (const Request& request : endpoint.requests()) seen += request.body;
  EXPECT_THAT(served().process().errors(), HasSubstr("asking the model again"));
  seen += served().process().errors() + support::read_file(log) +
          project.sh("cat ~/.local/state/cordon/*/tasks.db*");
  for (const std::string& piece :
       {key.substr(8, 8), key.substr(key.size() - 8), to_base64("Bearer " + key).substr(16, 12)})
    EXPECT_FALSE(seen.contains(piece)) << piece;
}

TEST_F(Servers, APlaceholderForAKeyIsTextLikeAnyOther) {
  project.environment["CORDON_MODEL_API_KEY"] = "sk-no-key-required";
  const Reply receipt =
      perform({calls("workspace_patch", replacing("src/a.txt", "old", "sk-no-key-required")),
               says("It drops </think> and [TOOL_CALLS] now.")});
  EXPECT_EQ(project.read("src/a.txt"), "sk-no-key-required\n");
  EXPECT_EQ(receipt.str("summary"), "It drops </think> and [TOOL_CALLS] now.");
}

TEST_F(Servers, WithNoneSetUpTheErrorNamesTheSettings) {
  for (const char* name : {"CORDON_MODEL_API_BASE", "CORDON_MODEL", "CORDON_MODEL_API_KEY"})
    project.environment.erase(name);
  const Reply refused = tool("delegate_task", {{"instruction", "Fix it"}});
  EXPECT_EQ(refused.code(), "MODEL_NOT_CONFIGURED");
  for (const char* name : {"CORDON_MODEL_API_BASE", "CORDON_MODEL ", "CORDON_MODEL_API_KEY"})
    EXPECT_THAT(refused.text(), HasSubstr(name));

  daemon.reset();
  project.environment["AGENTBRIDGE_API_BASE"] = endpoint.url();
  project.environment["AGENTBRIDGE_MODEL"] = "other";
  project.environment["CREDENTIALS_DIRECTORY"] = project.outside();
  support::write_file(project.outside() + "/model-api-key",
                      "\xEF\xBB\xBF"
                      "from-systemd\r\n");
  EXPECT_EQ(ending(perform({says("Done")})), "completed");
  EXPECT_THAT(endpoint.requests().at(0).head, HasSubstr("Bearer from-systemd\r\n"));
  EXPECT_THAT(endpoint.requests().at(0).body, HasSubstr(R"("model":"other")"));
}

TEST_F(Servers, ASettingThatWouldSpreadTheKeyIsRefused) {
  const auto refusal = [&](Strings more) {
    more.emplace_back("--stdio");
    const support::Finished ran = project.cordon(more);
    EXPECT_EQ(ran.status, 2);
    EXPECT_THAT(ran.errors, Not(HasSubstr("hunter2")));
    return ran.errors;
  };
  support::write_file(project.outside() + "/config.toml", "model_api_key = 'hunter2'\n");
  EXPECT_THAT(refusal({"--config", project.outside() + "/config.toml"}), HasSubstr("systemd credential"));
  EXPECT_THAT(refusal({"--model-api-base", "https://me:hunter2@example.com/v1"}),
              HasSubstr("no user or password"));
  EXPECT_THAT(refusal({"--model-api-base", "localhost:8080"}), HasSubstr("http or https URL"));
  EXPECT_THAT(refusal({"--env", "AGENTBRIDGE_API_KEY"}), HasSubstr("never reaches a command"));
  project.environment["CORDON_MODEL_API_KEY"] = "hunter2\r\nX-Other: 1";
  EXPECT_THAT(refusal({}), HasSubstr("CORDON_MODEL_API_KEY must be printable"));
}

TEST(CompletionsUrl, FollowsFromEveryUsualFormOfTheBase) {
  for (const char* base :
       {"http://h:1", "http://h:1/", "http://h:1/v1", "http://h:1/v1/", "http://h:1/v1/chat/completions"})
    EXPECT_EQ(model::completions_url(base), "http://h:1/v1/chat/completions");
  EXPECT_EQ(model::completions_url("https://h/a/b?v=1/"), "https://h/a/b/chat/completions?v=1/");
}

}  // namespace
}  // namespace cordon::scripted
