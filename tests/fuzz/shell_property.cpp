#include <algorithm>
#include <string>

#include "../policy/made_up_machine.h"
#include "policy/fields.h"
#include "policy/git_calls.h"
#include "policy/shell.h"
#include "property.h"
#include "targets.h"

namespace cordon::fuzz {
namespace {

namespace shell = policy::shell;

void check_script(const shell::Script& script);

void check_word(const shell::Word& word) {
  require(word.quoted.size() == word.text.size(), "each byte is quoted or not", word.text);
  for (const size_t at : word.empty_quotes)
    require(at <= word.text.size(), "quotes lie in their word", word.text);
  require(!word.starts_with_home || !word.text.empty(), "a byte stands for the home folder");
  std::ranges::for_each(word.substitutions, check_script);
}

void check_script(const shell::Script& script) {
  for (const shell::Statement& statement : script) {
    std::ranges::for_each(statement.assignments, check_word);
    std::ranges::for_each(statement.words, check_word);
    for (const shell::Redirection& redirection : statement.redirections) check_word(*redirection.target);
    std::ranges::for_each(statement.bodies, check_script);
  }
}

void check_quoting(std::string_view text) {
  const std::string line = "echo " + policy::shell_quote(text);
  const shell::Parsed parsed = shell::parse(line);
  require(parsed.problem.empty() && parsed.script.size() == 1, "a quoted word ends no statement", line);
  const std::vector<policy::Field> fields = policy::expand(parsed.script[0].words);
  require(fields.size() == 2 && fields[1].is_literal() && !fields[1].starts_with_home,
          "a quoted word is one literal", line);
  require_same(fields[1].text, text, "a quoted word keeps its bytes");
}

/// Git gets to write `.git` unasked for this call, once the same rules have passed what the shell makes of
/// it.
void check_git_call(const std::vector<policy::Field>& words) {
  std::vector<std::string> arguments;
  arguments.reserve(words.size());
  for (const policy::Field& word : words) arguments.push_back(word.text);
  require(policy::could_expand_to(words, arguments), "a call of git matches its own words");
}

policy::Permissions permissions_in(const policy::Verdict& verdict) {
  policy::Permissions permissions;
  for (const policy::Need& need : verdict.needs) permissions.insert(need.permission);
  return permissions;
}

}  // namespace

/// The input is a command line. It is judged against a table, and never run.
void check_shell(std::string_view input) {
  static const policy::MadeUpMachine machine;
  const shell::Parsed parsed = shell::parse(input);
  check_script(parsed.script);
  check_quoting(input.substr(0, input.find('\0')));

  const policy::Verdict verdict = policy::judge({.text = input}, machine);
  for (const policy::Need& need : verdict.needs) {
    require(!need.reason.empty(), "a need has a reason");
    require_printable(need.reason);
  }
  if (!parsed.problem.empty()) require(!verdict.needs.empty(), "what is not understood is not waved through");
  for (const auto& call : verdict.git_calls) check_git_call(call);

  // The two have the same length, on which the parser's budgets depend.
  const auto after = [&](std::string start) {
    return permissions_in(policy::judge({.text = start.append(input)}, machine));
  };
  require(after("# '\n") == after("    "), "a comment changes no verdict");
}

}  // namespace cordon::fuzz
