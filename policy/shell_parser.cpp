#include "policy/shell_parser.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "base/text.h"
#include "policy/options.h"

namespace cordon::policy::shell {
namespace {

constexpr int max_nesting = 40;
constexpr size_t max_parts = 100'000;

using Joint = Statement::Joint;

struct RedirectionSymbol {
  std::string_view text;
  Redirection::Kind kind;
};

// A symbol comes before those that it starts with.
constexpr auto redirection_symbols = std::to_array<RedirectionSymbol>({
    {"<<<", Redirection::Kind::text},
    {"<<-", Redirection::Kind::text},
    {"<<", Redirection::Kind::text},
    {"<&", Redirection::Kind::duplicate},
    {"<>", Redirection::Kind::write},
    {"<", Redirection::Kind::read},
    {">&", Redirection::Kind::duplicate},
    {">>", Redirection::Kind::write},
    {">|", Redirection::Kind::write},
    {">", Redirection::Kind::write},
    {"&>>", Redirection::Kind::write},
    {"&>", Redirection::Kind::write},
});

/// The length of the `2` or `{name}` that would belong to a redirection at the start of `text`.
size_t descriptor_length(std::string_view text) {
  if (!text.starts_with('{')) return std::min(text.find_first_not_of("0123456789"), text.size());
  size_t length = 1;
  while (length < text.size() && is_name_character(text[length])) ++length;
  return length > 1 && text.substr(length).starts_with('}') ? length + 1 : 0;
}

bool ends_in_continuation(std::string_view line) {
  return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

}  // namespace

Parsed parse(std::string_view text) {
  if (text.contains(unknown)) return {.problem = "it has a NUL byte"};
  Progress progress{.lookahead = max_nesting * text.size()};
  Script script = Parser(text, progress).whole_script();
  return {std::move(script), std::move(progress.problem)};
}

Parser::Nesting::Nesting(Parser& parser) : depth_(parser.progress_.depth) {
  if (++depth_ > max_nesting) parser.give_up("it is nested too deeply");
}

char Parser::next() {
  const char c = peek();
  if (!at_end()) rest_.remove_prefix(1);
  return c;
}

bool Parser::take(std::string_view text) {
  if (at_end() || !rest_.starts_with(text)) return false;
  rest_.remove_prefix(text.size());
  return true;
}

void Parser::give_up(std::string_view problem) {
  if (progress_.problem.empty()) progress_.problem = problem;
}

void Parser::unexpected() {
  give_up(at_end() ? "it ends too early" : fmt::format("`{}` is unexpected", excerpt(rest_, 20)));
}

void Parser::count_part() {
  if (++progress_.parts > max_parts) give_up("it has too many words");
}

void Parser::skip_blanks() {
  while (take(" ") || take("\t") || take("\\\n")) {
  }
  if (peek() == '#') rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
}

void Parser::skip_lines() {
  for (skip_blanks(); take("\n"); skip_blanks()) read_heredocs();
}

Script Parser::whole_script() {
  Script script = list();
  if (!at_end()) unexpected();
  return script;
}

/// The next word as written, if it is short enough to be a reserved one.
std::string_view Parser::keyword() const {
  if (at_end()) return {};
  const std::string_view start = rest_.substr(0, 10);
  return start.substr(0, start.find_first_of(" \t\n;&|()<>"));
}

bool Parser::take_keyword(std::string_view word) {
  return keyword() == word && take(word);
}

void Parser::expect(std::string_view token) {
  if (!(token == ")" ? take(token) : take_keyword(token))) unexpected();
}

bool Parser::at_list_end() const {
  return at_end() || peek() == ')' || rest_.starts_with(";;") || rest_.starts_with(";&") ||
         listed("then elif else fi do done esac }", keyword());
}

Script Parser::list() {
  Script script;
  bool must_go_on = false;
  for (skip_lines(); !at_list_end(); skip_lines()) {
    Statement& last = script.emplace_back(statement());
    skip_blanks();
    must_go_on = true;
    if (take("&&")) {
      last.joint = Joint::on_success;
    } else if (take("||")) {
      last.joint = Joint::on_failure;
    } else if (take("|&")) {
      last.joint = Joint::pipe;
      Parser("2>&1", progress_).redirection(last);
    } else if (take("|")) {
      last.joint = Joint::pipe;
    } else {
      must_go_on = false;
      if (take("&")) {
        last.joint = Joint::background;
      } else if (!at_list_end() && peek() != '\n' && !take(";")) {
        unexpected();
      }
    }
  }
  if (must_go_on) unexpected();
  return script;
}

Script Parser::list_until(std::string_view closer) {
  Script script = list();
  if (script.empty()) unexpected();
  expect(closer);
  return script;
}

Statement Parser::statement() {
  const Nesting nesting(*this);
  count_part();
  Statement statement;
  while (take_keyword("!") || take_keyword("time") || (statement.prefixed && take_keyword("-p"))) {
    statement.prefixed = true;
    skip_blanks();
  }
  if (take_keyword("function")) {
    skip_blanks();
    word();
    function_body(statement);
  } else if (keyword() == "coproc") {
    give_up("coproc is not supported");
  } else if (!compound(statement)) {
    simple_command(statement);
  }
  return statement;
}

bool Parser::compound(Statement& statement) {
  statement.kind = Statement::Kind::control;
  if (Word expression; arithmetic(expression)) {
    statement.words.push_back(std::move(expression));
  } else if (take("(")) {
    statement.kind = Statement::Kind::subshell;
    statement.bodies.push_back(list_until(")"));
  } else if (take_keyword("{")) {
    statement.kind = Statement::Kind::group;
    statement.bodies.push_back(list_until("}"));
  } else if (take_keyword("if")) {
    if_clause(statement);
  } else if (take_keyword("while") || take_keyword("until")) {
    statement.bodies.push_back(list_until("do"));
    statement.bodies.push_back(list_until("done"));
  } else if (take_keyword("for") || take_keyword("select")) {
    for_clause(statement);
  } else if (take_keyword("case")) {
    case_clause(statement);
  } else if (take_keyword("[[")) {
    test_clause(statement);
  } else {
    statement.kind = Statement::Kind::simple;
    return false;
  }
  skip_blanks();
  while (redirection(statement)) skip_blanks();
  return true;
}

void Parser::if_clause(Statement& statement) {
  do {
    statement.bodies.push_back(list_until("then"));
    statement.bodies.push_back(list());
  } while (take_keyword("elif"));
  if (take_keyword("else")) statement.bodies.push_back(list());
  expect("fi");
}

void Parser::for_clause(Statement& statement) {
  skip_blanks();
  if (!arithmetic(statement.words.emplace_back())) {
    word();
    skip_lines();
    if (take_keyword("in")) {
      for (skip_blanks(); at_word(); skip_blanks()) statement.words.push_back(word());
    }
  }
  skip_blanks();
  take(";");
  skip_lines();
  const bool braces = take_keyword("{");
  if (!braces) expect("do");
  statement.bodies.push_back(list_until(braces ? "}" : "done"));
}

void Parser::case_clause(Statement& statement) {
  skip_blanks();
  statement.words.push_back(word());
  skip_lines();
  expect("in");
  for (skip_lines(); !at_end() && keyword() != "esac"; skip_lines()) {
    take("(");
    do {
      skip_blanks();
      statement.words.push_back(word());
      skip_blanks();
    } while (take("|"));
    expect(")");
    statement.bodies.push_back(list());
    if (!take(";;&") && !take(";;") && !take(";&")) break;
  }
  expect("esac");
}

void Parser::test_clause(Statement& statement) {
  // Only the words matter, so the operators between them are passed over.
  for (skip_lines(); !at_end() && keyword() != "]]"; skip_lines()) {
    if (!at_word() && (take("&&") || take("||") || take("(") || take(")") || take("<") || take(">")))
      continue;
    const Word& last = statement.words.emplace_back(word());
    skip_blanks();
    if (!last.has_quotes && listed("=~ == = !=", last.text) && keyword() != "]]")
      statement.words.push_back(pattern(last.text == "=~"));
  }
  expect("]]");
}

void Parser::function_body(Statement& statement) {
  skip_blanks();
  if (take("(")) {
    skip_blanks();
    expect(")");
  }
  skip_lines();
  statement = {.kind = Statement::Kind::function};
  if (!compound(statement.bodies.emplace_back().emplace_back())) unexpected();
}

void Parser::simple_command(Statement& statement) {
  for (;; skip_blanks()) {
    if (redirection(statement)) continue;
    if (!at_word()) break;
    Word found = word(statement.words.empty() ? Subscript::after_name : Subscript::nowhere);
    const bool assigns = statement.words.empty() && is_assignment(found);
    (assigns ? statement.assignments : statement.words).push_back(std::move(found));
  }
  if (!statement.assignments.empty() || !statement.redirections.empty()) return;
  if (statement.words.empty()) unexpected();
  if (statement.words.size() == 1 && peek() == '(') function_body(statement);
}

bool Parser::redirection(Statement& statement) {
  if (at_end()) return false;
  const std::string_view descriptor = rest_.substr(0, descriptor_length(rest_));
  const std::string_view after = rest_.substr(descriptor.size());
  if (after.starts_with("<(") || after.starts_with(">(")) return false;
  if (!descriptor.empty() && after.starts_with('&')) return false;
  const auto symbol = std::ranges::find_if(
      redirection_symbols, [&](const RedirectionSymbol& known) { return after.starts_with(known.text); });
  if (symbol == redirection_symbols.end()) return false;

  rest_ = after.substr(symbol->text.size());
  skip_blanks();
  Redirection found{symbol->kind, std::string(descriptor), symbol->text, std::make_shared<Word>(word())};
  Word& target = *found.target;
  if (found.symbol == "<<<") {
    target.text += '\n';
    target.quoted.push_back(true);
  } else if (found.kind == Redirection::Kind::text) {
    if (target.text.contains(unknown)) give_up("a heredoc's delimiter has an expansion");
    heredocs_.push_back({target.text, !target.has_quotes, found.symbol == "<<-", found.target});
    target = {};
  } else if (found.symbol == ">&" && target.text.find_first_not_of("0123456789-") != std::string::npos) {
    found.kind = Redirection::Kind::write;
  }
  statement.redirections.push_back(std::move(found));
  return true;
}

std::string Parser::heredoc_text(const Heredoc& heredoc) {
  std::string text;
  while (!at_end()) {
    while (heredoc.strips_tabs && take("\t")) {
    }
    const std::string_view start = rest_;
    std::string line;
    for (bool continued = true; continued;) {
      const std::string_view part = rest_.substr(0, rest_.find('\n'));
      rest_.remove_prefix(part.size());
      continued = take("\n") && heredoc.expands && ends_in_continuation(part);
      line += part.substr(0, part.size() - (continued ? 1 : 0));
    }
    if (line == heredoc.delimiter) break;
    // Inside $( ), bash also ends a heredoc at a line that starts with the delimiter and has a parenthesis.
    if (in_substitution_ && line.starts_with(heredoc.delimiter) && line.contains(')')) {
      rest_ = start;
      if (!take(heredoc.delimiter) || !trim(rest_).starts_with(')')) give_up("a heredoc's end is unclear");
      break;
    }
    text += line;
    text += '\n';
  }
  return text;
}

void Parser::read_heredocs() {
  for (const Heredoc& heredoc : std::exchange(heredocs_, {})) {
    std::string text = heredoc_text(heredoc);
    if (heredoc.expands) {
      Parser(text, progress_).expanding_text(*heredoc.body, '\0');
    } else {
      heredoc.body->quoted.assign(text.size(), true);
      heredoc.body->text = std::move(text);
    }
  }
}

}  // namespace cordon::policy::shell
