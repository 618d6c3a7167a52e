#include "ops/formats/yaml.h"

#include <utility>

#include "forms.h"

namespace cordon::formats {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// "LINE CODE" for each finding.
Strings faults_in(std::string_view bytes) {
  Strings faults;
  for (const Finding& finding : parse_yaml(bytes).findings)
    faults.push_back(fmt::format("{} {}", finding.line, finding.code));
  return faults;
}

YamlNode only_document(std::string_view text) {
  const YamlFile file = parse_yaml(text);
  EXPECT_EQ(faults_in(text), Strings());
  EXPECT_EQ(file.documents.size(), 1U);
  return file.documents.at(0);
}

TEST(Yaml, AcceptsWhatIsValid) {
  for (const char* text : {
           "",
           "# only a comment\n",
           "---\n",
           "a: 1",
           "%YAML 1.2\n---\na: 1\n...\n",
           "a: |\n  --- not a marker\n  \ttab: inside\nb: >-\n  folded\n",
           "on:\n  push:\n    branches: [main, 'v*']\nrun: ${{ matrix.os }}\n",
           "a: [http://x/y?z=1, {b: c}]\n",
           "? [a, b]\n: 1\n? c\n",
           "a: !Ref b\nc: !!set {d, e}\n",
           "base: &b {x: 1}\nuse:\n  <<: *b\n  x: 2\n",
           "a: [1, 2,]\nb: {c: , d}\n",
           "a: \"it's\"\nb: 'it''s'\nc: it's\n",
           "a:\n- 1\n-\n- - 2\n",
           "1: a\n\"1\": b\n1.5: c\n",
           "a:\tb\n",
           "args: [--port, :8080]\n",
           "a: &x.y 1\nb: *x.y\n",
           "a: |\n \tstarts with a tab\n",
           "a:\n  'b': 1\nc:\nd: !!str\n\"e\": 2\n",
       }) {
    EXPECT_EQ(faults_in(text), Strings()) << text;
  }
}

TEST(Yaml, ASyntaxErrorNamesItsLineAndCause) {
  const std::vector<std::tuple<std::string, size_t, std::string>> cases{
      {"a: 1\n  b: 2\n", 2, "colon"},
      {"a:\n  b: 1\n c: 2\n", 3, "indentation"},
      {"a:\n\tb: 1\n", 2, "tab"},
      {"a: 1\nb: \"open\nc: 3\n", 2, "never closed"},
      {"a: [1, 2\n", 1, "]"},
      {"? -:\t-\n", 1, "item"},
      {"a: [1,, 2]\n", 1, "comma"},
      {"a: 1\nb\n", 2, "key: value"},
      {"a: *nowhere\n", 1, "anchor"},
      {"a: 1\nb: \"C:\\Users\"\n", 2, "backslash"},
      {"a: 1\nb: @me\n", 2, "quotes"},
      {"a: 1\nb: \x1b[0m\n", 2, "U+001B"},
      {"[a]\n[b]\n", 2, "after the document"},
      {"%YAML 1.2\na: 1\n", 2, "---"},
  };
  for (const auto& [text, line, words] : cases) {
    ASSERT_THAT(faults_in(text), ElementsAre(fmt::format("{} YAML_SYNTAX", line))) << text;
    EXPECT_THAT(parse_yaml(text).findings[0].message, HasSubstr(words)) << text;
  }
}

TEST(Yaml, FindsEachDuplicateKeyInAnySpelling) {
  EXPECT_THAT(faults_in("a: 1\n\"a\": 2\nb:\n  0x10: x\n  16: y\n  a: z\nc: {d: 1, d: 2}\n"),
              ElementsAre("2 YAML_DUPLICATE_KEY", "5 YAML_DUPLICATE_KEY", "7 YAML_DUPLICATE_KEY"));
  EXPECT_THAT(faults_in("? {a: 1, b: 2}\n: x\n? {b: 2, a: 1}\n: y\n"), ElementsAre("3 YAML_DUPLICATE_KEY"));
  EXPECT_EQ(parse_yaml("a: 1\nb: 2\na: 3\n").findings.at(0).message,
            "The key \"a\" is already set on line 1.");
}

TEST(Yaml, ChecksEveryDocumentAndGoesOnAfterABrokenOne) {
  const std::string text = "a: 1\n---\na: [\n---\na: 1\na: 2\n...\n---\nb: 1\n";
  EXPECT_THAT(faults_in(text), ElementsAre("3 YAML_SYNTAX", "6 YAML_DUPLICATE_KEY"));
  EXPECT_EQ(parse_yaml(text).documents.size(), 3U);
  EXPECT_THAT(faults_in("a: &x 1\n---\nb: *x\n"), ElementsAre("3 YAML_SYNTAX"));
  EXPECT_EQ(parse_yaml("a: 1\na: 2\n", 10).findings.at(0).line, 11U);
}

TEST(Yaml, ReadsTheSameHoweverItWasSaved) {
  for (const std::string& bytes : saved_forms("café: |\n  één\n  two\n---\nb: 1\nb: 2\n---\nc: [\n")) {
    EXPECT_THAT(faults_in(bytes), ElementsAre("6 YAML_DUPLICATE_KEY", "8 YAML_SYNTAX"));
    const YamlFile file = parse_yaml(bytes);
    ASSERT_NE(file.documents.at(0).find("café"), nullptr);
    EXPECT_EQ(file.documents[0].find("café")->text, "één\ntwo\n");
  }
  EXPECT_THAT(faults_in(std::string("a: \0", 4)), ElementsAre("0 NOT_TEXT"));
}

TEST(Yaml, ScalarsHaveTheCoreSchemasTypes) {
  using enum YamlType;
  std::vector<YamlType> types;
  const YamlNode list = only_document("[~, true, yes, 0o17, -1e3, '1', !!float 1, 1.2.3, a?b]");
  for (const YamlNode& item : list.items()) types.push_back(item.type);
  EXPECT_THAT(types, ElementsAre(null, boolean, string, integer, real, string, real, string, string));
  EXPECT_EQ(list.items().back().text, "a?b");
}

TEST(Yaml, AMapsOwnKeyWinsOverAMergedOne) {
  const YamlNode root = only_document("a: &a {x: 1, y: 2}\nb: &b {y: 3, z: 4}\nc:\n  <<: [*a, *b]\n  x: 5\n");
  const YamlNode& merged = *root.find("c");
  EXPECT_EQ(merged.find("x")->text + merged.find("y")->text + merged.find("z")->text, "524");
  EXPECT_EQ(merged.find("w"), nullptr);
}

TEST(Yaml, RefusesAliasesThatExpandTooFar) {
  const auto bomb = [](int levels) {
    std::string text = "a0: &a0 x\n";
    for (int level = 1; level <= levels; ++level)
      text += fmt::format("a{0}: &a{0} [{1}]\n", level, repeated(fmt::format("*a{},", level - 1), 10));
    return text;
  };
  EXPECT_EQ(faults_in(bomb(5)), Strings());
  EXPECT_THAT(faults_in(bomb(40)), ElementsAre("7 YAML_ALIAS_EXPANSION"));
  EXPECT_THAT(faults_in("a: &a [*a]\n"), ElementsAre("1 YAML_ALIAS_EXPANSION"));
  EXPECT_THAT(faults_in("a: &a " + std::string(40'000, 'x') + "\nb: [" + repeated("*a,", 1000) + "]\n"),
              ElementsAre("2 YAML_ALIAS_EXPANSION"));
}

TEST(Yaml, RefusesDeepNestingAndHugeFiles) {
  EXPECT_EQ(faults_in(repeated("[", max_yaml_depth) + repeated("]", max_yaml_depth)), Strings());
  EXPECT_THAT(faults_in(repeated("[", max_yaml_depth + 1) + repeated("]", max_yaml_depth + 1)),
              ElementsAre("1 YAML_TOO_DEEP"));
  for (const char* opener : {"[", "{a: ", "- ", "? "})
    EXPECT_THAT(faults_in(repeated(opener, 20'000)), ElementsAre("1 YAML_TOO_DEEP")) << opener;
  EXPECT_THAT(faults_in(repeated("{a: ", 300'000)), ElementsAre("1 YAML_TOO_COMPLEX"));
  const std::string deep = repeated("[", 60) + "@" + repeated("]", 60);
  EXPECT_THAT(faults_in("a: &a " + std::string(deep).replace(60, 1, "x") +
                        "\nb: " + std::string(deep).replace(60, 1, "*a")),
              ElementsAre("2 YAML_TOO_DEEP"));
  EXPECT_THAT(faults_in(std::string(max_yaml_bytes + 1, '#')), ElementsAre("0 FILE_TOO_LARGE"));
}

}  // namespace
}  // namespace cordon::formats
