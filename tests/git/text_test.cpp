#include "base/text.h"

#include <gtest/gtest.h>

#include "git/changes.h"
#include "git/commits.h"

namespace cordon::git {
namespace {

TEST(Revision, AcceptsWhatGitUsersWrite) {
  for (const char* text :
       {"HEAD", "HEAD~2^2", "origin/main", "v1.0", "main@{2 days ago}", "HEAD^{/fix: it}"}) {
    EXPECT_EQ(parse_commit(text).value_or(""), std::string(text) + "^{commit}");
  }
  EXPECT_EQ(parse_range(" main..topic\n").value_or(""), "main..topic");
}

TEST(Revision, IsNeverAnOptionOrAPath) {
  using namespace std::string_view_literals;
  for (const auto text :
       {""sv, "--all"sv, " -p"sv, "HEAD:file"sv, ":file"sv, "a..HEAD:file"sv, "a\0b"sv, "a\nb"sv}) {
    EXPECT_FALSE(parse_range(text)) << text;
    EXPECT_FALSE(parse_commit(text)) << text;
  }
  for (const char* range : {"a..b", "a...b", "^a"}) EXPECT_FALSE(parse_commit(range)) << range;
}

TEST(Revision, SplitsAtTheFirstColonOutsideBraces) {
  const RevisionAndPath name = split_revision("main@{10:30}:a:b");
  EXPECT_EQ(name.revision, "main@{10:30}");
  EXPECT_EQ(name.path, "a:b");
}

TEST(QuoteName, QuotesOnlyWhatNeedsIt) {
  EXPECT_EQ(quote_name("a b/café"), "a b/café");
  EXPECT_EQ(quote_name("a\n\"b\"\x1b"), R"("a\n\"b\"\033")");
  EXPECT_EQ(quote_name("caf\xE9"), R"("caf\351")");
}

TEST(Pages, OfAnySizeJoinToTheWholeAndSplitNoCharacter) {
  const std::string first = "diff --git a/a b/a\n@@ -1 +1 @@\n-é\n+€€€\n@@ -9 +9 @@\n-x\n+😀\n";
  const Changes whole{.text = first + "diff --git a/b b/b\n",
                      .files = {{.path = "a", .end = first.size()},
                                {.path = "b", .begin = first.size(), .end = first.size() + 19}}};
  for (int64_t max_bytes = 1; max_bytes < 100; ++max_bytes) {
    std::string joined;
    for (bool more = true; more;) {
      const Changes page = keep_page(whole, {.max_bytes = max_bytes, .offset = std::ssize(joined)}).value();
      ASSERT_FALSE(page.text.empty());
      ASSERT_TRUE(is_utf8(page.text));
      ASSERT_LE(std::ssize(page.text), std::max<int64_t>(max_bytes, 4));
      ASSERT_FALSE(page.files.empty());
      joined += page.text;
      more = page.cut;
    }
    ASSERT_EQ(joined, whole.text);
  }
  EXPECT_EQ(keep_page(whole, {.max_bytes = std::ssize(first) + 10})->text, first);
  EXPECT_EQ(keep_page(whole, {.offset = 1000}).error().code, Code::invalid_argument);
}

}  // namespace
}  // namespace cordon::git
