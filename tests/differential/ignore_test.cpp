#include "workspace/files/ignore.h"

#include <map>
#include <set>

#include "../workspace/fixture.h"
#include "support/dice.h"

namespace cordon::files {
namespace {

std::string random_rules(Dice& dice) {
  static const Strings names{"a",           "b",  "ab",   "a.o",  "*",     "*.o",     "a*",
                             "*b",          "?",  "**",   "[ab]", "[!a]*", "[a-c].o", "[]a]",
                             "[[:upper:]]", "[a", "\\#c", "#c",   "\\!d",  "e\\ ",    "e ",
                             "**b",         "é",  "A",    "a\\",  "*.*",   "[^.]?"};
  const std::string line_end = dice.one_in(4) ? "\r\n" : "\n";
  std::string text = dice.one_in(5) ? "\xEF\xBB\xBF" : "";
  for (size_t count = 1 + dice.below(5); count > 0; --count) {
    text += dice.pick({"", "", "", "!"});
    text += dice.pick({"", "", "", "/"});
    text += dice.pick(names);
    while (dice.one_in(3)) text += "/" + dice.pick(names);
    text += dice.pick({"", "", "", "/", "  "});
    if (count > 1 || dice.one_in(2)) text += line_end;
  }
  return text;
}

void grow_tree(const Tree& tree, Dice& dice, const std::string& folder, int depth) {
  if (dice.one_in(2)) tree.write(folder + ".gitignore", random_rules(dice));
  for (const char* name : {"a", "b", "ab", "a.o", "b.o", "a-b", "#c", "!d", "e ", "e", "é", "A", "]", ".h"}) {
    if (depth < 3 && dice.one_in(5)) {
      grow_tree(tree, dice, folder + name + "/", depth + 1);
    } else if (dice.one_in(3)) {
      tree.write(folder + name, "");
    }
  }
}

TEST(AgainstGit, RandomTreesListAlike) {
  for (const unsigned seed : support::seeds(25)) {
    Dice dice(seed);
    Tree tree;
    tree.sh(seed % 3 == 0 ? "git init -q --template= --object-format=sha256" : "git init -q --template=");
    tree.write("sub/file", "");
    grow_tree(tree, dice, "", 0);
    grow_tree(tree, dice, "sub/", 1);
    if (dice.one_in(2)) tree.write(".git/info/exclude", random_rules(dice));
    if (dice.one_in(2)) support::write_file(tree.home() + "/.config/git/ignore", random_rules(dice));
    tree.sh(fmt::format(
        "git ls-files -oz | sed -zn '0~9p' | git update-index --add -z --stdin; git add -fN sub/file; "
        "git update-index --index-version {}",
        2 + dice.below(3)));
    ASSERT_EQ(tree.files(), tree.files_by_git()) << "seed " << seed;
    tree.workspace += "/sub";
    ASSERT_EQ(tree.files(), tree.files_by_git()) << "in a subfolder, seed " << seed;
  }
}

/// Bytes of syntax in any order, so that many patterns are malformed.
std::string scrambled_rule(Dice& dice) {
  static const Strings atoms{"a", "a", "b", "*", "*",  "**", "?", "/", "/",  "[",
                             "]", "-", "!", "^", "\\", " ",  "#", ":", "\r", "\t"};
  static const Strings members{"a",  "b", "-", "]",         "[",         "!",  "^",
                               "\\", "/", ":", "[:alpha:]", "[:space:]", "[:", ":]"};
  for (;;) {
    std::string rule;
    for (size_t count = 1 + dice.below(5); count > 0; --count)
      rule += dice.one_in(6) ? "[" + dice.some(members, 4) + "]" : dice.pick(atoms);
    // Git 2.39 cuts off the plain start of a pattern, and then takes "a**/b" for "a" and "**/b". Its manual
    // says that those are ordinary asterisks, and Cordon follows the manual.
    const size_t wild = rule.find_first_of("*?[\\");
    const bool stars_follow_text =
        wild != std::string::npos && wild > 0 && rule[wild - 1] != '/' && rule.substr(wild, 2) == "**";
    if (!stars_follow_text) return rule;
  }
}

bool excludes_it_or_a_parent(const IgnoreRules::Chain& rules, std::string_view path) {
  if (!rules) return false;
  for (size_t end = path.find('/'); end != std::string_view::npos; end = path.find('/', end + 1)) {
    if (rules->excludes(path.substr(0, end), true)) return true;
  }
  return rules->excludes(path, false);
}

TEST(AgainstGit, ScrambledRulesIgnoreWhatCheckIgnoreSays) {
  const Strings letters{"a", "a",  "a", "b", "b", "-", "]",  "[", "!",
                        "^", "\\", " ", "#", ":", "*", "\t", "\v"};
  const Tree tree;
  tree.sh("git init -q --template=");
  for (const unsigned seed : support::seeds(5)) {
    Dice dice(seed);
    Strings rules(100);
    std::map<std::string, bool> ours;
    std::string asked;
    for (size_t folder = 0; folder < rules.size(); ++folder) {
      for (size_t count = 1 + dice.below(3); count > 0; --count) rules[folder] += scrambled_rule(dice) + "\n";
      tree.write(fmt::format("{}/.gitignore", folder), rules[folder]);
      const IgnoreRules::Chain parsed = IgnoreRules::parse(rules[folder], 0, nullptr);
      for (int count = 0; count < 40; ++count) {
        std::string path = dice.some(letters, 2);
        while (dice.one_in(2)) path += "/" + dice.some(letters, 2);
        ours[fmt::format("{}/{}", folder, path)] = excludes_it_or_a_parent(parsed, path);
      }
    }
    for (const auto& [path, ignored] : ours) asked += path + '\0';
    tree.write("asked", asked);
    const std::string answer = tree.sh("git check-ignore --no-index --stdin -z < asked");
    const auto listed = split(answer, '\0');
    const std::set<std::string_view> theirs(listed.begin(), listed.end());
    for (const auto& [path, ignored] : ours) {
      EXPECT_EQ(ignored, theirs.contains(path))
          << "seed " << seed << ": " << visible(path) << " under " << visible(rules[std::stoul(path)]);
    }
  }
}

}  // namespace
}  // namespace cordon::files
