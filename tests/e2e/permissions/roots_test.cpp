#include <gmock/gmock.h>

#include "support/asked_client.h"

namespace cordon {
namespace {

namespace json = boost::json;
using testing::HasSubstr;

json::object listing_roots(const std::vector<std::string>& uris) {
  json::array roots;
  for (const std::string& uri : uris) roots.push_back(json::object{{"uri", uri}});
  return {{"roots", std::move(roots)}};
}

TEST(Roots, TheSingleRootIsTheWorkspaceWhereverCordonStarted) {
  support::Project project;
  const std::string uri = "file://" + project.workspace + "/a%20b";
  project.workspace += "/a b";
  project.write("file", "");
  for (const std::string& folder : {std::string("/"), project.home()}) {
    AskedClient handshake(project, {}, folder, "roots");
    EXPECT_THAT(handshake.initialize(), HasSubstr("AGENTS.md"));
    const json::value question = handshake.call("server_info", {});
    ASSERT_EQ(question.at("method"), "roots/list");
    EXPECT_EQ(
        reply_in(handshake.answer(question, listing_roots({uri, "https://example.com/"}))).str("workspace"),
        project.workspace);
    EXPECT_TRUE(reply_in(handshake.call("read_file", {{"path", "file"}})).ok());

    AskedClient modern(project, {}, folder, "roots");
    const json::value asked = modern.call("server_info", {});
    EXPECT_EQ(
        reply_in(modern.call("server_info", {}, repeating(asked, listing_roots({uri})))).str("workspace"),
        project.workspace);
  }
}

TEST(Roots, AnyOtherAnswerLeavesTheCurrentFolder) {
  const support::Project project;
  const std::string outside = "file://" + project.outside();
  for (const json::object& result :
       {listing_roots({}), listing_roots({outside, "file://" + project.home()}),
        listing_roots({"file://elsewhere" + project.outside()}), json::object()}) {
    AskedClient client(project, {}, project.workspace, "roots");
    client.initialize();
    EXPECT_EQ(reply_in(client.answer(client.call("server_info", {}), result)).str("workspace"),
              project.workspace);
  }
}

TEST(Roots, ANamedWorkspaceIsNotAskedAbout) {
  const support::Project project;
  AskedClient client(project, {"--workspace", project.workspace}, "/", "roots");
  EXPECT_EQ(reply_in(client.call("server_info", {})).str("workspace"), project.workspace);
}

TEST(Roots, TheHomeFolderIsRefusedAndAnotherRootMayFollow) {
  const support::Project project;
  AskedClient client(project, {}, project.workspace, "roots");
  client.initialize();
  const auto answering = [&](const std::string& folder) {
    return reply_in(client.answer(client.call("server_info", {}), listing_roots({"file://" + folder})));
  };
  EXPECT_THAT(answering(project.home()).text(), HasSubstr("--workspace DIR"));
  EXPECT_EQ(answering(project.outside()).str("workspace"), project.outside());
}

TEST(Roots, RootBecomesTheOwnerInEveryThread) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root changes user; root's run covers this";
  const support::Project project;
  project.sh("chown -R 61234:61234 ..");
  AskedClient client(project, {}, "/", "roots");
  client.initialize();
  const json::value question = client.call("server_info", {});
  const std::string users = fmt::format("grep -h ^Uid /proc/{}/task/*/status", client.process().pid());
  EXPECT_THAT(project.sh(users), HasSubstr("Uid:\t0\t0\t0\t0\nUid:\t0\t0\t0\t0\n"));
  EXPECT_TRUE(reply_in(client.answer(question, listing_roots({"file://" + project.workspace}))).ok());
  EXPECT_EQ(project.sh(users + " | sort -u"), "Uid:\t61234\t61234\t61234\t61234\n");
}

}  // namespace
}  // namespace cordon
