// No result is longer by default than clients pass on, and its next actions lead to all the rest.
#include <boost/json/serialize.hpp>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/text.h"
#include "support/daemon.h"

namespace cordon {
namespace {

class ResultSize : public testing::Test {
 protected:
  static size_t size_of(const support::Reply& reply) {
    return std::max(boost::json::serialize(reply.result().at("content")).size(),
                    boost::json::serialize(reply.result().at("structuredContent")).size());
  }

  /// A result and those of its next actions, each checked against the bound.
  std::vector<support::Reply> pages(support::Reply first) {
    std::vector<support::Reply> all{std::move(first)};
    while (all.back().has("next_action") && all.size() < 500) all.push_back(daemon().follow(all.back()));
    EXPECT_GT(all.size(), 1U) << excerpt(all.back().text());
    for (const support::Reply& page : all) EXPECT_LE(size_of(page), 32'000U) << excerpt(page.text());
    return all;
  }
  std::string whole(std::string_view tool, boost::json::object arguments, std::string_view field) {
    std::string text;
    for (const support::Reply& page : pages(daemon().call(tool, std::move(arguments))))
      text += page.str(field);
    return text;
  }
  size_t count(std::string_view tool, boost::json::object arguments, std::string_view field) {
    std::set<std::string> items;
    for (const support::Reply& page : pages(daemon().call(tool, std::move(arguments)))) {
      for (const boost::json::value& item : page.at(field).as_array())
        EXPECT_TRUE(items.insert(boost::json::serialize(item)).second);
    }
    return items.size();
  }
  /// Lines that grow most when they are escaped.
  static std::string awkward_lines(int lines) {
    std::string text;
    for (int i = 0; i < lines; ++i)
      text += fmt::format("{} {}\t温度😀\n", i, std::string(60, i % 2 == 0 ? '"' : '\\'));
    return text;
  }
  support::Daemon& daemon() { return daemon_ ? *daemon_ : daemon_.emplace(project); }

  support::Project project;

 private:
  std::optional<support::Daemon> daemon_;
};

TEST_F(ResultSize, AFileComesWholeInPages) {
  for (const std::string& text : {awkward_lines(2000), std::string(100'000, '"') + "\nend\n"}) {
    project.write("a.txt", text);
    EXPECT_TRUE(whole("read_file", {{"path", "a.txt"}}, "content") == text);
  }
}

TEST_F(ResultSize, AnExplicitLargerLimitIsHonoured) {
  project.write("a.txt", awkward_lines(1500));
  EXPECT_TRUE(daemon().call("read_file", {{"path", "a.txt"}, {"max_bytes", 500'000}}).str("content") ==
              awkward_lines(1500));
  EXPECT_TRUE(daemon().exec("cat a.txt", {{"max_output_bytes", 500'000}}).str("stdout") ==
              awkward_lines(1500));
  EXPECT_EQ(
      daemon().call("search_text", {{"query", "温"}, {"max_results", 5000}}).at("matches").as_array().size(),
      1500U);
}

TEST_F(ResultSize, EveryLineOfLongOutputCanBeReached) {
  project.write("a.txt", awkward_lines(2000));
  const std::vector<support::Reply> all = pages(daemon().exec("cat a.txt"));
  EXPECT_THAT(all[0].str("stdout"), testing::AllOf(testing::StartsWith("0 "), testing::HasSubstr("\n1999 ")));
  std::string rest;
  for (const support::Reply& page : std::span(all).subspan(1)) rest += page.str("content");
  const std::string text = awkward_lines(2000);
  const size_t shown = text.find(rest);
  ASSERT_NE(shown, std::string::npos);
  EXPECT_TRUE(all[0].str("stdout").starts_with(text.substr(0, shown)));
  EXPECT_TRUE(all[0].str("stdout").ends_with(text.substr(shown + rest.size())));
  EXPECT_LE(size_of(daemon().exec("cat a.txt; cat a.txt >&2")), 32'000U);
}

TEST_F(ResultSize, ListsComeWholeInPages) {
  project.sh("git init -q; for i in $(seq 700); do echo needle >$i-" + std::string(200, 'x') + "; done");
  EXPECT_EQ(count("list_dir", {}, "entries"), 700U);
  EXPECT_EQ(count("list_files", {}, "files"), 700U);
  EXPECT_EQ(count("search_text", {{"query", "needle"}, {"context_lines", 2}}, "matches"), 700U);
  EXPECT_EQ(count("git_status", {}, "entries"), 700U);
}

TEST_F(ResultSize, GitsAnswersComeWholeInPages) {
  project.write("a.txt", "");
  project.commit_all();
  project.write("a.txt", awkward_lines(1000));
  EXPECT_TRUE(whole("git_diff", {}, "diff") == project.sh("git diff"));
  project.commit_all();
  EXPECT_TRUE(whole("git_show", {{"rev", "HEAD:a.txt"}}, "content") == awkward_lines(1000));
  EXPECT_EQ(count("git_blame", {{"path", "a.txt"}}, "lines"), 1000U);
  project.sh("for i in $(seq 30); do git commit -q --allow-empty -m \"$i " + std::string(3000, 'x') +
             "\"; done");
  EXPECT_EQ(count("git_log", {}, "commits"), 32U);
}

TEST_F(ResultSize, AResultWithNoPagesIsClippedAndItsTextCanBeRead) {
  boost::json::array edits;
  for (int i = 0; i < 600; ++i)
    edits.push_back(boost::json::object{{"path", fmt::format("file-{}.txt", i)}, {"new_text", "x\n"}});
  const std::vector<support::Reply> all = pages(daemon().call("apply_patch", {{"edits", edits}}));
  EXPECT_TRUE(all[0].ok());
  EXPECT_TRUE(all[0].flag("truncated"));
  std::string text;
  for (const support::Reply& page : std::span(all).subspan(1)) text += page.str("content");
  for (int i = 0; i < 600; ++i) ASSERT_TRUE(text.contains(fmt::format("A file-{}.txt", i))) << i;
}

TEST_F(ResultSize, AFailureIsBoundedToo) {
  project.write("a.txt", awkward_lines(300));
  std::string patch = "*** Begin Patch\n*** Update File: a.txt\n";
  for (int i = 0; i < 200; ++i)
    patch += fmt::format("@@\n {} {}\t温度😀\n-missing {}\n+x\n", 2 * i, std::string(60, '"'),
                         std::string(300, '"'));
  const support::Reply reply = daemon().call("apply_patch", {{"patch", patch + "*** End Patch\n"}});
  EXPECT_EQ(reply.code(), "PATCH_CONTEXT_NOT_FOUND");
  EXPECT_LE(size_of(reply), 32'000U);
}

TEST_F(ResultSize, CodexGetsOnlyTheContentSinceItCutsBothFormsToOneLimit) {
  EXPECT_TRUE(daemon().call("list_dir").result().contains("structuredContent"));
  daemon().receive(
      daemon().send("initialize", {{"clientInfo", {{"name", "codex-mcp-client"}, {"version", "1"}}}}));
  const support::Reply reply = daemon().exec("echo hello");
  EXPECT_THAT(reply.text(), testing::HasSubstr("hello"));
  EXPECT_FALSE(reply.result().contains("structuredContent"));
}

TEST_F(ResultSize, TheStartOfTheInstructionsSaysWhereTheRestIs) {
  project.write("AGENTS.md", awkward_lines(200));
  project.write("sub/AGENTS.md", "More.\n");
  const auto answer =
      daemon().receive(daemon().send("initialize", {{"protocolVersion", "2025-06-18"},
                                                    {"capabilities", boost::json::object()},
                                                    {"clientInfo", {{"name", "test"}, {"version", "1"}}}}));
  const std::string text(answer.at("result").at("instructions").as_string());
  EXPECT_THAT(text.substr(0, 4000),
              testing::AllOf(testing::HasSubstr("next_action"), testing::HasSubstr("read AGENTS.md"),
                             testing::HasSubstr("\n0 \"")));
  EXPECT_THAT(text, testing::EndsWith("End of instructions."));
}

}  // namespace
}  // namespace cordon
