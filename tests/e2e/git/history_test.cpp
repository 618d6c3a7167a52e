#include "fixture.h"

namespace cordon::git_tests {
namespace {

TEST_F(GitTools, LogGivesCommitsByPathRangeAndPage) {
  project.write("a", "1\n");
  project.commit_all("First");
  project.commit_all("Empty: %s \"é\"");
  project.write("b", "2\n");
  project.commit_all("Third\n\nWith a body");

  const Reply reply = call("git_log");
  EXPECT_THAT(reply.each("commits", "subject"), ElementsAre("Third", "Empty: %s \"é\"", "First"));
  EXPECT_EQ(
      reply.str("commits/0/hash") + reply.str("commits/0/short_hash") + reply.str("commits/0/author_date"),
      project.sh("git log -1 --format=format:%H%h%aI"));
  EXPECT_THAT(reply.text(), HasSubstr("Test User <test@example.com> Third"));
  EXPECT_THAT(call("git_log", {{"path", "a"}}).each("commits", "subject"), ElementsAre("First"));
  EXPECT_THAT(call("git_log", {{"ref", "HEAD~1.."}}).each("commits", "subject"), ElementsAre("Third"));
  const auto replies = pages("git_log", {{"max_count", 1}});
  ASSERT_EQ(replies.size(), 3U);
  EXPECT_EQ(replies.back().str("commits/0/subject"), "First");
}

TEST_F(GitTools, ShowGivesTheMessageWithAPatchOrASummary) {
  project.sh("seq 20 > old; echo 1 > other");
  project.commit_all();
  project.sh("git mv old new; printf '\\0' > picture; echo 2 > text");
  project.commit_all("Subject\n\ndiff --git a/text b/text");
  project.sh("git tag -a -m Release v1");

  const Reply full = call("git_show", {{"rev", "v1"}});
  EXPECT_THAT(full.str("content"), HasSubstr("    Subject\n"));
  EXPECT_THAT(full.str("content"), testing::EndsWith(project.sh("git diff HEAD~ HEAD")));
  const Reply summary = call("git_show", {{"include_diff", false}});
  EXPECT_THAT(summary.str("content"),
              testing::EndsWith("renamed old -> new (+0 -0)\nadded picture (binary)\nadded text (+1 -0)\n"));
  EXPECT_EQ(summary.at("files"), full.at("files"));
  EXPECT_THAT(call("git_show", {{"path", "text"}}).each("files", "path"), ElementsAre("text"));
  const Reply untouched = call("git_show", {{"path", "other"}});
  EXPECT_THAT(untouched.str("content"), HasSubstr("Subject"));
  EXPECT_THAT(untouched.each("files", "path"), IsEmpty());

  std::string joined;
  for (const Reply& page : pages("git_show", {{"max_bytes", 200}})) joined += page.str("content");
  EXPECT_EQ(joined, full.str("content"));
}

TEST_F(GitTools, ShowGivesAFileOrAFolderAsItWas) {
  project.sh("mkdir -p src/inner; seq 50000 > src/a; touch src/inner/b; printf '\\0' > picture");
  project.commit_all();
  project.sh("rm -r src");
  std::string joined;
  for (const Reply& page : pages("git_show", {{"rev", "HEAD:src/a"}, {"max_bytes", 100'000}})) {
    joined += page.str("content");
  }
  EXPECT_TRUE(joined == project.sh("seq 50000"));
  EXPECT_EQ(call("git_show", {{"rev", "HEAD:src"}}).str("content"), "src/a\nsrc/inner/\n");
  EXPECT_EQ(call("git_show", {{"rev", "HEAD:"}}).str("content"), "picture\nsrc/\n");
  EXPECT_EQ(call("git_show", {{"rev", "HEAD:missing"}}).code(), "NOT_FOUND");
  EXPECT_EQ(call("git_show", {{"rev", "HEAD:picture"}}).code(), "BINARY_FILE");
}

TEST_F(GitTools, BlameNamesEachLinesCommit) {
  project.write("a", "\xEF\xBB\xBFone\r\nthree\r\n");
  project.commit_all("First");
  project.write("a", "\xEF\xBB\xBFone\r\ntwo\r\nthree\r\n");
  project.sh(
      "git commit -qam Second --author 'Other <other@example.com>' --date '@1000000000 +0000'; printf four "
      ">> a");

  const Reply reply = call("git_blame", {{"path", "a"}});
  EXPECT_THAT(reply.each("lines", "content"), ElementsAre("one", "two", "three", "four"));
  EXPECT_THAT(reply.each("lines", "author"),
              ElementsAre("Test User", "Other", "Test User", "Not Committed Yet"));
  EXPECT_EQ(reply.str("lines/1/commit") + "\n", project.sh("git rev-parse HEAD"));
  EXPECT_EQ(reply.str("lines/1/author_mail"), "other@example.com");
  EXPECT_EQ(reply.number("lines/1/author_time"), 1000000000);
  EXPECT_EQ(reply.str("lines/2/summary"), "First");
  EXPECT_EQ(reply.number("lines/2/original_line"), 2);
  EXPECT_THAT(call("git_blame", {{"path", "a"}, {"rev", "HEAD~"}}).each("lines", "content"),
              ElementsAre("one", "three"));
  const auto replies =
      pages("git_blame", {{"path", "a"}, {"start_line", 2}, {"end_line", 3}, {"max_lines", 1}});
  ASSERT_EQ(replies.size(), 2U);
  EXPECT_EQ(replies[1].str("lines/0/content"), "three");
}

TEST_F(GitTools, BlameSaysWhyItCannot) {
  project.sh("mkdir d; echo 1 > d/a; touch empty; printf 'a\\0' > binary");
  project.commit_all();
  project.sh("echo 1 > untracked; mkfifo fifo");
  EXPECT_THAT(call("git_blame", {{"path", "empty"}}).each("lines", "content"), IsEmpty());
  EXPECT_THAT(call("git_blame", {{"path", "d/a"}, {"start_line", 5}}).text(),
              HasSubstr("d/a has only 1 line"));
  EXPECT_EQ(call("git_blame", {{"path", "d/a"}, {"start_line", 2}, {"end_line", 1}}).code(),
            "INVALID_ARGUMENT");
  for (const auto& [path, code] : std::map<std::string, std::string>{{"d", "IS_DIRECTORY"},
                                                                     {"binary", "BINARY_FILE"},
                                                                     {"missing", "NOT_FOUND"},
                                                                     {"fifo", "NOT_A_FILE"},
                                                                     {"untracked", "GIT_ERROR"}}) {
    EXPECT_EQ(call("git_blame", {{"path", path}}).code(), code);
  }
}

TEST_F(GitTools, RevisionsAndPathsMeetTheRules) {
  project.sh("echo 1 > a; ln -s ../outside out");
  project.commit_all();
  const Reply unknown = call("git_log", {{"ref", "no-such-branch"}});
  EXPECT_EQ(unknown.code(), "GIT_ERROR");
  EXPECT_THAT(unknown.text(), HasSubstr("no-such-branch"));
  EXPECT_EQ(call("git_log", {{"ref", "--all"}}).code(), "INVALID_ARGUMENT");
  EXPECT_EQ(call("git_show", {{"rev", "--stat"}}).code(), "INVALID_ARGUMENT");
  EXPECT_EQ(call("git_blame", {{"path", "a"}, {"rev", "--reverse"}}).code(), "INVALID_ARGUMENT");
  for (const char* tool : {"git_status", "git_diff", "git_log", "git_show", "git_blame"}) {
    EXPECT_EQ(call(tool, {{"path", "../outside"}}).code(), "PATH_OUTSIDE_WORKSPACE") << tool;
    EXPECT_EQ(call(tool, {{"path", project.outside()}}).code(), "ABSOLUTE_PATH_DENIED") << tool;
    EXPECT_EQ(call(tool, {{"path", "out/a"}}).code(), "SYMLINK_ESCAPE") << tool;
    EXPECT_EQ(call(tool, {{"path", ".git/config"}}).code(), "PERMISSION_DENIED") << tool;
  }
}

}  // namespace
}  // namespace cordon::git_tests
