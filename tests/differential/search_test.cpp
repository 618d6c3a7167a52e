#include <algorithm>

#include "../workspace/places.h"
#include "support/dice.h"
#include "support/machine.h"
#include "workspace/files/read.h"

namespace cordon::files {
namespace {

Strings places_by_ripgrep(const Tree& tree, const Query& query) {
  const auto finished = support::run(
      {"rg", "--hidden", "--sort=path", "--column", "--no-heading", query.regex ? "--no-fixed-strings" : "-F",
       query.case_sensitive ? "-s" : "-i", "-e", query.text, "."},
      tree.environment, tree.workspace);
  EXPECT_EQ(finished.errors, "");
  Strings places;
  for (const std::string_view line : split(finished.output, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() < 3) continue;
    // Its columns count bytes, and it gives none for an empty match at the very end of a file.
    const size_t bytes = fields.size() == 3 ? fields[2].size() : *parse_integer<size_t>(fields[2]) - 1;
    const size_t column = count_characters(fields.back().substr(0, bytes)) + 1;
    places.push_back(fmt::format("{}:{}:{}", fields[0].substr(2), fields[1], column));
  }
  return places;
}

const Strings search_words{"foo", "Foo",  "bar", "BAR", "k", "s",  "ask", "\u212A", "\u017F", "é",
                           "É",   "日本", " ",   "_",   "1", "42", ".",   "(",      "\t"};

void write_texts(const Tree& tree, support::Dice& dice) {
  for (const char* name : {".dot/a", "b", "c/d", "c/e", "f"}) {
    // One file is all ASCII, and one lacks the two letters that make the prefilter stand aside.
    Strings usable = search_words;
    std::erase_if(usable, [&](const std::string& word) {
      return (name[0] == 'b' && word[0] < 0) || (name[0] == 'f' && (word == "\u212A" || word == "\u017F"));
    });
    std::string text;
    for (int line = 0; line < 80; ++line) text += (dice.one_in(20) ? "" : dice.some(usable, 9)) + "\n";
    tree.write(name, dice.one_in(3) ? text + dice.some(usable, 3) : text);
  }
  tree.write("binary", std::string("foo\n\0\0\1", 7));
}

Query random_query(support::Dice& dice) {
  static const Strings parts{
      "foo",       "bar",    "ask",         "k",         "S",       "É",        "日本",
      ".",         ".*",     "[0-9]+",      "(foo|bar)", "(a|42)?", "[a-f]{2}", "o+",
      "\\(",       "[^a-z]", "|foo",        "(?i:bAr)",  "(ask|é)", " *_",      "\\p{Lu}",
      "(1|)",      "[ks]",   "(?-i:F)",     "\\s",       "\\S+?",   "\\d",      "(fo{1,2}|ba.){2}",
      "\\x{212A}", "(^|_)",  "[[:upper:]]", "(?s:.)"};
  Query query{.regex = !dice.one_in(3), .case_sensitive = dice.one_in(2)};
  query.text = dice.some(query.regex ? parts : search_words, 3);
  if (query.regex && query.text.starts_with('|')) query.text.insert(0, "42");
  if (query.regex && dice.one_in(5)) query.text.insert(0, "^");
  if (query.regex && dice.one_in(5)) query.text += "$";
  return query;
}

TEST(AgainstRipgrep, RandomQueriesFindTheSamePlaces) {
  REQUIRE_OR_SKIP(support::on_path("rg"), "ripgrep is not installed");
  const Tree tree;
  for (const unsigned seed : support::seeds(6)) {
    support::Dice dice(seed);
    write_texts(tree, dice);
    for (int count = 0; count < 20; ++count) {
      const Query query = random_query(dice);
      const Strings ours = places_of(tree, query, dice.one_in(2) ? 97 : 1000);
      const Strings theirs = places_by_ripgrep(tree, query);
      const auto [one, other] = std::ranges::mismatch(ours, theirs);
      EXPECT_EQ(one == ours.end() ? "" : *one, other == theirs.end() ? "" : *other)
          << "seed " << seed << ": " << query.text << (query.case_sensitive ? " exactly" : " in any case");
    }
  }
}

}  // namespace
}  // namespace cordon::files
