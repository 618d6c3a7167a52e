// The parser's reading of one word: quotes, escapes, expansions and substitutions.

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <utility>

#include "policy/shell_parser.h"

namespace cordon::policy::shell {
namespace {

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_one_of(char c, std::string_view set) {
  return set.contains(c);
}

void append(Word& word, std::string_view text, bool quoted) {
  word.text += text;
  word.quoted.resize(word.text.size(), quoted);
}

void append(Word& word, char c, bool quoted) {
  word.text += c;
  word.quoted.push_back(quoted);
}

/// Adds an expansion whose value is unknown, keeping the substitutions found inside it.
void append_expansion(Word& word, Word inside = {}) {
  append(word, unknown, true);
  for (Script& script : inside.substitutions) word.substitutions.push_back(std::move(script));
}

std::string encode_utf8(uint32_t point) {
  if (point < 0x80) return {static_cast<char>(point)};
  // Bash goes on past Unicode's end, as UTF-8 once did.
  if (point >> 31 != 0) return {};
  int more = 1;
  while (point >> (5 * more + 6) != 0) ++more;
  std::string bytes(1, static_cast<char>((0xFF80U >> more) | (point >> (6 * more))));
  for (int i = more - 1; i >= 0; --i) bytes += static_cast<char>(0x80 | ((point >> (6 * i)) & 0x3F));
  return bytes;
}

std::optional<uint32_t> take_number(std::string_view& text, size_t max_digits, int base) {
  const std::string_view digits = text.substr(0, max_digits);
  uint32_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(end - digits.begin());
  return value;
}

/// Decodes what follows a backslash in $'...', and removes it from `text`, which is not empty.
std::string take_ansi_escape(std::string_view& text) {
  constexpr std::string_view letters = "abeEfnrtv\\'\"?";
  constexpr std::string_view meanings = "\a\b\x1b\x1b\f\n\r\t\v\\'\"?";
  if (const auto octal = take_number(text, 3, 8)) return {static_cast<char>(*octal)};
  const char letter = text.front();
  text.remove_prefix(1);
  if (letters.contains(letter)) return {meanings[letters.find(letter)]};
  if (letter == 'x') {
    if (const auto byte = take_number(text, 2, 16)) return {static_cast<char>(*byte)};
  } else if (letter == 'u' || letter == 'U') {
    if (const auto point = take_number(text, letter == 'u' ? 4 : 8, 16)) return encode_utf8(*point);
  } else if (letter == 'c' && !text.empty()) {
    const char key = text.front();
    text.remove_prefix(text.starts_with("\\\\") ? 2 : 1);
    return {key == '?' ? '\x7f' : static_cast<char>(key & 0x1F)};
  }
  return {'\\', letter};
}

/// The heredoc of a script that is `cat <<EOF` and nothing more.
const Word* only_heredoc(const Script& script) {
  if (script.size() != 1) return nullptr;
  const Statement& cat = script.front();
  if (cat.kind != Statement::Kind::simple || cat.joint != Statement::Joint::sequence || cat.prefixed ||
      !cat.assignments.empty() || cat.words.size() != 1 || cat.words.front().text != "cat" ||
      cat.redirections.size() != 1) {
    return nullptr;
  }
  const Redirection& input = cat.redirections.front();
  const bool plain =
      input.kind == Redirection::Kind::text && input.replaces_stdin() && input.target->substitutions.empty();
  return plain ? input.target.get() : nullptr;
}

/// The index of the parenthesis that closes the one at the start of `text`, or its size.
size_t closing_parenthesis(std::string_view text) {
  size_t open = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '\'' || text[i] == '"') {
      i = std::min(text.find(text[i], i + 1), text.size());
    } else if (text[i] == '(') {
      ++open;
    } else if (text[i] == ')' && --open == 0) {
      return i;
    }
  }
  return text.size();
}

}  // namespace

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_';
}

bool is_assignment(const Word& word) {
  const std::string& text = word.text;
  size_t end = 0;
  while (end < text.size() && is_name_character(text[end]) && !word.quoted[end]) ++end;
  if (end == 0 || is_digit(text[0])) return false;
  for (size_t open = 0; end < text.size() && (open > 0 || text[end] == '['); ++end) {
    if (!word.quoted[end] && text[end] == '[') ++open;
    if (!word.quoted[end] && text[end] == ']') --open;
  }
  if (text[end] == '+') ++end;
  return text[end] == '=' && !word.quoted[end];
}

