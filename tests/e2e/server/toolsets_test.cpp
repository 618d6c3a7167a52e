#include <gmock/gmock.h>

#include "http_daemon.h"

namespace cordon {
namespace {

http_client::Response post_to(const HttpDaemon& daemon, const std::string& path, std::string_view body,
                              const std::string& token = "") {
  std::string request = http_client::post_text(body, bearer(token));
  return http_client::Client(daemon.port).exchange(request.replace(request.find("/mcp"), 4, path));
}

boost::json::value catalog_at(const HttpDaemon& daemon, const std::string& path) {
  return post_to(daemon, path, R"({"jsonrpc":"2.0","id":1,"method":"tools/list"})").at("result/tools");
}

boost::json::value catalog_on_stdio(const support::Project& project, const std::vector<std::string>& flags) {
  support::Daemon daemon(project, flags);
  return daemon.receive(daemon.send("tools/list")).at("result").at("tools");
}

TEST(Toolsets, EachHasItsOwnCatalogOnBothTransports) {
  const support::Project project;
  const boost::json::value coding = catalog_on_stdio(project, {});
  const boost::json::value ops = catalog_on_stdio(project, {"--toolset", "ops"});
  EXPECT_EQ(coding.as_array().size(), 18U);
  EXPECT_NE(ops, coding);

  const HttpDaemon usual(project);
  EXPECT_EQ(catalog_at(usual, "/mcp"), coding);
  EXPECT_EQ(catalog_at(usual, "/mcp/coding"), coding);
  EXPECT_EQ(catalog_at(usual, "/mcp/ops"), ops);
  EXPECT_EQ(catalog_at(HttpDaemon(project, {"--toolset", "ops"}), "/mcp"), ops);
  EXPECT_EQ(post_to(usual, "/mcp/ops", tool_call_text("server_info", {})).at("error/code"), -32602);
}

TEST(Toolsets, AnUnknownOneIsRefusedWithTheKnownOnes) {
  const support::Project project;
  const support::Finished refused = project.cordon({"--stdio", "--toolset", "opps"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.errors, testing::HasSubstr("one of coding, ops, delegate"));
  const http_client::Response missing = post_to(HttpDaemon(project), "/mcp/opps", http_ping);
  EXPECT_EQ(missing.status, 404);
  EXPECT_THAT(missing.body, testing::HasSubstr("/mcp/ops"));
}

TEST(Toolsets, OneTokenGuardsEveryEndpoint) {
  support::Project project;
  project.environment["CORDON_AUTH_TOKEN"] = "0123456789abcdef";
  const HttpDaemon daemon(project);
  for (const std::string path : {"/mcp/coding", "/mcp/ops"}) {
    EXPECT_EQ(post_to(daemon, path, http_ping).status, 401);
    EXPECT_EQ(post_to(daemon, path, http_ping, "0123456789abcdef").status, 200);
  }
}

}  // namespace
}  // namespace cordon
