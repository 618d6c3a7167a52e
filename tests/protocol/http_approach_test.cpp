#include "protocol/http_approach.h"

#include <gtest/gtest.h>

#include "protocol/attempt_limiter.h"

namespace cordon::protocol {
namespace {

using std::chrono::seconds;

/// "address base_url"
std::string approach_text(const Frontage& frontage, HttpHeaders headers) {
  const Approach approach = frontage.approach_of({.headers = std::move(headers)}, "127.0.0.1");
  return approach.address + " " + approach.base_url;
}

TEST(Approach, ForwardedHeadersCountOnlyWhenTrustedAndOnlyForTheNearestHop) {
  const std::vector<std::pair<HttpHeaders, std::string>> cases{
      {{{"x-forwarded-for", "192.0.2.1, 192.0.2.2"}}, "192.0.2.2 http://inner"},
      {{{"x-forwarded-for", "192.0.2.1"}, {"x-forwarded-for", "192.0.2.3:4711"}}, "192.0.2.3 http://inner"},
      {{{"x-forwarded-for", "192.0.2.1, unknown"}}, "127.0.0.1 http://inner"},
      {{{"x-forwarded-for", "::ffff:192.0.2.1"}}, "192.0.2.1 http://inner"},
      {{{"x-forwarded-proto", "HTTPS"}, {"x-forwarded-host", "a.test, B.test:443"}},
       "127.0.0.1 https://b.test"},
      {{{"x-forwarded-proto", "javascript"}, {"x-forwarded-host", "a\"b"}}, "127.0.0.1 http://inner"},
      {{{"forwarded", R"(for=192.0.2.1;host=a.test, For="[2001:db8::1]:1";proto=https;host="b.test:8")"}},
       "2001:db8::1 https://b.test:8"},
      {{{"x-forwarded-for", "192.0.2.2"}, {"forwarded", "for=192.0.2.1;host=a.test"}},
       "192.0.2.2 http://inner"}};
  for (auto [headers, expected] : cases) {
    headers.emplace_back("host", "inner");
    EXPECT_EQ(approach_text({.own_url = "http://own:1", .trust_proxy_headers = true}, headers), expected);
    EXPECT_EQ(approach_text({.own_url = "http://own:1"}, headers), "127.0.0.1 http://inner");
  }
}

TEST(Approach, OnlyAPlainHostBecomesTheBaseUrlAndTheServerUrlWins) {
  const Frontage direct{.own_url = "https://own:1"};
  EXPECT_EQ(approach_text(direct, {{"host", "[::1]:8765"}}), "127.0.0.1 https://[::1]:8765");
  for (const char* host : {"", "a\", b=\"", "a/b", "u@a", "a:99999", "a:", "[a]", "[::1", "<b>", "a, b"}) {
    EXPECT_EQ(approach_text(direct, {{"host", host}}), "127.0.0.1 https://own:1") << host;
  }
  EXPECT_EQ(approach_text({"http://own:1", "https://public", true}, {{"x-forwarded-host", "a"}}),
            "127.0.0.1 https://public");
}

TEST(Approach, AServerUrlMayNameTheEndpoint) {
  for (const char* url :
       {"https://a.test", "HTTPS://A.test:443/", "https://a.test/mcp", " https://a.test/mcp/"}) {
    EXPECT_EQ(base_url_of(url).value(), "https://a.test");
  }
  EXPECT_EQ(base_url_of("http://a.test:81/app/mcp").value(), "http://a.test:81/app");
  for (const char* url : {"a.test", "ftp://a.test", "https://", "https://u:p@a.test", "https://a.test/?q",
                          "https://a.test#f", "https://a.test/\""}) {
    EXPECT_FALSE(base_url_of(url)) << url;
  }
}

TEST(AttemptLimiter, AllowsABurstAndThenOneAtATimeForEachSubscriber) {
  AttemptLimiter limiter({.burst = 3, .interval = seconds(10)});
  const auto start = AttemptLimiter::Clock::now();
  for (const char* address : {"2001:db8::1", "2001:db8::2", "2001:db8::ffff:0:0:1"}) {
    EXPECT_EQ(limiter.wait_for(address, start), std::nullopt);
    limiter.record_failure(address, start);
    limiter.record_failure("::ffff:192.0.2.1", start);
  }
  EXPECT_EQ(limiter.wait_for("2001:db8::9", start), seconds(10));
  EXPECT_EQ(limiter.wait_for("192.0.2.1", start + seconds(4)), seconds(6));
  EXPECT_EQ(limiter.wait_for("2001:db8:0:1::1", start), std::nullopt);
  EXPECT_EQ(limiter.wait_for("::ffff:192.0.2.2", start), std::nullopt);

  EXPECT_EQ(limiter.wait_for("192.0.2.1", start + seconds(10)), std::nullopt);
  limiter.record_failure("192.0.2.1", start + seconds(10));
  EXPECT_EQ(limiter.wait_for("192.0.2.1", start + seconds(10)), seconds(10));
}

TEST(AttemptLimiter, AFloodOfAddressesSharesOneAllowanceAndClearsNoRecord) {
  AttemptLimiter limiter({.burst = 1, .interval = seconds(10), .addresses = 4});
  const auto start = AttemptLimiter::Clock::now();
  for (int i = 0; i < 100; ++i) limiter.record_failure(fmt::format("192.0.2.{}", i), start);
  EXPECT_EQ(limiter.wait_for("192.0.2.0", start), seconds(10));
  EXPECT_EQ(limiter.wait_for("192.0.2.200", start), seconds(10));

  limiter.record_failure("192.0.2.201", start + seconds(10));
  EXPECT_EQ(limiter.wait_for("192.0.2.201", start + seconds(10)), seconds(10));
  EXPECT_EQ(limiter.wait_for("192.0.2.200", start + seconds(10)), std::nullopt);
}

}  // namespace
}  // namespace cordon::protocol
