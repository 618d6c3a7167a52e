#include "ops/formats/markdown.h"

#include "forms.h"

namespace cordon::formats {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

/// "LINE DESTINATION" for each link.
Strings links_in(std::string_view bytes) {
  const MarkdownFile file = parse_markdown(bytes);
  EXPECT_FALSE(file.fault) << file.fault->message;
  Strings links;
  for (const Link& link : file.links) links.push_back(fmt::format("{} {}", link.line, link.destination));
  return links;
}

Strings anchors_in(std::string_view bytes) {
  return parse_markdown(bytes).anchors;
}

TEST(MarkdownLinks, AreFoundInEverySyntax) {
  EXPECT_THAT(links_in("[a](one.md \"title\") ![b](<two words.png>)\n"
                       "[full][Ref] [ref][] [REF] [undefined][nope]\n"
                       "[![badge](b.svg)](c\\_d&amp;e.md) <https://example.com>\n"
                       "\n"
                       "[ref]: three.md\n"
                       "[unused]: four.md\n"),
              ElementsAre("1 one.md", "1 two words.png", "2 three.md", "2 three.md", "2 three.md", "3 b.svg",
                          "3 c_d&e.md", "3 https://example.com"));
}

TEST(MarkdownLinks, AreFoundInHtml) {
  EXPECT_THAT(
      links_in("<p align=center>\n<A HREF='a.md?x&amp;y'><img\n  src=b.png srcset=\"c.png 1x, d.png 2x\">\n"
               "</p>\n\ntext\nand <a href=\"e.md\">e</a>\n"),
      ElementsAre("2 a.md?x&y", "3 b.png", "3 c.png", "3 d.png", "7 e.md"));
}

TEST(MarkdownLinks, AreNotFoundInCodeCommentsOrFrontMatter) {
  EXPECT_THAT(links_in("---\ntitle: '[a](no)'\n---\n`[a](no)` ``<a href=no>`` \\[a](no) <!-- [a](no) -->\n\n"
                       "```\n[a](no)\n```\n\n    [a](no)\n\n<!--\n<a href=no>\n-->\n\n"
                       "- item\n  ~~~\n  [a](no)\n  ~~~\n\n<script>'<a href=no>'</script>\n\n[a](yes)\n"),
              ElementsAre("23 yes"));
}

TEST(MarkdownLinks, AreFoundBetweenTwoRulesAtTheTop) {
  const char* page = "---\n\n# Title\n\nSee [a](a.md) and https://example.com.\n\n---\n[b](b.md)\n";
  EXPECT_THAT(links_in(page), testing::IsSupersetOf({"5 a.md", "8 b.md"}));
  EXPECT_THAT(anchors_in(page), ElementsAre("title"));
}

TEST(MarkdownLinks, HaveTheirOwnLineWithinABlock) {
  EXPECT_THAT(links_in("[r]: a\n[r] `code\nspan]` hard\\\n[b](\nb\n) [c](c)\n\n"
                       "> quote\n> - [d](d)\nlazy [e](e)\n\n"
                       "above [f](f)\n| [g](g) | h |\n|---|---|\n| `\\|` | [i](i) |\n\n"
                       "note[^1]\n\n[^1]: word\n\n    [j](j)\n"),
              ElementsAre("2 a", "4 b", "6 c", "9 d", "10 e", "12 f", "13 g", "15 i", "21 j"));
  EXPECT_THAT(links_in("<ab:c&amp;d>\n[e](e) <img\nsrc=f>\nend\n"), ElementsAre("1 ab:c&d", "2 e", "3 f"));
}

TEST(MarkdownAnchors, AreNamedAsOnGitHub) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"# Hello, World!", "hello-world"},
      {"## `a.b(c, [d])` => *e*", "abc-d--e"},
      {"Set_ext\n---", "set_ext"},
      {"# [Link](x) &amp; <kbd>Key</kbd> ##", "link--key"},
      {"# Name ![badge](b.svg)", "name-"},
      {"# 🚀 Start", "-start"},
      {"# 👩\u200D💻 Team", "\u200D-team"},
      {"# ⚙\uFE0F Set-up", "\uFE0F-set-up"},
      {"# Установка и ЗАПУСК", "установка-и-запуск"},
      {"# 安装（可选）", "安装可选"},
      {"# हिन्दी", "हिन्दी"},
      {"# Über — “uns”", "über--uns"},
      {"<h2 align=center>In <b>HTML</b></h2>", "in-html"},
  };
  for (const auto& [text, anchor] : cases) EXPECT_THAT(anchors_in(text), ElementsAre(anchor)) << text;
}

