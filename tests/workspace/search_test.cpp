#include "workspace/files/search.h"

#include "places.h"
#include "support/encodings.h"
#include "workspace/files/read.h"
#include "workspace/root/patch_lock.h"

namespace cordon::files {
namespace {

using testing::ElementsAre;

TEST(Search, EveryWayOfSavingAFileGivesTheSameMatches) {
  const Tree tree;
  tree.sh(
      R"(printf 'one\n\nun café noir\n' > plain; sed 's/$/\r/' plain > crlf; (printf '\357\273\277'; cat plain) > bom
             iconv -f utf-8 -t utf-16 crlf > le; (printf '\376\377'; iconv -f utf-8 -t utf-16be plain) > be
             iconv -f utf-8 -t utf-32 plain > long; (cat plain; printf '\377') > stray)");
  const auto everywhere = [](std::string_view place) {
    Strings places;
    for (const char* name : {"be", "bom", "crlf", "le", "long", "plain", "stray"})
      places.push_back(fmt::format("{}:{}", name, place));
    return places;
  };
  EXPECT_EQ(places_of(tree, {"CAFÉ"}), everywhere("3:4"));
  EXPECT_EQ(places_of(tree, {"noir$", true}), everywhere("3:9"));
  EXPECT_EQ(places_of(tree, {"^one$", true}), everywhere("1:1"));
  EXPECT_EQ(places_of(tree, {"^$", true}), everywhere("2:1"));
  EXPECT_EQ(places_of(tree, {"\\Aun.*\\z", true}), everywhere("3:1"));
  EXPECT_EQ(places_of(tree, {"one\\s+un", true}), Strings{});
}

TEST(Search, ContextIsRightAcrossChunks) {
  const Tree tree;
  Dice dice(3);
  Strings lines;
  for (int i = 0; i < 300; ++i) {
    lines.push_back(fmt::format("{:03} {}", i, dice.one_in(3) ? "hit" : "---") +
                    std::string(dice.one_in(9) ? 70'000 : 9, '.'));
  }
  lines[150] += std::string(9 * mib, '.');
  tree.write("a", join(lines, "\r\n"));
  const auto workspace = tree.open();
  SearchRequest request = request_for(workspace, {"hit"}, 7);
  request.context_lines = 4;
  request.preview_bytes = 8;

  size_t count = 0;
  for (bool more = true; more;) {
    const auto page = search(workspace, request, {}).value();
    for (const SearchItem& item : page.items) {
      const size_t at = item.match.line - 1;
      Strings expected;
      for (size_t i = at - std::min<size_t>(at, 4); i < std::min(at + 5, lines.size()); ++i)
        expected.push_back(lines[i].substr(0, 8));
      Strings shown;
      for (const Snippet& snippet : item.match.before) shown.push_back(snippet.text);
      shown.push_back(item.match.preview.text);
      for (const Snippet& snippet : item.match.after) shown.push_back(snippet.text);
      ASSERT_EQ(shown, expected);
      ++count;
    }
    more = page.next.has_value();
    request.page.after = page.next.value_or("");
  }
  EXPECT_EQ(count,
            std::ranges::count_if(lines, [](const std::string& line) { return line.contains("hit"); }));
}

TEST(Search, AHugeLineIsSearchedAcrossItsPieces) {
  const Tree tree;
  const size_t before = 8 * mib - 3;
  tree.write("a", "y" + std::string(before - 1, 'x') + "needle" + std::string(mib, 'x') + "z\nneedle\n");
  EXPECT_THAT(places_of(tree, {"needle"}), ElementsAre(fmt::format("a:1:{}", before + 1), "a:2:1"));
  EXPECT_THAT(places_of(tree, {"^x|[xn]$", true}), ElementsAre());
  EXPECT_THAT(places_of(tree, {"xz$", true}), ElementsAre(fmt::format("a:1:{}", before + 6 + mib)));
}

TEST(Search, BinaryBytesAnywhereMakeAFileBinaryButOneNulDoesNot) {
  const Tree tree;
  tree.write("late", "needle\n" + std::string(mib, '\n') + std::string(8 * kib, '\0'));
  tree.write("text", "needle\n" + std::string(mib, '\n') + '\0' + '\n');
  EXPECT_THAT(places_of(tree, {"needle"}), ElementsAre("text:1:1"));
}

TEST(Search, APageIsBoundedInBytes) {
  const Tree tree;
  tree.write("a", join(Strings(400, std::string(1000, 'x')), "\n"));
  const auto workspace = tree.open();
  SearchRequest request = request_for(workspace, {"x"});
  request.context_lines = 100;
  const auto page = search(workspace, request, {}).value();
  EXPECT_LT(page.items.size(), 100);
  EXPECT_EQ(page.next, page.items.back().key());
}

TEST(Search, CancellationAndTheTimeLimitStopIt) {
  const Tree tree;
  tree.write("a/b", "text");
  const auto workspace = tree.open();
  SearchRequest request = request_for(workspace, {"text"});
  EXPECT_EQ(search(workspace, request, {})->items.size(), 1);
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_TRUE(search(workspace, request, stop.get_token()).error().message.contains("cancelled"));
  EXPECT_TRUE(
      list(workspace, {.path = request.path}, stop.get_token()).error().message.contains("cancelled"));
  EXPECT_TRUE(read_excerpt(workspace, {.path = *workspace.parse_path("a/b")}, stop.get_token())
                  .error()
                  .message.contains("cancelled"));
  request.time_limit = {};
  EXPECT_TRUE(search(workspace, request, {}).error().message.contains("limit of 0 seconds"));
}

TEST(Search, APatchDoesNotWaitForItAndIsNeverSeenInHalfUnannounced) {
  const Tree tree;
  const auto workspace = tree.open();
  const auto search_across_a_patch = [&](std::chrono::milliseconds repeat_within) {
    for (const char* name : {"a", "b"}) tree.write(name, "old\n");
    SearchRequest request = request_for(workspace, {"old"});
    request.repeat_within = repeat_within;
    request.check_other_files = [&](const std::string& path, int /*file*/) -> Result<> {
      if (path != "b" || tree.read("a") != "old\n") return {};
      workspace::PatchLock::exclusive(workspace, {}, no_wait).value().announce_change();
      for (const char* name : {"a", "b"}) tree.write(name, "new\n");
      return {};
    };
    return search(workspace, request, {}).value();
  };
  EXPECT_EQ(search_across_a_patch(std::chrono::hours(1)).items.size(), 0);
  const auto slow = search_across_a_patch({});
  EXPECT_EQ(slow.items.size(), 1);
  EXPECT_THAT(slow.warnings, ElementsAre(testing::StartsWith("A patch was applied during this search")));
}

TEST(Search, LookingForARunOfClassesLosesNoMatch) {
  const Strings terms{"[a-c]", "\\d",          "[0-9A-C]", "[^a-z]",  ".",     "k",      "\\x41",
                      "[]a]",  "[[:digit:]-]", "\\pL",     "\\.",     "(a|1)", "(?i:B)", "\\b",
                      "(?i)",  "[(|]",         "\\Qa1\\E", "\\x{e9}", "|",     "\\s"};
  const Strings repeats{"", "", "{2}", "{3}", "{1,2}", "{2,}", "+", "*", "?", "+?", "{02}", "{,2}"};
  Dice dice(11);
  size_t with_a_run = 0;
  for (int round = 0; round < 600; ++round) {
    const Strings words = dice.one_in(2)
                              ? Strings{"a", "b", "A", "B", "1", "12", "k", ".", "]", " ", "{02}", "\n"}
                              : Strings{"a", "B", "1", "12", "é", "\u212A", "k", "\n"};
    const std::string text = dice.some(words, 3000);
    Query query{.regex = true, .case_sensitive = dice.one_in(2)};
    for (size_t count = 2 + dice.below(3); count > 0; --count) {
      query.text += dice.pick(terms);
      query.text += dice.pick(repeats);
    }
    const auto places = [&](const Matcher& matcher) {
      std::vector<ptrdiff_t> found;
      matcher.each_match(text, find_byte_kinds(text).non_ascii, [&](std::string_view line, size_t start) {
        found.push_back(line.data() + start - text.data());
        return true;
      });
      return found;
    };
    const auto matcher = Matcher::compile(query);
    if (!matcher) continue;
    with_a_run += find_class_run(query.text, query.case_sensitive) ? 1 : 0;
    // No run is looked for inside a group.
    const Matcher plain = Matcher::compile({"(" + query.text + ")", true, query.case_sensitive}).value();
    ASSERT_EQ(places(*matcher), places(plain)) << query.text;
  }
  EXPECT_GT(with_a_run, 100);
}

TEST(Read, PagesOfAnySizeJoinUpToTheFile) {
  const Tree tree;
  const auto workspace = tree.open();
  Dice dice(5);
  std::vector<Encoding> encodings = support::self_evident_encodings();
  encodings.insert(encodings.end(), {{"windows-1252"}, {"gb18030"}});
  for (const Encoding& encoding : encodings) {
    const Strings characters{"a", "é", "€", encoding.name == "windows-1252" ? "ÿ" : "😀"};
    for (const size_t max_bytes : {1, 5, 60'000}) {
      std::string text = "é ";
      for (int line = 0; line < 3; ++line)
        text += dice.some(characters, 2 * max_bytes + 3) + dice.pick({"\n", "\r\n", "\n\n"});
      text += dice.pick({"", "end"});
      tree.write("a", encode_text(text, encoding).value());

      ReadRequest request{.path = *workspace.parse_path("a"), .max_lines = 2, .max_bytes = max_bytes};
      if (encoding.mark.empty()) request.encoding = encoding;
      std::string joined;
      for (bool more = true; more;) {
        const Excerpt page = read_excerpt(workspace, request, {}).value();
        ASSERT_EQ(page.encoding, encoding);
        ASSERT_TRUE(is_utf8(page.content) && !page.content.empty());
        ASSERT_LE(page.content.size(), std::max<size_t>(max_bytes, 4));
        joined += page.content;
        request.start = page.next;
        more = page.cut_by.has_value();
      }
      ASSERT_TRUE(joined == text) << encoding.label() << " by " << max_bytes;
    }
  }
}

}  // namespace
}  // namespace cordon::files