bool Parser::at_word() const {
  if (at_end()) return false;
  return !is_one_of(peek(), " \t\n;&|()<>") || (is_one_of(peek(), "<>") && peek(1) == '(');
}

Word Parser::word(Subscript subscript_at) {
  count_part();
  Word word;
  if (!at_word()) unexpected();
  if (subscript_at == Subscript::after_name && !is_digit(peek())) {
    while (is_name_character(peek()) || (peek() == '\\' && peek(1) == '\n')) word_part(word);
  }
  if (peek() == '[' && (subscript_at == Subscript::at_start || !word.text.empty())) subscript(word);
  while (at_word()) word_part(word);
  if (peek() == '(' && word.text.ends_with('=') && is_assignment(word)) array(word);
  return word;
}

/// The right side of a match in `[[ ]]`. Whatever stands in its parentheses is part of it.
Word Parser::pattern(bool is_regex) {
  count_part();
  Word word;
  for (size_t open = 0; !at_end(); word_part(word)) {
    if (open == 0 && !at_word() && peek() != '(' && !(is_regex && peek() == '|')) break;
    if (peek() == '(') ++open;
    if (peek() == ')') --open;
  }
  return word;
}

void Parser::word_part(Word& word) {
  if (take("\\\n")) return;
  if (take("<(") || take(">(")) {
    substitution(word, false);
    return;
  }
  const size_t size_before = word.text.size();
  const char c = next();
  if (c == '\\' && !at_end()) {
    word.has_quotes = true;
    append(word, next(), true);
  } else if (c == '\'') {
    single_quoted(word);
  } else if (c == '"') {
    expanding_text(word, '"');
  } else if (c == '`') {
    backticks(word, false);
  } else if (c == '$') {
    dollar(word, false);
  } else {
    append(word, c, false);
  }
  if (word.text.size() == size_before) word.empty_quotes.push_back(size_before);
}

void Parser::single_quoted(Word& word) {
  word.has_quotes = true;
  const std::string_view text = rest_.substr(0, rest_.find('\''));
  append(word, text, true);
  rest_.remove_prefix(text.size());
  if (!take("'")) give_up("a quote is not closed");
}

void Parser::ansi_quoted(Word& word) {
  word.has_quotes = true;
  size_t end = 0;
  while (end < rest_.size() && rest_[end] != '\'') end += rest_[end] == '\\' ? 2 : 1;
  std::string_view text = rest_.substr(0, end);
  rest_.remove_prefix(text.size());
  if (!take("'")) give_up("a quote is not closed");

  std::string decoded;
  while (!text.empty()) {
    const char c = text.front();
    text.remove_prefix(1);
    decoded += c == '\\' && !text.empty() ? take_ansi_escape(text) : std::string(1, c);
  }
  // Bash keeps it as a C string.
  append(word, std::string_view(decoded).substr(0, decoded.find('\0')), true);
}

/// The inside of double quotes. With a `closer` of NUL, all the text that is left, as a heredoc expands it.
void Parser::expanding_text(Word& word, char closer) {
  word.has_quotes = true;
  while (!at_end() && peek() != closer) {
    if (take("\\\n")) continue;
    const char c = next();
    if (c == '\\' && !at_end() && (is_one_of(peek(), "$`\\") || peek() == closer)) {
      append(word, next(), true);
    } else if (c == '`') {
      backticks(word, closer == '"');
    } else if (c == '$') {
      dollar(word, true);
    } else {
      append(word, c, true);
    }
  }
  if (next() != closer) give_up("a quote is not closed");
}

void Parser::dollar(Word& word, bool quoted) {
  const Nesting nesting(*this);
  while (take("\\\n")) {
  }
  if (arithmetic(word)) return;
  const bool is_home =
      rest_.starts_with("{HOME}") || (rest_.starts_with("HOME") && !is_name_character(peek(4)));
  word.starts_with_home |= is_home && word.text.empty();
  if (take("(")) {
    substitution(word, quoted);
  } else if (take("{")) {
    parameter(word, quoted);
  } else if (!quoted && take("'")) {
    ansi_quoted(word);
  } else if (!quoted && take("\"")) {
    expanding_text(word, '"');
  } else if (peek() == '[') {
    Word inside;
    subscript(inside);
    append_expansion(word, std::move(inside));
  } else if (is_digit(peek()) || is_one_of(peek(), "@*#?-$!")) {
    next();
    append_expansion(word);
  } else if (is_name_character(peek())) {
    std::string name;
    while (is_name_character(peek())) name += next();
    word.references.push_back({word.text.size(), quoted, std::move(name)});
    append_expansion(word);
  } else if (!quoted && is_one_of(peek(), ",}")) {
    // Braces may put a name after it: "{a,$}b" is "ab" and "$b".
    append_expansion(word);
  } else {
    append(word, '$', true);
  }
}

