#pragma once

#include <future>
#include <map>
#include <string>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "server/oauth/form.h"
#include "server/oauth/server.h"
#include "support/scratch.h"

namespace cordon::oauth {

using Fields = std::map<std::string, std::string>;
using protocol::HttpHeaders;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// The example of RFC 7636, appendix B.
constexpr const char* good_verifier = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
constexpr const char* good_challenge = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";
constexpr const char* good_password = "correct horse";
constexpr const char* callback = "http://127.0.0.1:4000/callback";

/// `changes` win, and an empty value counts as absent.
inline std::string encoded(const Fields& fields, Fields changes = {}) {
  changes.insert(fields.begin(), fields.end());
  std::string text;
  for (const auto& [name, value] : changes)
    text += (text.empty() ? "" : "&") + name + "=" + form_encode(value);
  return text;
}

struct Answer : HttpResponse {
  int code() const { return std::to_underlying(status); }

  std::string header(std::string_view name) const {
    for (const auto& [key, value] : headers) {
      if (key == name) return value;
    }
    return {};
  }

  /// A member of the JSON body: a string as it is, and anything else as JSON. Empty where it is absent.
  std::string operator[](std::string_view name) const {
    const boost::json::value parsed = boost::json::parse(body);
    const boost::json::value* value = parsed.as_object().if_contains(name);
    if (value == nullptr) return {};
    return value->is_string() ? std::string(value->get_string()) : boost::json::serialize(*value);
  }

  /// A parameter of the redirect.
  std::string returned(const std::string& name) const {
    const std::string location = header("Location");
    return Form::parse(location.substr(location.find('?') + 1)).value().get(name);
  }
};

/// The server through its public interface, with a clock that the test moves. It plays client and browser.
class OAuth : public testing::Test {
 public:
  void SetUp() override {
    restart();
    client = add_client();
  }

  void restart() { server = make_server(options); }

  Answer send(std::string method, std::string target, std::string body = {}, HttpHeaders headers = {}) {
    const auto answer = std::make_shared<std::promise<HttpResponse>>();
    auto future = answer->get_future();
    server->serve({.method = std::move(method),
                   .target = std::move(target),
                   .headers = std::move(headers),
                   .body = std::move(body)},
                  approach, [answer](HttpResponse response) { answer->set_value(std::move(response)); });
    return {future.get()};
  }

  Answer post(std::string target, std::string form, HttpHeaders headers = {}) {
    headers.emplace_back("content-type", "application/x-www-form-urlencoded;charset=UTF-8");
    return send("POST", std::move(target), std::move(form), std::move(headers));
  }

  Answer enrol(boost::json::object metadata = {}) {
    metadata.emplace("client_name", "Test Agent");
    metadata.emplace("redirect_uris", boost::json::array{callback});
    metadata.emplace("token_endpoint_auth_method", "none");
    return send("POST", "/oauth/register", boost::json::serialize(metadata));
  }

  std::string add_client(boost::json::object metadata = {}) {
    return enrol(std::move(metadata))["client_id"];
  }

  std::string authorize_url(Fields changes = {}) const {
    return "/oauth/authorize?" + encoded({{"client_id", client},
                                          {"redirect_uri", callback},
                                          {"response_type", "code"},
                                          {"code_challenge", good_challenge},
                                          {"code_challenge_method", "S256"},
                                          {"resource", approach.base_url + "/mcp"}},
                                         std::move(changes));
  }

  Answer open_page(Fields query = {}) { return send("GET", authorize_url(std::move(query))); }

  static std::string cookie_of(const Answer& page) {
    return std::string(split(page.header("Set-Cookie"), ';').at(0));
  }

  static Fields form_of(const Answer& page) {
    constexpr std::string_view before = R"(name="form_token" value=")";
    return {{"form_token", page.body.substr(page.body.find(before) + before.size(), 64)},
            {"password", good_password},
            {"decision", "allow"}};
  }

  /// Opens the page and submits its form.
  Answer consent(const Fields& query = {}, Fields form = {}, HttpHeaders headers = {}) {
    const Answer page = open_page(query);
    EXPECT_EQ(page.code(), 200) << page.header("Location");
    headers.emplace_back("cookie", cookie_of(page));
    return post(authorize_url(query), encoded(form_of(page), std::move(form)), std::move(headers));
  }

  std::string new_code() { return consent().returned("code"); }

  Answer redeem(const std::string& code, Fields changes = {}, HttpHeaders headers = {}) {
    return post("/oauth/token",
                encoded({{"grant_type", "authorization_code"},
                         {"client_id", client},
                         {"code", code},
                         {"code_verifier", good_verifier},
                         {"redirect_uri", callback}},
                        std::move(changes)),
                std::move(headers));
  }

  Answer log_in() {
    Answer tokens = redeem(new_code());
    EXPECT_EQ(tokens.code(), 200) << tokens.body;
    return tokens;
  }

  Answer refresh(const Answer& tokens, Fields changes = {}) {
    return post("/oauth/token", encoded({{"grant_type", "refresh_token"},
                                         {"client_id", client},
                                         {"refresh_token", tokens["refresh_token"]}},
                                        std::move(changes)));
  }

  /// Empty where the access token is refused.
  std::string caller_of(const Answer& tokens) const {
    return server->identify(tokens["access_token"], approach).value().value_or("");
  }

  support::Scratch scratch;
  int64_t now = 1'800'000'000;
  Options options{.state_folder = scratch.path() + "/state",
                  .workspace = "~/src/app",
                  .password = good_password,
                  .now = [this] { return now; }};
  protocol::Approach approach{"192.0.2.1", "https://cordon.example"};
  std::unique_ptr<protocol::Authority> server;
  std::string client;
};

}  // namespace cordon::oauth
