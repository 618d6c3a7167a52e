#include "server/oauth/clients.h"

#include "base/crypto.h"
#include "fixture.h"

namespace cordon::oauth {
namespace {

TEST_F(OAuth, MetadataIsAtTheRootAndAfterThePath) {
  const std::string resource = "/.well-known/oauth-protected-resource";
  EXPECT_EQ(server->challenge(approach), "resource_metadata=\"https://cordon.example" + resource + "/mcp\"");
  EXPECT_EQ(send("GET", resource)["resource"], "https://cordon.example");
  EXPECT_EQ(send("GET", resource + "/mcp")["resource"], "https://cordon.example/mcp");
  EXPECT_EQ(send("GET", resource)["authorization_servers"], R"(["https://cordon.example"])");
  EXPECT_EQ(send("GET", resource + "/other").code(), 404);
  EXPECT_EQ(send("GET", resource + "/mcp/ops")["resource"], "https://cordon.example/mcp/ops");
  EXPECT_EQ(send("GET", resource + "/mcp/ops/more").code(), 404);
  EXPECT_EQ(server->challenge({.base_url = approach.base_url, .endpoint = "/mcp/ops"}),
            "resource_metadata=\"https://cordon.example" + resource + "/mcp/ops\"");
  const std::string issuer = "/.well-known/oauth-authorization-server";
  const Answer metadata = send("GET", issuer);
  EXPECT_EQ(metadata["issuer"], "https://cordon.example");
  EXPECT_EQ(metadata["code_challenge_methods_supported"], R"(["S256"])");
  EXPECT_EQ(metadata["authorization_response_iss_parameter_supported"], "true");
  EXPECT_EQ(send("GET", issuer + "/mcp").code(), 404) << "that would be another issuer";
  EXPECT_FALSE(server->serves("/mcp"));
  EXPECT_FALSE(server->serves("/oauth/token/x"));

  approach.base_url = "https://cordon.example/app";
  EXPECT_EQ(send("GET", resource + "/app/mcp")["resource"], "https://cordon.example/app/mcp");
  EXPECT_EQ(send("GET", issuer + "/app")["token_endpoint"], "https://cordon.example/app/oauth/token");
  EXPECT_EQ(send("GET", issuer + "/app/mcp").code(), 404);
}

TEST_F(OAuth, BrowsersMayCallAllButTheConsentPage) {
  for (const char* path :
       {"/.well-known/oauth-protected-resource/mcp", "/.well-known/oauth-authorization-server",
        "/oauth/register", "/oauth/token", "/oauth/revoke"}) {
    const Answer preflight = send("OPTIONS", path);
    EXPECT_EQ(preflight.code(), 204) << path;
    EXPECT_EQ(preflight.header("Access-Control-Allow-Origin"), "*");
    EXPECT_THAT(preflight.header("Access-Control-Allow-Headers"), HasSubstr("Authorization"));
    EXPECT_EQ(send("POST", path).header("Access-Control-Allow-Origin"), "*") << "errors can be read too";
  }
  EXPECT_EQ(send("OPTIONS", "/oauth/authorize").code(), 405);
}

TEST_F(OAuth, RegistrationDropsWhatItDoesNotKnow) {
  const Answer answer =
      enrol({{"grant_types",
              boost::json::array{"authorization_code", "urn:ietf:params:oauth:grant-type:device_code"}},
             {"response_types", boost::json::array{"code", "token"}},
             {"client_name", nullptr},
             {"client_id", "chosen"},
             {"logo_uri", 5}});
  EXPECT_EQ(answer.code(), 201);
  EXPECT_EQ(answer["grant_types"], R"(["authorization_code","refresh_token"])");
  EXPECT_EQ(answer["response_types"], R"(["code"])");
  EXPECT_NE(answer["client_id"], "chosen");
  EXPECT_EQ(answer["client_secret"], "");
}

TEST_F(OAuth, ARegistrationThatCannotWorkIsToldWhy) {
  using boost::json::array;
  for (const array& uris : {array(), array{"http://app.example/back"}, array(17, callback)})
    EXPECT_EQ(enrol({{"redirect_uris", uris}})["error"], "invalid_redirect_uri");
  for (const auto& [name, value] : boost::json::object{{"redirect_uris", callback},
                                                       {"client_name", 5},
                                                       {"grant_types", array{"client_credentials"}},
                                                       {"token_endpoint_auth_method", "private_key_jwt"}}) {
    EXPECT_THAT(enrol({{name, value}})["error_description"], StartsWith(std::string(name) + " must"));
  }
  for (const std::string& body : {std::string(), std::string("[]"), std::string(60'000, '[')})
    EXPECT_EQ(send("POST", "/oauth/register", body)["error"], "invalid_client_metadata");
}

TEST_F(OAuth, AClientWithASecretMustSendIt) {
  const Answer registered = enrol({{"token_endpoint_auth_method", nullptr}});
  EXPECT_EQ(registered["token_endpoint_auth_method"], "client_secret_basic");
  client = registered["client_id"];
  const std::string code = new_code();
  const Answer refused = redeem(code);
  EXPECT_EQ(refused.code(), 401);
  EXPECT_THAT(refused.header("WWW-Authenticate"), StartsWith("Basic"));
  EXPECT_EQ(redeem(code, {{"client_secret", "wrong"}})["error"], "invalid_client");
  const Answer tokens = redeem(code, {{"client_secret", registered["client_secret"]}});
  EXPECT_EQ(tokens.code(), 200);
  EXPECT_EQ(refresh(tokens)["error"], "invalid_client");
}

TEST_F(OAuth, APreregisteredClientMayEncodeItsBasicHeaderOrNot) {
  const std::string secret = "a+secret/with%20=";
  client = "desk";
  options.preregistered =
      Client{client, "desk", {callback}, sha256_hex(secret), Client::Source::settings, true};
  restart();
  const auto status = [&](const std::string& sent) {
    return redeem(new_code(), {{"client_id", ""}}, {{"authorization", "Basic " + to_base64("desk:" + sent)}})
        .code();
  };
  EXPECT_EQ(status(secret), 200);
  EXPECT_EQ(status(form_encode(secret)), 200);
  EXPECT_EQ(status(""), 401);
}

TEST_F(OAuth, CredentialsThatAreSentMustAllBeRight) {
  const std::string code = new_code();
  const HttpHeaders basic{{"authorization", "Basic " + to_base64(client + ":")}};
  EXPECT_THAT(redeem(code, {{"client_secret", "made up"}})["error_description"], HasSubstr("no secret"));
  EXPECT_EQ(redeem(code, {{"client_id", add_client()}}, basic)["error"], "invalid_request");
  EXPECT_EQ(redeem(code, {{"client_secret", "another"}}, basic)["error"], "invalid_request");
  EXPECT_EQ(redeem(code, {}, basic).code(), 200);
}

TEST_F(OAuth, GuessesAtThePreregisteredSecretAreLimitedByAddress) {
  const std::string secret = "the+operator's+choice";
  options.preregistered =
      Client{"desk", "desk", {callback}, sha256_hex(secret), Client::Source::settings, true};
  restart();
  const auto status = [&](const std::string& sent) {
    return post("/oauth/revoke", "token=x", {{"authorization", "Basic " + to_base64("desk:" + sent)}}).code();
  };
  for (int i = 0; i < 8; ++i) ASSERT_EQ(status(secret), 200) << "a reading that fails is no guess";
  for (int i = 0; i < 5; ++i) ASSERT_EQ(status("guess"), 401);
  EXPECT_EQ(status(secret), 429);
  const std::string guesser = std::exchange(approach.address, "192.0.2.2");
  EXPECT_EQ(status(secret), 200);
  approach.address = guesser;
  now += 60;
  EXPECT_EQ(status(secret), 200);
}

TEST_F(OAuth, AFloodOfRegistrationsPushesOutOnlyItsOwn) {
  const Answer tokens = log_in();
  const std::string flooders_first = add_client();
  approach.address = "192.0.2.2";
  const std::string waiting = add_client();
  approach.address = "192.0.2.1";
  for (int i = 0; i < max_waiting_clients - 2; ++i) add_client();
  EXPECT_EQ(open_page({{"client_id", flooders_first}}).code(), 200);
  for (int i = 0; i < 3; ++i) add_client();
  EXPECT_EQ(open_page({{"client_id", flooders_first}}).code(), 400);
  EXPECT_EQ(open_page({{"client_id", waiting}}).code(), 200);
  EXPECT_EQ(refresh(tokens).code(), 200);
}

TEST(Document, MustDescribeAPublicClientAtItsOwnUrl) {
  const std::string url = "https://app.example/client.json";
  const auto problem = [&](boost::json::object document) {
    document.emplace("client_id", url);
    document.emplace("client_name", "App");
    document.emplace("redirect_uris", boost::json::array{callback});
    const auto parsed = parse_document("\xEF\xBB\xBF" + boost::json::serialize(document) + "\r\n", url);
    return parsed ? "" : parsed.error().description;
  };
  EXPECT_EQ(problem({}), "");
  EXPECT_THAT(problem({{"client_id", "https://APP.example/client.json"}}),
              HasSubstr("not the document's URL"));
  EXPECT_THAT(problem({{"client_name", " "}}), HasSubstr("no client_name"));
  EXPECT_THAT(problem({{"redirect_uris", nullptr}}), HasSubstr("redirect_uris"));
  EXPECT_THAT(problem({{"client_secret", "x"}}), HasSubstr("shared secret"));
  EXPECT_THAT(problem({{"token_endpoint_auth_method", "client_secret_post"}}), HasSubstr("shared secret"));
  EXPECT_THAT(problem({{"token_endpoint_auth_method", "private_key_jwt"}}), HasSubstr("none"));
  EXPECT_EQ(
      problem({{"token_endpoint_auth_method", "private_key_jwt"},
               {"token_endpoint_auth_methods_supported", boost::json::array{"none", "private_key_jwt"}}}),
      "");
}

}  // namespace
}  // namespace cordon::oauth
