#include "fixture.h"
#include "server/oauth/page.h"

namespace cordon::oauth {
namespace {

TEST_F(OAuth, ThePageSaysWhoAnswersPermissionRequests) {
  EXPECT_THAT(open_page().body, HasSubstr("so it can also use the network"));
  options.trusts_prompts = true;
  restart();
  EXPECT_THAT(open_page().body, HasSubstr("so it can also read and change your other files"));
  options.asks_client = false;
  restart();
  EXPECT_THAT(open_page().body, HasSubstr("Only your terminal can grant"));
}

TEST_F(OAuth, ThePageShowsWhatIsAskedAndCannotBeFramed) {
  options.mode = policy::Mode::trusted;
  restart();
  const Answer page = open_page();
  for (const char* text :
       {">Test Agent<", ">127.0.0.1:4000<", ">~/src/app<", ">trusted<", "Any program here"})
    EXPECT_THAT(page.body, HasSubstr(text));
  EXPECT_EQ(page.header("X-Frame-Options"), "DENY");
  EXPECT_THAT(page.header("Content-Security-Policy"),
              testing::AllOf(StartsWith("default-src 'none'"), HasSubstr("frame-ancestors 'none'"),
                             Not(HasSubstr("form-action"))));
  EXPECT_THAT(page.header("Set-Cookie"),
              testing::MatchesRegex("__Host-.*; Path=/; HttpOnly; SameSite=Lax; Secure"));
  EXPECT_EQ(page.header("Access-Control-Allow-Origin"), "");
}

TEST_F(OAuth, AClientsNameStaysText) {
  const std::string right_to_left{'\xE2', '\x80', '\xAE'};
  client = add_client(
      {{"client_name", "<img src=x>\"'&{style}\n" + right_to_left + "abc" + std::string(5000, 'z')}});
  const Answer page = open_page();
  EXPECT_THAT(page.body, HasSubstr(R"(&#60;img src=x&#62;&#34;&#39;&#38;{style}\n\u{202e}abc)"));
  EXPECT_THAT(page.body, Not(HasSubstr(std::string(80, 'z'))));
  EXPECT_THAT(caller_of(log_in()), testing::MatchesRegex("oauth:img-src-x-style-[a-z0-9-]*"));
}

TEST_F(OAuth, ConsentRedirectsWithCodeStateAndIssuer) {
  const std::string uri = "https://app.example/back?tenant=1";
  const std::string state = "a&b=c d+\r\nX: é";
  client = add_client({{"redirect_uris", boost::json::array{uri}}});
  const Answer answer = consent({{"redirect_uri", ""}, {"state", state}, {"resource", ""}, {"scope", "any"}});
  EXPECT_EQ(answer.code(), 303);
  EXPECT_THAT(answer.header("Location"), testing::AllOf(StartsWith(uri + "&code="), Not(HasSubstr("\n"))));
  EXPECT_EQ(answer.returned("state"), state);
  EXPECT_EQ(answer.returned("iss"), "https://cordon.example");
}

TEST_F(OAuth, AQueryMayHoldWhatBrowsersLeaveUnescaped) {
  const std::string url = authorize_url({{"response_type", "token"}}) + "&state={a|b}[%";
  EXPECT_EQ(send("GET", url).returned("state"), "{a|b}[%");
}

TEST_F(OAuth, DenyingNeedsNoPasswordAndGivesNoCode) {
  const Answer answer = consent({{"state", "s"}}, {{"decision", "deny"}, {"password", ""}});
  EXPECT_EQ(answer.code(), 303);
  EXPECT_EQ(answer.returned("error"), "access_denied");
  EXPECT_EQ(answer.returned("iss"), "https://cordon.example");
  EXPECT_EQ(answer.returned("state"), "s");
  EXPECT_EQ(answer.returned("code"), "");
}

TEST_F(OAuth, AnUnknownClientOrRedirectGetsAPageAndNoRedirect) {
  for (const Fields& query : std::vector<Fields>{{{"client_id", "nobody"}},
                                                 {{"client_id", ""}},
                                                 {{"client_id", "http://app.example/client.json"}},
                                                 {{"redirect_uri", "https://other.example/callback"}},
                                                 {{"redirect_uri", "http://127.0.0.1:4000/other"}}}) {
    const Answer page = open_page(query);
    EXPECT_EQ(page.code(), 400) << encoded(query);
    EXPECT_THAT(page.header("Content-Type"), StartsWith("text/html"));
    EXPECT_EQ(page.header("Location"), "");
    EXPECT_THAT(page.body, Not(HasSubstr("<a ")));
  }
  EXPECT_THAT(error_page({"invalid_request", "<b>"}).body, HasSubstr("&#60;b&#62;"));
}

TEST_F(OAuth, PkceWithS256IsRequired) {
  for (const Fields& query : std::vector<Fields>{{{"code_challenge", ""}},
                                                 {{"code_challenge", "short"}},
                                                 {{"code_challenge_method", ""}},
                                                 {{"code_challenge_method", "plain"}}}) {
    EXPECT_EQ(open_page(query).returned("error"), "invalid_request") << encoded(query);
  }
  EXPECT_EQ(open_page({{"response_type", "token"}}).returned("error"), "unsupported_response_type");
}

TEST_F(OAuth, AStrangerCannotUseTheEndpointToRedirectPeople) {
  client = add_client({{"redirect_uris", boost::json::array{"https://app.example/back"}}});
  const Fields faulty{{"redirect_uri", ""}, {"code_challenge", ""}};
  const Answer page = open_page(faulty);
  EXPECT_EQ(page.code(), 400);
  EXPECT_THAT(page.body, HasSubstr(R"(<a href="https://app.example/back?error=invalid_request&#38;)"));
  consent({{"redirect_uri", ""}});
  EXPECT_EQ(open_page(faulty).code(), 303) << "once the client is approved";
}

TEST_F(OAuth, AFormFromElsewhereIsRefusedEvenWithThePassword) {
  EXPECT_EQ(consent({}, {}, {{"origin", "https://cordon.example"}, {"sec-fetch-site", "same-origin"}}).code(),
            303);
  EXPECT_EQ(consent({}, {}, {{"origin", "https://cordon.example:8443"}}).code(), 403);
  EXPECT_EQ(consent({}, {}, {{"origin", "null"}}).code(), 403);
  EXPECT_EQ(consent({}, {}, {{"sec-fetch-site", "same-site"}}).code(), 403);
  EXPECT_EQ(consent({}, {{"form_token", ""}}).code(), 403);

  const Answer page = open_page();
  const std::string form = encoded(form_of(page));
  const HttpHeaders cookie{{"cookie", "other=1; " + cookie_of(page)}};
  EXPECT_EQ(post(authorize_url(), form).code(), 403);
  EXPECT_EQ(post(authorize_url(), form, {{"cookie", cookie_of(open_page())}}).code(), 403);
  EXPECT_EQ(post(authorize_url({{"redirect_uri", "http://127.0.0.1:9/callback"}}), form, cookie).code(), 403);
  EXPECT_EQ(send("GET", authorize_url() + "&" + form, "", cookie).code(), 200) << "a GET decides nothing";
  EXPECT_EQ(cookie_of(send("GET", authorize_url(), "", cookie)), cookie_of(page)) << "a second tab";
  EXPECT_EQ(post(authorize_url(), form, cookie).code(), 303);
}

TEST_F(OAuth, WrongPasswordsAreLimitedByAddress) {
  for (int i = 0; i < 5; ++i) {
    const Answer wrong = consent({}, {{"password", i == 0 ? "" : "a guess"}});
    EXPECT_EQ(wrong.code(), 403);
    EXPECT_THAT(wrong.body, testing::AllOf(HasSubstr("not the password"), Not(HasSubstr("a guess"))));
  }
  const Answer limited = consent();
  EXPECT_EQ(limited.code(), 429);
  EXPECT_EQ(limited.header("Retry-After"), "60");
  approach.address = "192.0.2.2";
  EXPECT_EQ(consent().code(), 303);
  approach.address = "192.0.2.1";
  now += 60;
  EXPECT_EQ(consent().code(), 303);
}

TEST_F(OAuth, GuessesFromManyAddressesAreLimitedWithoutLockingTheOperatorOut) {
  EXPECT_EQ(consent().code(), 303);
  for (int i = 0; i <= 30; ++i) {
    approach.address = fmt::format("198.51.100.{}", i);
    EXPECT_EQ(consent({}, {{"password", "a guess"}}).code(), i < 30 ? 403 : 429);
  }
  approach.address = "192.0.2.1";
  EXPECT_EQ(consent().code(), 303);
}

TEST_F(OAuth, NoPasswordIsAskedForOverPlainHttp) {
  approach.base_url = "http://cordon.example:8765";
  const Answer page = open_page();
  EXPECT_EQ(page.code(), 400);
  EXPECT_THAT(page.body, HasSubstr("--server-url"));
  EXPECT_EQ(enrol().code(), 400);
  approach.base_url = "http://localhost:8765";
  EXPECT_EQ(consent().code(), 303);
}

}  // namespace
}  // namespace cordon::oauth
