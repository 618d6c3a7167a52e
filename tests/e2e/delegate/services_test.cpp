// What particular services send and demand, after their manuals and their users' bug reports.

#include <boost/json/parse.hpp>

#include "fixture.h"

namespace cordon::scripted {
namespace {

class Services : public Tasks {
 protected:
  static Answer error(int status, std::string_view text) {
    return {boost::json::serialize(boost::json::object{{"error", boost::json::object{{"message", text}}}}),
            status};
  }

  /// The answer, with the JSON in `value` at `pointer`.
  static Answer with(Answer answer, std::string_view pointer, std::string_view value) {
    boost::json::value top = boost::json::parse(answer.body);
    const size_t slash = pointer.rfind('/');
    top.at_pointer(pointer.substr(0, slash)).as_object()[pointer.substr(slash + 1)] =
        boost::json::parse(value);
    answer.body = boost::json::serialize(top);
    return answer;
  }
  static Answer ended(Answer answer, std::string_view reason) {
    return with(std::move(answer), "/choices/0/finish_reason", fmt::format("\"{}\"", reason));
  }
  static Answer looks() { return calls("workspace_list", {}); }

  /// How many requests a task takes to complete with the summary "Done".
  size_t requests_to_finish(const std::vector<Step>& steps) {
    const size_t before = endpoint.requests().size();
    const Reply receipt = perform(steps);
    EXPECT_EQ(ending(receipt), "completed") << receipt;
    EXPECT_EQ(receipt.str("summary"), "Done");
    return endpoint.requests().size() - before;
  }

