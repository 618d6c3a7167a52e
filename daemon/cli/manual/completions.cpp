#include <set>

#include "base/text.h"
#include "cli/manual/manual.h"

namespace cordon::manual {
namespace {

enum class Value { none, word, file, folder };

Value value_of(const Parameter& parameter) {
  if (parameter.value_name.empty()) return Value::none;
  if (parameter.value_name == "DIR") return Value::folder;
  return parameter.value_name == "FILE" || parameter.value_name == "PATH" ? Value::file : Value::word;
}

std::string bash_value(const Parameter& parameter) {
  const Value value = value_of(parameter);
  if (value == Value::word) return fmt::format("kind='word' choices='{}'", join(parameter.choices, " "));
  return value == Value::file ? "kind='file'" : "kind='folder'";
}

std::string zsh_quoted(std::string_view text) {
  return fmt::format("'{}'", replaced(text, "'", R"('\'')"));
}

/// `_arguments` reads these characters as the ends of a field.
std::string zsh_field(std::string_view text) {
  std::string field(text);
  for (const char* special : {"\\", "[", "]", ":"})
    field = replaced(field, special, std::string("\\") + special);
  return field;
}

std::string zsh_value(const Parameter& parameter) {
  const Value value = value_of(parameter);
  if (value == Value::none) return "";
  std::string action = fmt::format("({})", join(parameter.choices, " "));
  if (value != Value::word) action = value == Value::file ? "_files" : "_files -/";
  return fmt::format(":{}:{}", zsh_field(parameter.value_name), action);
}

std::string zsh_function(const Command& command) {
  const auto function_name = [](const Command& each) { return "_" + replaced(each.path, " ", "_"); };
  std::vector<std::string> specs;
  for (const Parameter& option : command.options) {
    for (const std::string& flag : option.flags) {
      const bool joins = flag.starts_with("--") && value_of(option) != Value::none;
      specs.push_back(zsh_quoted(
          fmt::format("*{}{}[{}]{}", flag, joins ? "=" : "", zsh_field(option.help), zsh_value(option))));
    }
  }
  for (const Parameter& operand : command.operands) specs.push_back(zsh_quoted(zsh_value(operand)));
  if (command.runs_program)
    specs.emplace_back("'*::program:{ [[ $words[1] = -- ]] && shift words && (( CURRENT-- )); _normal }'");
  if (!command.subcommands.empty()) specs.emplace_back("'(-): :->subcommand' '(-)*:: :->rest'");

  std::string body = fmt::format("  _arguments -S \\\n    {} && return\n", join(specs, " \\\n    "));
  if (!command.subcommands.empty()) {
    std::string names;
    for (const Command& each : command.subcommands)
      names += fmt::format("    {}\n", zsh_quoted(fmt::format("{}:{}", name_of(each), each.description)));
    body = fmt::format(
        "  local context state state_descr line\n  local -A opt_args\n  local -a subcommands=(\n{0}  )\n{1}"
        "  case $state in\n    subcommand) _describe subcommand subcommands ;;\n"
        "    rest) (( $+functions[{2}_$words[1]] )) && {2}_$words[1] ;;\n  esac\n",
        names, body, function_name(command));
  }
  return fmt::format("{}() {{\n{}}}\n\n", function_name(command), body);
}

std::string fish_quoted(std::string_view text) {
  return fmt::format("'{}'", replaced(replaced(text, "\\", "\\\\"), "'", "\\'"));
}

std::string fish_value(const Parameter& parameter) {
  const Value value = value_of(parameter);
  if (value == Value::file) return " -F";
  if (value == Value::folder) return " -f -a '(__fish_complete_directories)'";
  return parameter.choices.empty() ? " -f" : " -f -a " + fish_quoted(join(parameter.choices, " "));
}

}  // namespace

std::string bash_completion(const Command& root) {
  std::string cases;
  for (const Command* command : flatten(root)) {
    std::vector<std::string> flags;
    std::vector<std::string> subcommands;
    for (const Parameter& option : command->options) {
      for (const std::string& flag : option.flags) {
        flags.push_back(flag);
        if (value_of(option) != Value::none)
          cases += fmt::format("    '{} {}') {} ;;\n", command->path, flag, bash_value(option));
      }
    }
    subcommands.reserve(command->subcommands.size());
    for (const Command& each : command->subcommands) subcommands.emplace_back(name_of(each));
    std::string operand = command->runs_program ? "kind='program'" : "";
    if (!command->operands.empty()) operand = bash_value(command->operands[0]);
    cases += fmt::format("    '{}') flags='{}' subcommands='{}' {} ;;\n", command->path, join(flags, " "),
                         join(subcommands, " "), operand);
  }
  constexpr std::string_view script =
#include "completions/cordon.bash.inc"
      ;
  return replaced(script, "    # @cases@\n", cases);
}

std::string zsh_completion(const Command& root) {
  std::string script = "#compdef cordon\n# Completion for cordon, from `cordon generate zsh`.\n\n";
  for (const Command* command : flatten(root)) script += zsh_function(*command);
  // The file works both from $fpath and when it is sourced.
  return script + "if [[ $funcstack[1] == _cordon ]]; then _cordon \"$@\"; else compdef _cordon cordon; fi\n";
}

std::string fish_completion(const Command& root) {
  std::vector<std::string> paths;
  std::set<std::string> with_values;
  std::string rules;
  for (const Command* command : flatten(root)) {
    paths.push_back(fish_quoted(command->path));
    const std::string start = fmt::format("complete -c cordon -n \"__cordon_is {}\"", paths.back());
    for (const Command& each : command->subcommands)
      rules += fmt::format("{} -a {} -d {}\n", start, name_of(each), fish_quoted(each.description));
    for (const Parameter& operand : command->operands) rules += start + fish_value(operand) + "\n";
    for (const Parameter& option : command->options) {
      rules += start;
      for (const std::string& flag : option.flags)
        rules += flag.starts_with("--") ? " -l " + flag.substr(2) : " -s " + flag.substr(1);
      if (value_of(option) != Value::none) {
        rules += " -r" + fish_value(option);
        with_values.insert(option.flags.begin(), option.flags.end());
      }
      rules += fmt::format(" -d {}\n", fish_quoted(option.help));
    }
  }
  std::string script =
#include "completions/cordon.fish.inc"
      ;
  script = replaced(script, "@commands@", join(paths, " "));
  return replaced(script, "@flags@", join(std::vector(with_values.begin(), with_values.end()), " ")) + rules;
}

}  // namespace cordon::manual
