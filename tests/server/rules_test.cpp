// The pure rules. Nothing here opens a socket.

#include <gtest/gtest.h>

#include "server/oauth/documents.h"
#include "server/oauth/urls.h"

namespace cordon::oauth {
namespace {

TEST(RedirectUri, IsHttpsLoopbackOrAnAppsScheme) {
  for (const auto& [uri, place] :
       std::map<std::string, std::string>{{"https://App.example:443/back?x=1", "app.example"},
                                          {"https://app.example:8443", "app.example:8443"},
                                          {"http://localhost/back", "localhost"},
                                          {"http://127.0.0.1:0/back", "127.0.0.1:0"},
                                          {"http://[::1]:4000/", "[::1]:4000"},
                                          {"cursor://anysphere.cursor-mcp/oauth/callback", "cursor:"},
                                          {"com.example.app:/back", "com.example.app:"}}) {
    EXPECT_EQ(parse_redirect(uri).value_or(Redirect()).place, place) << uri;
  }
  for (const char* uri : {"",
                          "/back",
                          "//app.example/",
                          "http://app.example/",
                          "http://localhost.app.example/",
                          "http://127.0.0.1@app.example/",
                          "http://127.0.0.1.app.example/",
                          "http://127.0.0.1app.example/",
                          "https://192.0.2.1.app.example/",
                          "http://[::1]x/",
                          "http://localhost:1x/",
                          "https://good.example@app.example/",
                          "https://app.example\\@good.example/",
                          "https://app.example/#",
                          "https:app.example",
                          "https:///app.example",
                          "https://%61pp.example/",
                          "https://app.example:70000/",
                          "https://app.example/a b",
                          "https://app.example/\r\nX:y",
                          "https://äpp.example/",
                          "JavaScript:alert(1)",
                          "data:text/html,x",
                          "file:///etc/passwd"}) {
    EXPECT_FALSE(parse_redirect(uri)) << uri;
  }
  EXPECT_FALSE(parse_redirect("https://app.example/" + std::string(500, 'a')));
}

TEST(RedirectUri, MatchesExactlyExceptForALoopbackPort) {
  EXPECT_TRUE(redirect_matches("http://127.0.0.1/back", "http://127.0.0.1:50123/back"));
  EXPECT_TRUE(redirect_matches("http://localhost:1", "http://localhost:2/"));
  EXPECT_TRUE(redirect_matches("http://[::1]:1/back", "http://[::1]:2/back"));
  EXPECT_FALSE(redirect_matches("http://127.0.0.1/back", "http://localhost/back"));
  EXPECT_FALSE(is_private_channel("http://127.0.0.1.app.example"));
  EXPECT_FALSE(redirect_matches("http://127.0.0.1/back", "http://127.0.0.1/back/../x"));
  EXPECT_FALSE(redirect_matches("http://127.0.0.1/back", "http://127.0.0.1/back?x"));
  EXPECT_FALSE(redirect_matches("http://127.0.0.1/back", "http://127.0.0.1:80@app.example/back"));
  EXPECT_FALSE(redirect_matches("https://app.example/back", "https://app.example:444/back"));
  EXPECT_FALSE(redirect_matches("https://app.example/back", "https://app.example/back/"));
}

TEST(Resource, IsTheServerOrItsEndpoint) {
  for (const char* same :
       {"https://c.example", "https://c.example/", "HTTPS://C.example:443/mcp", "https://c.example/mcp/"})
    EXPECT_TRUE(names_server(same, "https://c.example")) << same;
  for (const char* other :
       {"c.example", "http://c.example/mcp", "https://c.example:444/mcp", "https://c.example/mcp#x",
        "https://c.example/other", "https://c.example.net/mcp"})
    EXPECT_FALSE(names_server(other, "https://c.example")) << other;
  EXPECT_TRUE(names_server("https://c.example/a/mcp", "https://c.example/a"));
  EXPECT_FALSE(names_server("https://c.example/mcp", "https://c.example/a"));
}

TEST(DocumentId, IsAnHttpsUrlWithAPlainPath) {
  EXPECT_EQ(parse_document_url("https://App.example/c.json?v=1").value().host, "app.example");
  EXPECT_EQ(parse_document_url("https://app.example:8443/c").value().port, 8443);
  for (const char* id : {"http://app.example/c", "file:///c", "https://app.example", "https://app.example/",
                         "https://app.example/a/../c", "https://app.example/%2e%2E/c",
                         "https://u@app.example/c", "https://app.example/c#x"})
    EXPECT_FALSE(parse_document_url(id)) << id;
}

TEST(DocumentId, ReachesOnlyPublicAddressesUnlessTheOperatorNamedOne) {
  const auto reaches = [](const std::string& id, const char* resolved, std::vector<std::string> named = {}) {
    const policy::EgressRules rules = document_rules({.operator_hosts = std::move(named)});
    const std::string host = parse_document_url(id).value().host;
    const policy::Address address = policy::parse_address(resolved).value();
    return policy::judge_host(rules, {host, 443}) == policy::HostVerdict::allowed &&
           policy::allows_address(rules, {host, 443}, address, policy::classify_address(address));
  };
  EXPECT_TRUE(reaches("https://app.example/c", "93.184.216.34"));
  EXPECT_TRUE(reaches("https://app.example/c", "93.184.216.34", {"registry.example"}));
  for (const char* address :
       {"127.0.0.1", "10.0.0.1", "169.254.169.254", "::1", "fd00::1", "::ffff:192.168.0.1"})
    EXPECT_FALSE(reaches("https://app.example/c", address)) << address;
  EXPECT_FALSE(reaches("https://0x7f000001/c", "127.0.0.1"));
  EXPECT_FALSE(reaches("https://localhost/c", "127.0.0.1"));
  EXPECT_TRUE(reaches("https://app.example/c", "10.0.0.1", {"app.example"}));
  EXPECT_FALSE(reaches("https://app.example/c", "169.254.169.254", {"app.example"}));
}

TEST(Document, IsCachedAsItsHeadersSayWithinADay) {
  EXPECT_EQ(cache_lifetime("", ""), 300);
  EXPECT_EQ(cache_lifetime("public, Max-Age=3600", " 600\r\n"), 3000);
  EXPECT_EQ(cache_lifetime("max-age=31536000", ""), 86400);
  EXPECT_EQ(cache_lifetime("max-age=60", "90"), 0);
  EXPECT_EQ(cache_lifetime("max-age=60, no-store", ""), 0);
  EXPECT_EQ(cache_lifetime("max-age=-1", ""), 0);
}

}  // namespace
}  // namespace cordon::oauth
