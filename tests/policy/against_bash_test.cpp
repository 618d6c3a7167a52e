#include <algorithm>
#include <random>

#include <gtest/gtest.h>

#include "base/text.h"
#include "policy/fields.h"
#include "policy/shell.h"
#include "support/project.h"

namespace cordon::policy {
namespace {

/// Makes words whose value needs nothing but the shell's own syntax.
class WordMaker {
 public:
  explicit WordMaker(unsigned seed) : random_(seed) {}

  std::string word(int depth = 0) {
    std::string text = piece(depth);
    while (random_() % 3 != 0) text += piece(depth);
    return text;
  }

 private:
  std::string any_of(std::initializer_list<std::string_view> choices, size_t most) {
    std::string text;
    for (size_t count = 1 + random_() % most; count > 0; --count)
      text += choices.begin()[random_() % choices.size()];
    return text;
  }

  std::string piece(int depth) {
    switch (random_() % (depth < 1 ? 8 : 6)) {
      case 0:
        return any_of({"a", "b7", "-", "/", "=", "x#", "%", "+", "é", "]", "!", "a\\\nb", ":"}, 3);
      case 1:
        return "\\" +
               any_of({" ", "'", "\"", "\\", "$", "`", ";", "(", "#", "n", "{", ",", "*", "~", "<"}, 1);
      case 2:
        return "'" + any_of({"", "a", " ", "\"", "\\", "$x", "`", "\n", "\\\n", "{a,b}", ")", "#", "*"}, 4) +
               "'";
      case 3:
        return "\"" +
               any_of({"", "a", " ", "'", "\\\"", "\\\\", "\\$", "\\`", "\\a", "\n", "\\\n", "$ ", "$'", ",",
                       "|"},
                      4) +
               "\"";
      case 4:
        return "$'" +
               any_of({"",      "z",    "\\n",   "\\t",  "\\'",     "\\\\",    "\\e",         "\\x41",
                       "\\x4z", "\\xz", "\\101", "\\18", "\\u00e9", "\\u20ac", "\\U0001F600", "\\cB",
                       "\\q",   "\\0z", "\"",    "$x",   "\\?"},
                      4) +
               "'";
      case 5:
        return "$\"" + any_of({"a", " ", "\\\""}, 2) + "\"";
      case 6:
        return "{" + word(depth + 1) + "," + (random_() % 4 == 0 ? "" : word(depth + 1)) + "}";
      default:
        return "\"$(cat <<" + any_of({"'E'", "E", "-E", "\\E", " \"E\""}, 1) + "\n" +
               any_of({"a", " ", "\n", "\t", "'", "\"", ")", "(", "\\$x", "\\\\", "\\\"", "#", "xE"}, 6) +
               "\nE\n)\"";
    }
  }

  std::mt19937 random_;
};

TEST(ShellParser, GivesTheSameWordsAsBash) {
  const support::Project project;
  WordMaker maker(20260101);
  std::vector<std::string> lines;
  std::vector<std::string> ours;
  while (lines.size() < 600) {
    const std::string line = "show " + maker.word() + " \t" + maker.word();
    const shell::Parsed parsed = shell::parse(line);
    ASSERT_EQ(parsed.problem, "") << line;
    ASSERT_EQ(parsed.script.size(), 1) << line;
    const std::vector<Field> fields = expand(parsed.script[0].words);
    // Braces that multiply past the budget are unknown by design.
    if (!std::ranges::all_of(fields, &Field::is_known) && std::ranges::count(line, '{') > 3) continue;
    std::string words;
    for (const Field& field : Fields(fields).subspan(1)) words += "<" + field.text + ">";
    lines.push_back(line);
    ours.push_back(words);
  }
  project.write("words.sh",
                "show() { for w; do printf '<%s>' \"$w\"; done; printf '\\0'; }\n" + join(lines, "\n"));
  const std::string output = project.sh("bash words.sh");
  const std::vector<std::string_view> theirs = split(output, '\0');
  ASSERT_EQ(theirs.size(), lines.size() + 1);
  for (size_t i = 0; i < lines.size(); ++i) ASSERT_EQ(ours[i], theirs[i]) << lines[i];
}

TEST(ShellQuote, SurvivesBash) {
  const support::Project project;
  for (const std::string text : {"", "plain", "it's", "a b\n\"c\" $d `e` \\ ~ {f,g} * !", "\x1b\xff"}) {
    EXPECT_EQ(project.sh("printf %s. " + shell_quote(text)), text + ".");
  }
}

}  // namespace
}  // namespace cordon::policy
