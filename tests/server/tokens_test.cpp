#include <filesystem>

#include "base/crypto.h"
#include "fixture.h"
#include "server/oauth/grants.h"

namespace cordon::oauth {
namespace {

TEST_F(OAuth, ACodeBecomesTokensThatNameACaller) {
  const Answer tokens = log_in();
  EXPECT_EQ(tokens["token_type"], "Bearer");
  EXPECT_EQ(tokens["expires_in"], "3600");
  EXPECT_EQ(tokens.header("Pragma"), "no-cache");
  EXPECT_THAT(caller_of(tokens), testing::MatchesRegex("oauth:test-agent-[0-9a-f]{8}"));
  EXPECT_NE(caller_of(log_in()), caller_of(tokens));
  EXPECT_EQ(server->identify(tokens["refresh_token"], approach).value(), std::nullopt);
  EXPECT_EQ(refresh(tokens, {{"refresh_token", tokens["access_token"]}})["error"], "invalid_grant");
}

TEST_F(OAuth, AWrongVerifierIsRefusedAndSpendsTheCode) {
  for (const std::string& verifier : {std::string(43, 'a'), std::string(good_challenge)}) {
    const std::string code = new_code();
    EXPECT_THAT(redeem(code, {{"code_verifier", verifier}})["error_description"], HasSubstr("code_verifier"));
    EXPECT_EQ(redeem(code)["error"], "invalid_grant");
  }
  EXPECT_EQ(redeem(new_code(), {{"code_verifier", ""}})["error"], "invalid_request");
}

TEST_F(OAuth, AVerifierShortEnoughToGuessIsRefused) {
  const std::string code =
      consent({{"code_challenge", "ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0"}}).returned("code");
  EXPECT_EQ(redeem(code, {{"code_verifier", "abc"}})["error"], "invalid_grant");
}

TEST_F(OAuth, AReusedCodeEndsItsGrant) {
  const std::string code = new_code();
  const Answer tokens = refresh(redeem(code));
  const std::string caller = caller_of(tokens);
  EXPECT_EQ(redeem(code, {{"code_verifier", std::string(43, 'a')}})["error"], "invalid_grant");
  EXPECT_NE(caller_of(tokens), "") << "one who has only seen the code ends nothing";
  EXPECT_FALSE(server->has_revoked(caller));

  EXPECT_EQ(redeem(code)["error"], "invalid_grant");
  EXPECT_EQ(caller_of(tokens), "");
  EXPECT_EQ(refresh(tokens)["error"], "invalid_grant");
  EXPECT_TRUE(server->has_revoked(caller));
}

TEST_F(OAuth, ACodeIsBoundToItsRedirectClientAndTime) {
  EXPECT_EQ(redeem(new_code(), {{"redirect_uri", "http://127.0.0.1:4001/callback"}})["error"],
            "invalid_grant");
  EXPECT_EQ(redeem(new_code(), {{"client_id", add_client()}})["error"], "invalid_grant");
  EXPECT_EQ(redeem(new_code(), {{"client_id", "https://app.example/client.json"}})["error"], "invalid_grant");
  const std::string first = new_code();
  const std::string second = new_code();
  now += 300;
  EXPECT_EQ(redeem(first, {{"redirect_uri", ""}}).code(), 200) << "OAuth 2.1 clients leave it out";
  now += 1;
  EXPECT_EQ(redeem(second)["error"], "invalid_grant");
}

TEST_F(OAuth, AnotherAudienceIsRefusedAtEveryStep) {
  const Fields other{{"resource", "https://other.example/mcp"}};
  const Answer tokens = log_in();
  const std::string code = new_code();
  EXPECT_EQ(open_page(other).returned("error"), "invalid_target");
  EXPECT_EQ(send("GET", authorize_url() + "&" + encoded(other)).returned("error"), "invalid_target");
  EXPECT_EQ(redeem(code, other)["error"], "invalid_target");
  EXPECT_EQ(refresh(tokens, other)["error"], "invalid_target");

  approach.base_url = "https://other.example";
  EXPECT_EQ(caller_of(tokens), "");
  EXPECT_EQ(refresh(tokens)["error"], "invalid_grant");
  EXPECT_EQ(redeem(code)["error"], "invalid_grant");
  approach.base_url = "https://cordon.example";
  EXPECT_NE(caller_of(tokens), "");
}

TEST_F(OAuth, AnAccessTokenExpiresAndARefreshKeepsTheCaller) {
  const Answer first = log_in();
  const std::string caller = caller_of(first);
  now += 3600;
  EXPECT_EQ(caller_of(first), caller);
  now += 1;
  EXPECT_EQ(caller_of(first), "");
  EXPECT_FALSE(server->has_revoked(caller));
  const Answer second = refresh(first);
  EXPECT_EQ(caller_of(second), caller);
  EXPECT_NE(second["refresh_token"], first["refresh_token"]);
}

TEST_F(OAuth, AGrantEndsAfterNinetyDaysWithoutARefresh) {
  Answer tokens = log_in();
  for (int i = 0; i < 2; ++i) {
    now += 90 * 24 * 3600;
    tokens = refresh(tokens);
    ASSERT_EQ(tokens.code(), 200);
  }
  now += 90 * 24 * 3600 + 1;
  EXPECT_EQ(refresh(tokens)["error"], "invalid_grant");
}

TEST_F(OAuth, AReplacedRefreshTokenWorksForAnHourAndThenOnlyItIsRefused) {
  const Answer first = log_in();
  const Answer second = refresh(first);
  const std::string caller = caller_of(second);
  ASSERT_NE(caller, "");
  now += 3599;
  EXPECT_EQ(caller_of(refresh(first)), caller);

  now += 1;
  EXPECT_EQ(refresh(first)["error"], "invalid_grant");
  EXPECT_EQ(caller_of(second), caller);
  EXPECT_EQ(caller_of(refresh(second)), caller);
}

TEST_F(OAuth, ProcessesThatShareAGrantGoOnWhileEachKeepsRefreshing) {
  const Answer shared = log_in();
  Answer early = shared;
  Answer late = shared;
  for (int hour = 0; hour < 3; ++hour) {
    now += 3120;
    early = refresh(early);
    now += 480;
    late = refresh(late);
    ASSERT_EQ(early.code(), 200);
    ASSERT_EQ(late.code(), 200);
  }
  early = refresh(early);
  now += 3600;
  EXPECT_EQ(refresh(late)["error"], "invalid_grant");
  EXPECT_EQ(refresh(early).code(), 200);
}

TEST_F(OAuth, WithAGraceOfZeroAnyReuseEndsTheGrant) {
  options.lifetimes.refresh_grace = 0;
  restart();
  const Answer first = log_in();
  const Answer second = refresh(first);
  EXPECT_NE(caller_of(second), "");
  EXPECT_EQ(refresh(first)["error"], "invalid_grant");
  EXPECT_EQ(caller_of(second), "");
}

TEST_F(OAuth, OldTokensAreForgottenAndTheirReuseIsStillNoticed) {
  options.lifetimes.refresh_grace = 0;
  restart();
  const Answer first = log_in();
  Answer last = first;
  for (int i = 0; i < 256; ++i) last = refresh(last);
  EXPECT_EQ(caller_of(first), "");
  EXPECT_NE(caller_of(last), "");
  EXPECT_EQ(refresh(first)["error"], "invalid_grant");
  EXPECT_EQ(caller_of(last), "");
}

TEST_F(OAuth, AClientRevokesItsOwnTokens) {
  const auto revoke = [&](const std::string& id, const std::string& token) {
    EXPECT_EQ(post("/oauth/revoke", encoded({{"client_id", id}, {"token", token}})).code(), 200);
  };
  const Answer first = log_in();
  const std::string other = add_client();
  revoke(client, "never issued");
  for (const char* kind : {"access_token", "refresh_token"}) {
    EXPECT_EQ(post("/oauth/revoke", encoded({{"client_id", other}, {"token", first[kind]}}))["error"],
              "invalid_grant");
  }
  EXPECT_EQ(refresh(first, {{"client_id", other}})["error"], "invalid_grant");
  EXPECT_NE(caller_of(first), "");

  revoke(client, first["access_token"]);
  EXPECT_EQ(caller_of(first), "");
  const Answer second = refresh(first);
  EXPECT_NE(caller_of(second), "");
  revoke(client, second["refresh_token"]);
  EXPECT_EQ(caller_of(second), "");
  EXPECT_EQ(refresh(second)["error"], "invalid_grant");
}

TEST_F(OAuth, TheOperatorListsAndRevokesGrants) {
  const Answer tokens = log_in();
  Grants grants(options.state_folder);
  const std::vector<Grant> listed = grants.list(now).value();
  ASSERT_EQ(listed.size(), 1);
  EXPECT_EQ(listed[0].caller, caller_of(tokens));
  EXPECT_EQ(listed[0].client_name, "Test Agent");
  EXPECT_TRUE(grants.revoke(listed[0].caller).value());
  EXPECT_FALSE(grants.revoke(listed[0].caller).value());
  EXPECT_EQ(caller_of(tokens), "");
  EXPECT_EQ(refresh(tokens)["error"], "invalid_grant");
}

TEST_F(OAuth, EveryStepSurvivesARestart) {
  const Answer page = open_page();
  restart();
  const std::string code =
      post(authorize_url(), encoded(form_of(page)), {{"cookie", cookie_of(page)}}).returned("code");
  restart();
  const Answer tokens = redeem(code);
  restart();
  EXPECT_NE(caller_of(tokens), "");
  EXPECT_EQ(caller_of(refresh(tokens)), caller_of(tokens));
}

TEST_F(OAuth, OfSeveralDaemonsOneRedeemsACode) {
  const std::string code = new_code();
  std::vector<std::future<bool>> attempts(4);
  for (auto& attempt : attempts) {
    attempt = std::async(std::launch::async, [&] {
      return Grants(options.state_folder)
          .redeem({client, approach.base_url}, code, good_verifier, "", now)
          .has_value();
    });
  }
  EXPECT_EQ(std::ranges::count_if(attempts, [](auto& attempt) { return attempt.get(); }), 1);
}

TEST_F(OAuth, NoSecretIsStored) {
  const std::string secret = enrol({{"token_endpoint_auth_method", "client_secret_post"}})["client_secret"];
  const std::string code = new_code();
  const Answer tokens = redeem(code);
  std::string stored;
  for (const auto& file : std::filesystem::directory_iterator(options.state_folder))
    stored += support::read_file(file.path());
  EXPECT_TRUE(stored.contains(sha256_hex(tokens["access_token"])));
  for (const std::string& text :
       {secret, code, tokens["access_token"], tokens["refresh_token"], std::string(good_password)}) {
    EXPECT_FALSE(stored.contains(text.substr(0, 42))) << text;
    EXPECT_FALSE(stored.contains(utf8_suffix(text, 32))) << text;
  }
}

TEST_F(OAuth, ADamagedStoreAdmitsNobodyAndTellsStrangersNothing) {
  const Answer tokens = log_in();
  server.reset();
  support::write_file(options.state_folder + "/oauth.db", std::string(4096, 'x'));
  restart();
  EXPECT_FALSE(server->identify(tokens["access_token"], approach));
  const Answer refused = refresh(tokens);
  EXPECT_EQ(refused.code(), 503);
  EXPECT_THAT(refused.body, Not(HasSubstr(scratch.path())));
}

TEST_F(OAuth, OnlyAnUnknownParameterMayRepeat) {
  EXPECT_EQ(send("GET", authorize_url() + "&audience=a&audience=b").code(), 200);
  EXPECT_THAT(
      send("GET", authorize_url() + "&response_type=code").header("Location"),
      HasSubstr("error=invalid_request&error_description=The%20parameter%20response_type%20is%20rep"));
  EXPECT_EQ(send("GET", authorize_url() + "&client_id=" + client).code(), 400);
  const std::string request = encoded({{"client_id", client}, {"token", "x"}});
  EXPECT_EQ(post("/oauth/revoke", request + "&audience=a&audience=b").code(), 200);
  EXPECT_EQ(post("/oauth/revoke", request + "&token=y")["error"], "invalid_request");
}

TEST_F(OAuth, AMalformedTokenRequestIsToldWhy) {
  EXPECT_EQ(redeem("x", {{"grant_type", "password"}})["error"], "unsupported_grant_type");
  EXPECT_EQ(redeem("")["error_description"], "The parameter code is missing.");
  EXPECT_EQ(post("/oauth/token", "code=a&code=b")["error_description"], "The parameter code is repeated.");
  EXPECT_EQ(Refusal("invalid_request", "\"\\\xFF\n").plain_description(), "'???");
  EXPECT_THAT(send("POST", "/oauth/token", "{}")["error_description"], HasSubstr("x-www-form-urlencoded"));
  EXPECT_EQ(redeem("x", {}, {{"authorization", "Basic !"}})["error"], "invalid_client");
  EXPECT_EQ(redeem("x", {{"client_id", ""}}, {{"authorization", "Digest x"}})["error"], "invalid_client");
  EXPECT_EQ(redeem("x", {{"client_id", "nobody"}})["error"], "invalid_client");
  EXPECT_EQ(send("GET", "/oauth/token").header("Allow"), "POST");
}

}  // namespace
}  // namespace cordon::oauth