void Parser::parameter(Word& word, bool quoted) {
  if (is_one_of(peek(), " \t\n|")) give_up("`${ ...; }` is not supported");
  Word inside;
  while (!at_end() && peek() != '}') expression_part(inside, quoted);
  if (!take("}")) give_up("`${` is not closed");
  if (!inside.text.empty() && !inside.has_quotes && std::ranges::all_of(inside.text, is_name_character))
    word.references.push_back({word.text.size(), quoted, inside.text});
  append_expansion(word, std::move(inside));
}

void Parser::subscript(Word& word) {
  size_t open = 0;
  do {
    if (is_one_of(peek(), "<>") && peek(1) == '(') unexpected();
    if (peek() == '[') ++open;
    if (peek() == ']') --open;
    expression_part(word, false);
  } while (open > 0 && !at_end());
  if (open > 0) give_up("`[` is not closed");
}

/// In `${...}` and in a subscript, single quotes hide the closing bracket but may not stop a substitution.
void Parser::expression_part(Word& word, bool quoted) {
  Word span;
  if (take("'")) {
    single_quoted(span);
  } else if (take("$'")) {
    ansi_quoted(span);
  } else {
    return word_part(word);
  }
  // Here sh does not pair them as bash does.
  if (quoted && span.text.contains('}')) give_up("the end of a `${` is unclear");
  Parser(span.text, progress_).expanding_text(word, '\0');
}

/// Reads `((...))`. Reads nothing where the two parentheses close apart, since they are subshells then.
bool Parser::arithmetic(Word& word) {
  if (peek() != '(' || peek(1) != '(') return false;
  const size_t length = closing_parenthesis(rest_.substr(1));
  if (length > progress_.lookahead) give_up("it has too many parentheses");
  progress_.lookahead -= std::min(length, progress_.lookahead);
  if (peek(length + 2) != ')') return false;
  Word inside;
  Parser(rest_.substr(2, length - 1), progress_).expanding_text(inside, '\0');
  rest_.remove_prefix(length + 3);
  append_expansion(word, std::move(inside));
  return true;
}

void Parser::substitution(Word& word, bool quoted) {
  count_part();
  std::vector<Heredoc> outer_heredocs = std::exchange(heredocs_, {});
  const bool was_inside = std::exchange(in_substitution_, true);
  Script script = list();
  expect(")");
  if (!heredocs_.empty()) give_up("a heredoc has no text");
  in_substitution_ = was_inside;
  heredocs_ = std::move(outer_heredocs);

  const Word* heredoc = only_heredoc(script);
  if (heredoc != nullptr && quoted) {
    append(word, std::string_view(heredoc->text).substr(0, heredoc->text.find_last_not_of('\n') + 1), true);
    return;
  }
  if (heredoc == nullptr)
    word.references.push_back({word.text.size(), quoted, "", word.substitutions.size()});
  append_expansion(word);
  if (heredoc == nullptr) word.substitutions.push_back(std::move(script));
}

void Parser::backticks(Word& word, bool quoted) {
  count_part();
  std::string text;
  while (!at_end() && peek() != '`') {
    if (take("\\\n")) continue;
    const char c = next();
    const bool escapes = c == '\\' && (is_one_of(peek(), "$`\\") || (quoted && peek() == '"'));
    text += escapes ? next() : c;
  }
  if (!take("`")) give_up("a backtick is not closed");
  append_expansion(word);
  word.substitutions.push_back(Parser(text, progress_).whole_script());
}

void Parser::array(Word& word) {
  const Nesting nesting(*this);
  take("(");
  for (skip_lines(); at_word(); skip_lines()) append_expansion(word, this->word(Subscript::at_start));
  expect(")");
  // Bash would take the whole for one ordinary word.
  if (at_word()) unexpected();
}

}  // namespace cordon::policy::shell