TEST(MarkdownAnchors, RepeatedHeadingsAreNumbered) {
  EXPECT_THAT(anchors_in("# A\n# a\n# A-1\n# A\n```\n# A\n```\n"),
              UnorderedElementsAre("a", "a-1", "a-1-1", "a-2"));
}

TEST(MarkdownAnchors, ComeFromHtmlToo) {
  EXPECT_THAT(anchors_in("<a name=\"Old\"></a>\n\n# <span id='user-content-x'></span>Y\n\n`<a id=no>`\n"),
              UnorderedElementsAre("old", "x", "y"));
}

TEST(Markdown, ReadsTheSameHoweverItWasSaved) {
  for (const std::string& bytes :
       saved_forms("---\na: b\n---\n# Café\n\nTwo\n===\n[a](é.md)\n[r]\n\n[r]: b.md\n")) {
    EXPECT_THAT(links_in(bytes), ElementsAre("8 é.md", "9 b.md"));
    EXPECT_THAT(anchors_in(bytes), ElementsAre("café", "two"));
  }
}

TEST(Markdown, RefusesWhatItCannotRead) {
  const auto code_for = [](const std::string& bytes) {
    return parse_markdown(bytes).fault.value_or(Finding()).code;
  };
  EXPECT_EQ(code_for(std::string("a\0", 2)), "NOT_TEXT");
  EXPECT_EQ(code_for(std::string(max_markdown_bytes + 1, 'a')), "FILE_TOO_LARGE");
  const std::string definition = "[a]: " + std::string(100'000, 'x') + "\n\n";
  EXPECT_EQ(code_for(definition + repeated("[a] ", 3)), "");
  EXPECT_EQ(code_for(definition + repeated("[a] ", 500)), "MARKDOWN_TOO_COMPLEX");
  EXPECT_EQ(code_for(definition + repeated("[a] ", 50'000)), "MARKDOWN_TOO_COMPLEX");
  EXPECT_THAT(links_in(repeated("> ", 5'000) + "[a](deep)"), ElementsAre("1 deep"));
}

TEST(Destination, IsTakenApartAndDecoded) {
  const auto parts = [](std::string_view destination) {
    const auto target = local_target(destination);
    return target ? target->path + "|" + target->fragment : "remote";
  };
  EXPECT_EQ(parts("a%20b/%E4%B8%AD.md?raw=1#%C3%BC"), "a b/中.md|ü");
  EXPECT_EQ(parts("c%23.md#x"), "c#.md|x");
  EXPECT_EQ(parts("100%.md#a%2"), "100%.md|a%2");
  EXPECT_EQ(parts("a.md?plain=1#L3"), "a.md|");
  EXPECT_EQ(parts("#a:~:text=b"), "|a");
  EXPECT_EQ(parts("./a:b.md"), "./a:b.md|");
  for (const char* remote : {"https://a/b", "//a/b", "mailto:a@b", "git+ssh://a", "data:,x"})
    EXPECT_EQ(parts(remote), "remote") << remote;
}

TEST(FrontMatter, LiesBetweenTwoMarkersAtTheTop) {
  const auto parts = split_front_matter("--- \na: 1\n...\nbody\n");
  ASSERT_TRUE(parts);
  EXPECT_EQ(parts->yaml, "a: 1\n");
  EXPECT_EQ(parts->body, "body\n");
  EXPECT_EQ(parts->body_line, 4U);
  EXPECT_EQ(split_front_matter("---\n---").value().body, "");
  for (const char* none : {"", "---\na: 1\n", "\n---\na: 1\n---\n", "----\na\n---\n"})
    EXPECT_FALSE(split_front_matter(none)) << none;
}

}  // namespace
}  // namespace cordon::formats
