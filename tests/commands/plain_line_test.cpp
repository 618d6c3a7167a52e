// The shortcut around bash, held against the installed bash.

#include "commands/cell/plain_line.h"

#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "support/project.h"

namespace cordon::cell {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const Variables with_path{{"PATH", "/usr/bin"}};

TEST(PlainLine, IsLiteralWordsThatNameAProgram) {
  const auto shortcut = shortcut_for(R"( git  diff HEAD~1 -G'a $b' "it's" '')", {{"PATH", "/a:/b/:~/c:/d"}});
  EXPECT_THAT(shortcut.argv, ElementsAre("git", "diff", "HEAD~1", "-Ga $b", "it's", ""));
  EXPECT_THAT(shortcut.places, ElementsAre("/a/git", "/b/git"));
  EXPECT_THAT(shortcut_for("./run x", with_path).places, ElementsAre("./run"));
}

TEST(PlainLine, LeavesEverythingElseToBash) {
  for (const char* line :
       {"",     " ",    "''",     "A=1 ls",   "%1",    "ls; ls",    "ls\nls", "ls | cat", "ls &",   "ls > a",
        "ls *", "ls ~", "ls a=~", "ls {a,b}", "ls $A", "ls \"$A\"", "ls `a`", "ls 'a",    "ls # a", "'[' a"})
    EXPECT_THAT(shortcut_for(line, with_path).places, IsEmpty()) << line;
  EXPECT_THAT(shortcut_for("ls", {}).places, IsEmpty());
  for (const char* name : {"BASH_ENV", "BASH_FUNC_ls%%", "EXECIGNORE", "SSH_CLIENT"})
    EXPECT_THAT(shortcut_for("ls", {{"PATH", "/usr/bin"}, {name, "x"}}).places, IsEmpty()) << name;
}

TEST(PlainLine, NamesNoBuiltinOrReservedWord) {
  const std::string words = support::Project().sh("compgen -b -k");
  ASSERT_THAT(words, testing::HasSubstr("shopt\n"));
  for (const std::string_view word : split(words, '\n'))
    EXPECT_THAT(shortcut_for(word, with_path).places, IsEmpty()) << word;
}

TEST(PlainLine, HasOnlyVariablesThatBashPassesOnUnchanged) {
  const std::string changed = support::Project().sh(R"sh(
    for name in $(env -i bash -c 'compgen -v') OLDPWD PS0 PS1 PS2 PS3 LINES COLUMNS FUNCNAME GLOBIGNORE CDPATH ENV \
        HISTSIZE HISTFILE MAILCHECK POSIXLY_CORRECT TMOUT IGNOREEOF REPLY OPTARG LC_ALL; do
      seen=$(env -i "$name=7" /bin/bash -c /usr/bin/env </dev/null 2>/dev/null | sort) || true
      due=$(printf '%s\n' "$name=7" "PWD=$(pwd -P)" SHLVL=0 _=/usr/bin/env | sort)
      [[ $seen == "$due" ]] || echo "$name"
    done)sh");
  ASSERT_THAT(changed, testing::AllOf(testing::HasSubstr("SHLVL"), testing::Not(testing::HasSubstr("TERM"))));
  for (const std::string_view name : split(trim(changed), '\n'))
    EXPECT_THAT(shortcut_for("ls", {{"PATH", "/usr/bin"}, {std::string(name), "7"}}).places, IsEmpty())
        << name;
}

TEST(PlainLine, HasTheWordsThatBashFinds) {
  std::mt19937 random(1);
  constexpr std::string_view common = "aa1  ''\"\"~=:/";
  std::string script = "show() { printf '<%s>' \"$@\"; echo; }\n";
  std::string expected;
  for (int tries = 0; tries < 50'000; ++tries) {
    std::string line = "show ";
    for (size_t left = 1 + random() % 9; left > 0; --left)
      line += random() % 4 == 0 ? static_cast<char>(1 + random() % 255) : common[random() % common.size()];
    const std::vector<std::string> words = shortcut_for(line, with_path).argv;
    if (words.size() < 2) continue;
    script += line + "\n";
    for (size_t i = 1; i < words.size(); ++i) expected += "<" + words[i] + ">";
    expected += '\n';
  }
  const support::Project project;
  for (const char* name : {"a", "1", "aa"}) project.write(name, "");
  project.write("script", script);
  EXPECT_GT(std::ranges::count(expected, '\n'), 5'000);
  EXPECT_TRUE(project.sh("bash script") == expected);
}

}  // namespace
}  // namespace cordon::cell