  /// Reads a file of 9 KB eight times. `judge` may change each answer.
  Step reads_on(const std::function<Answer(const Request&, Answer)>& judge) {
    project.write("large", std::string(9000, 'x') + "\n");
    return Step([judge, reads = std::make_shared<int>(0)](const Request& request) {
      return judge(request, ++*reads > 8 ? says("Done") : calls("workspace_read", {{"path", "large"}}));
    });
  }
};

TEST_F(Services, AReplyWithoutTheReasonThatOthersHadIsAskedForAgain) {
  EXPECT_EQ(perform({looks(), Answer{R"({"choices":[{"message":{"content":"half a"}}]})"}, says("Done")})
                .str("summary"),
            "Done");
}

TEST_F(Services, AReplyThatWasBrokenOffIsAskedForAgainAndStillCounted) {
  const Answer half = says("The context window of the");
  const Reply receipt = perform(
      {ended(adds("half"), "error"), looks(), ended(half, "aborted"), looks(),
       ended(half, "insufficient_system_resource"), looks(), with(half, "/choices/0/finish_reason", "null"),
       looks(), with(half, "/choices/0/error", R"({"code":502,"message":"Provider disconnected"})"),
       says("Done")});
  EXPECT_EQ(receipt.str("summary"), "Done");
  EXPECT_EQ(receipt.number("steps"), 5);
  EXPECT_EQ(receipt.number("tokens/prompt"), 1000);
  EXPECT_FALSE(support::exists(project.path("half")));
  EXPECT_THAT(endpoint.requests().back().body, Not(HasSubstr("The context window")));
  EXPECT_THAT(served().process().errors(), HasSubstr("finish_reason \"aborted\""));
  EXPECT_THAT(served().process().errors(), HasSubstr("Provider disconnected"));
}

TEST_F(Services, EveryWordForAGoodEndingIsTaken) {
  for (const char* reason : {"STOP", "eos", "end_turn", ""})
    EXPECT_EQ(requests_to_finish({ended(says("Done"), reason)}), 1U) << reason;
  EXPECT_EQ(requests_to_finish({looks(), ended(looks(), ""), says("Done")}), 3U);
}

TEST_F(Services, AFiltersRefusalEndsTheTaskAndRunsNothing) {
  for (const Answer& refusal :
       {ended(adds("half"), "content_filter: PROHIBITED_CONTENT"),
        Answer{R"({"choices":[{"finish_reason":"content_filter: PROHIBITED_CONTENT"}]})"}}) {
    const Reply receipt = perform({refusal});
    EXPECT_EQ(ending(receipt), "failed model_refused");
    EXPECT_THAT(receipt.str("stop_detail"), HasSubstr("PROHIBITED_CONTENT"));
  }
  EXPECT_EQ(endpoint.requests().size(), 2U);
  EXPECT_FALSE(support::exists(project.path("half")));
}

TEST_F(Services, ReasoningGoesBackAsItCameEvenAfterARestart) {
  const std::vector<std::pair<std::string, std::string>> fields{
      {"content", R"("<think>Where is it?</think>")"},
      {"reasoning_content", R"("")"},
      {"reasoning", R"("Look first")"},
      {"reasoning_details", R"([{"type":"reasoning.encrypted","data":"abc","index":0}])"},
      {"extra_content", R"({"google":{"thought_signature":"def"}})"}};
  Answer thinks = looks();
  for (const auto& [name, value] : fields) thinks = with(thinks, "/choices/0/message/" + name, value);
  const std::string id = start({thinks, error(400, "Stop")});
  wait(id);
  daemon.reset();
  EXPECT_EQ(ending(go_on(id, {says("Done")})), "completed");
  for (const size_t request : {1, 2}) {
    for (const auto& [name, value] : fields)
      EXPECT_EQ(endpoint.requests().at(request).messages.at(2).at(name), boost::json::parse(value));
  }
  EXPECT_EQ(endpoint.requests().back().messages.at(4).at("reasoning_content"), "") << "Cordon's own message";
}

TEST_F(Services, AnEndpointThatRefusesOrMissesReasoningGetsWhatItAsksFor) {
  Answer unsupported = error(400, "'messages.2' : property 'reasoning' is unsupported");
  const Answer thinks = with(looks(), "/choices/0/message/reasoning", R"("Hm")");
  const Step groq([&](const Request& request) {
    if (request.body.contains(R"("reasoning")")) return unsupported;
    return request.messages.size() < 6 ? thinks : says("Done");
  });
  EXPECT_EQ(requests_to_finish({groq}), 4U);
  const Step deepseek([](const Request& request) {
    if (request.messages.at(2).as_object().contains("reasoning_content")) return says("Done");
    return error(400, "The `reasoning_content` in the thinking mode must be passed back to the API.");
  });
  EXPECT_EQ(requests_to_finish({looks(), deepseek}), 3U);
  EXPECT_EQ(ending(perform({thinks, unsupported})), "failed endpoint_error");
}

// The endpoint itself fails a test that sends it an empty message.
TEST_F(Services, AnEmptyReplyOrAMalformedCallGetsAnotherTry) {
  EXPECT_EQ(requests_to_finish({says(""), says("Done")}), 2U);
  for (const Answer& malformed :
       {Answer{R"({"error":{"message":"Failed to call a function.","code":"tool_use_failed",)"
               R"("failed_generation":"<function=workspace_search>{context length"}})",
               400},
        ended(says("?"), "function_call_filter: MALFORMED_FUNCTION_CALL")}) {
    EXPECT_EQ(requests_to_finish({malformed, says("Done")}), 2U);
    EXPECT_THAT(endpoint.requests().back().last(), HasSubstr("was not valid JSON"));
    EXPECT_EQ(ending(perform({malformed})), "failed model_unusable");
  }
}

TEST_F(Services, AnErrorNamesTheExtraFieldThatPreventsIt) {
  const Step openai([](const Request& request) {
    if (request.body.contains(R"("reasoning_effort":"none")")) return says("Done");
    return error(
        400,
        "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. To use "
        "function tools, use /v1/responses or set reasoning_effort to 'none'.");
  });
  EXPECT_THAT(perform({openai}).str("stop_detail"),
              HasSubstr(R"(--model-extra '{"reasoning_effort":"none"}')"));
  daemon.reset();
  flags.insert(flags.end(), {"--model-extra", R"({"reasoning_effort":"none"})"});
  EXPECT_EQ(requests_to_finish({openai}), 1U);
  EXPECT_THAT(project.cordon({"--stdio", "--model-extra", "a=b"}).errors, HasSubstr("must be a JSON object"));
  EXPECT_THAT(project.cordon({"--stdio", "--model-extra", R"({"stream":true})"}).errors,
              HasSubstr("cannot hold \"stream\""));
}

TEST_F(Services, AWaitInTheBodyIsHonouredAndThinkingCountsAgainstTheBudget) {
  for (const Answer& limited :
       {Answer{R"([{"error":{"code":429,"message":"Quota","details":[{"retryDelay":"599.2s"}]}}])", 429},
        error(429, "Rate limit reached. Please try again in 599.25s.")})
    EXPECT_THAT(perform({limited}).str("stop_detail"), HasSubstr("(retry after 600 s)"));
  EXPECT_EQ(endpoint.requests().size(), 2U);
  const Reply receipt = perform({with(looks(), "/usage/total_tokens", "6100")}, {{"max_tokens", 5000}});
  EXPECT_EQ(ending(receipt), "failed max_tokens");
  EXPECT_EQ(receipt.number("tokens/completion"), 6000);
}

TEST_F(Services, AGatewaysErrorShowsTheProvidersCauseWithoutTheKey) {
  const auto relayed = [](const std::string& raw) {
    return with(error(400, "Provider returned error"), "/error/metadata",
                boost::json::serialize(boost::json::object{{"provider_name", "Vertex"}, {"raw", raw}}));
  };
  EXPECT_THAT(perform({relayed(error(400, "No such region").body)}).str("stop_detail"),
              testing::EndsWith("Provider returned error (Vertex): No such region"));
  EXPECT_THAT(perform({relayed(fmt::format("Bad key {}", api_key))}).str("stop_detail"),
              testing::EndsWith("Bad key [API key]"));
}

TEST_F(Services, EachWordingOfAnOverflowLeadsToAShorterRequest) {
  const Answer wordy =
      with(looks(), "/choices/0/message/reasoning", fmt::format("\"{}\"", std::string(40'000, 'x')));
  // Where the message has the counts, one more request is enough.
  const std::vector<std::pair<std::string, size_t>> cases{
      {"The input token count (16000) exceeds the maximum number of tokens allowed (4000).", 3},
      {"This model's maximum prompt length is 4000 but the request contains 16000 tokens.", 3},
      {"prompt is too long: 16000 tokens > 4000 maximum", 3},
      {"Invalid request: Your request exceeded model token limit: 4000 (requested: 16000)", 3},
      {"<400> InternalError.Algo.InvalidParameter: Range of input length should be [1, 4000]", 4},
      {"Please reduce the length of the messages or completion.", 4},
      {"Input is too long for requested model.", 4}};
  for (const auto& each : cases) {
    const Step if_small([&](const Request& request) {
      return request.body.size() > 18'000 ? error(400, each.first) : says("Done");
    });
    EXPECT_EQ(requests_to_finish({wordy, if_small}), each.second) << each.first;
  }
}

TEST_F(Services, NoAnswerToARequestThatOllamaCutIsTaken) {
  // With a context of 8,192 tokens, it keeps half of the prompt and a little, or the latest messages that
  // fit.
  for (const bool drops_messages : {false, true}) {
    int cuts = 0;
    requests_to_finish({reads_on([&](const Request& request, Answer answer) {
      size_t tokens = request.body.size() / 4;
      if (tokens > 8192) {
        ++cuts;
        answer = says("Hello! How can I help?");
        tokens = drops_messages ? tokens - 2300 : 4098;
      }
      answer = with(answer, "/usage/prompt_tokens", std::to_string(tokens));
      return drops_messages ? with(answer, "/system_fingerprint", R"("fp_ollama")") : answer;
    })});
    EXPECT_EQ(cuts, 1);
  }
}

TEST_F(Services, OnlyAnEndpointOnAnotherMachineIsAskedThroughTheProxy) {
  Endpoint proxy;
  proxy.script("Fix it", {says("From the proxy")});
  project.environment["HTTP_PROXY"] = project.environment["all_proxy"] = replaced(proxy.url(), "/v1", "");
  EXPECT_EQ(requests_to_finish({says("Done")}), 1U);
  EXPECT_EQ(proxy.requests().size(), 0U);

  // Only the proxy is told the name, so nothing looks it up.
  daemon.reset();
  project.environment.erase("all_proxy");
  project.environment["CORDON_MODEL_API_BASE"] = "http://127.model.invalid/v1";
  EXPECT_EQ(perform({says("Done")}).str("summary"), "From the proxy");
  EXPECT_THAT(proxy.requests().at(0).head, testing::StartsWith("POST http://127.model.invalid/v1/"));
}

}  // namespace
}  // namespace cordon::scripted
