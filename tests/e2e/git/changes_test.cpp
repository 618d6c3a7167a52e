#include "fixture.h"

namespace cordon::git_tests {
namespace {

const std::vector<std::string> odd_names{"-n",   "*",          ":(top)a",    "[a]",    "a b",
                                         "café", "diff --git", "line\nfeed", "q\"\\\t"};

TEST_F(GitTools, StatusGivesTheBranchAndEachKindOfChange) {
  project.sh("seq 20 > old; echo 1 > edited; echo 2 > gone; echo ignored > .gitignore");
  project.commit_all();
  project.sh("git branch base; git branch -q -u base; git commit -q --allow-empty -m Ahead");
  EXPECT_TRUE(call("git_status").flag("clean"));
  project.sh("git mv old 'new name'; echo 3 > edited; rm gone; mkdir d; touch d/untracked ignored");

  const Reply reply = call("git_status");
  EXPECT_FALSE(reply.flag("clean"));
  EXPECT_EQ(reply.str("branch"), "main");
  EXPECT_EQ(reply.str("head") + "\n", project.sh("git rev-parse HEAD"));
  EXPECT_EQ(reply.str("upstream"), "base");
  EXPECT_EQ(reply.number("ahead"), 1);
  EXPECT_EQ(reply.number("behind"), 0);
  EXPECT_EQ(reply.str("entries/2/original_path"), "old");
  EXPECT_THAT(reply.text(), HasSubstr("R  old -> new name"));
  EXPECT_THAT(short_status(), ElementsAre(" M edited", " D gone", "R  new name", "?? d/untracked"));
  EXPECT_THAT(short_status({{"path", "d"}}), ElementsAre("?? d/untracked"));
  EXPECT_EQ(short_status({{"include_untracked", false}}).size(), 3U);
}

TEST_F(GitTools, StatusPagesReachEveryEntry) {
  project.sh("git init -q; touch a b c d e");
  std::string seen;
  for (const Reply& page : pages("git_status", {{"max_entries", 2}})) {
    for (const std::string& path : page.each("entries", "path")) seen += path;
    seen += '|';
  }
  EXPECT_EQ(seen, "ab|cd|e|");
}

TEST_F(GitTools, DiffChoosesStagedUnstagedOrBoth) {
  project.write("a", "committed\n");
  project.commit_all();
  project.sh("echo staged > a; git add a; echo working > a; echo new > b");
  EXPECT_EQ(call("git_diff", {{"include_untracked", false}}).str("diff"), project.sh("git diff"));
  EXPECT_EQ(call("git_diff", {{"staged", true}, {"unstaged", false}}).str("diff"),
            project.sh("git diff --cached"));
  const Reply both = call("git_diff", {{"staged", true}});
  EXPECT_THAT(both.each("files", "status"), ElementsAre("modified", "added"));
  EXPECT_EQ(both.text(), both.str("diff"));
  expect_diff_makes_the_workspace(both.str("diff"));
}

TEST_F(GitTools, DiffOfEveryKindOfChangeApplies) {
  project.sh("seq 30 > old; echo 1 > gone; echo 2 > mode; echo 3 > type; echo 4 > touched");
  project.commit_all();
  project.sh(R"(git mv old renamed; echo 31 >> renamed; rm gone; chmod +x mode; ln -sf mode type
                touch -d 2001-01-01 touched; touch z_empty; printf 'a\r\nb' > u_crlf; echo x > u_script
                chmod +x u_script; ln -s ../outside/nowhere u_link)");
  const Reply reply = call("git_diff", {{"staged", true}});
  EXPECT_THAT(reply.each("files", "status"), ElementsAre("deleted", "modified", "renamed", "type_changed",
                                                         "added", "added", "added", "added"));
  EXPECT_EQ(reply.str("files/2/old_path"), "old");
  expect_diff_makes_the_workspace(reply.str("diff"));
}

TEST_F(GitTools, OddNamesStayThemselves) {
  for (const std::string& name : odd_names) project.write(name, "1\n");
  project.commit_all();
  for (const std::string& name : odd_names) {
    project.write(name, "2\n");
    project.write("new/" + name, "3\n");
  }
  for (const std::string& name : odd_names) {
    EXPECT_THAT(short_status({{"path", name}}), ElementsAre(" M " + name));
    const Reply diff = call("git_diff", {{"paths", boost::json::array{name, "new/" + name}}});
    EXPECT_THAT(diff.each("files", "path"), ElementsAre(name, "new/" + name));
    EXPECT_THAT(call("git_blame", {{"path", name}}).each("lines", "content"), ElementsAre("2"));
    EXPECT_EQ(call("git_show", {{"rev", "HEAD:" + name}}).str("content"), "1\n");
  }
  EXPECT_EQ(call("git_show").each("files", "path").size(), odd_names.size());
  expect_diff_makes_the_workspace(call("git_diff").str("diff"));
}

TEST_F(GitTools, NamesThatAreNotUtf8AreEscapedSoTheDiffStillApplies) {
  project.write("caf\xE9", "1\n");
  project.commit_all();
  project.write("caf\xE9", "2\n");
  project.write("new\xFF", "3\n");
  EXPECT_THAT(call("git_status").text(), HasSubstr(R"( M "caf\351")"));
  const Reply reply = call("git_diff");
  EXPECT_THAT(reply.each("files", "path"), ElementsAre("caf\uFFFD", "new\uFFFD"));
  expect_diff_makes_the_workspace(reply.str("diff"));
}

TEST_F(GitTools, DiffMarksBinaryFilesAndSaysWhatItCannotShow) {
  project.sh("printf 'a\\0' > binary; echo 1 > text");
  project.commit_all();
  project.sh(
      R"(printf 'b\0' | tee binary > u_binary; printf 'Binary files \xe9\n' > text; git init -q nested)");
  const Reply reply = call("git_diff");
  EXPECT_THAT(reply.each("files", "path"), ElementsAre("binary", "text", "u_binary"));
  EXPECT_TRUE(reply.flag("files/0/binary"));
  EXPECT_FALSE(reply.flag("files/1/binary"));
  EXPECT_TRUE(reply.flag("files/2/binary"));
  EXPECT_THAT(reply.str("warnings/0"), HasSubstr("nested/ is a repository"));
  EXPECT_THAT(reply.str("warnings/1"), HasSubstr("not UTF-8"));
}

TEST_F(GitTools, DiffPagesJoinToTheWholeDiff) {
  project.sh("seq 40000 > big; echo 1 > small");
  project.commit_all();
  project.sh("seq 40001 80000 > big; echo 2 > small; for n in 1 2 3; do seq 30000 > new$n; done");
  std::string joined;
  for (const Reply& page : pages("git_diff", {{"max_bytes", 100'000}})) {
    EXPECT_LE(page.str("diff").size(), 100'000U);
    EXPECT_THAT(page.each("files", "path"), Not(IsEmpty()));
    joined += page.str("diff");
  }
  expect_diff_makes_the_workspace(joined);
}

TEST_F(GitTools, DiffLargerThanGitMayWriteStillGivesItsFirstPage) {
  project.sh("git init -q; yes 'a line of text' | head -c 20000000 > big; git add -N big");
  const Reply reply = call("git_diff", {{"max_bytes", 1000}});
  EXPECT_THAT(reply.each("files", "path"), ElementsAre("big"));
  EXPECT_TRUE(reply.flag("truncated"));
  EXPECT_EQ(reply.number("next_action/arguments/offset"), std::ssize(reply.str("diff")));
}

}  // namespace
}  // namespace cordon::git_tests
