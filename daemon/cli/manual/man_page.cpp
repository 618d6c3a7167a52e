#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "cli/manual/manual.h"

namespace cordon::manual {
namespace {

/// Text that roff prints as it is, so that it can be copied into a shell.
std::string roff(std::string_view text) {
  std::string escaped = replaced(text, "\\", "\\e");
  for (const auto& [from, to] : {std::pair{"-", "\\-"},
                                 {"'", "\\(aq"},
                                 {"`", "\\(ga"},
                                 {"~", "\\(ti"},
                                 {"^", "\\(ha"},
                                 {"\"", "\\(dq"},
                                 {"\n", " "}}) {
    escaped = replaced(escaped, from, to);
  }
  return escaped.starts_with('.') ? "\\&" + escaped : escaped;
}

std::string usage_line(const Command& command) {
  std::string line = fmt::format(R"(\fB{}\fR [\fIOPTION\fR]...)", roff(command.path));
  for (const Parameter& operand : command.operands) {
    const std::string name = fmt::format(R"(\fI{}\fR)", roff(operand.value_name));
    line += operand.required ? " " + name : " [" + name + "]";
  }
  return command.runs_program ? line + R"( \-\- \fIPROGRAM\fR [\fIARGUMENT\fR]...)" : line;
}

std::string paragraph(const Parameter& parameter) {
  std::string heading =
      parameter.flags.empty() ? "" : fmt::format(R"(\fB{}\fR )", roff(join(parameter.flags, ", ")));
  if (!parameter.value_name.empty()) heading += fmt::format(R"(\fI{}\fR)", roff(parameter.value_name));
  return fmt::format(".TP\n{}\n{}.\n", trim(heading), roff(parameter.help));
}

std::string example_block(const Command& command) {
  std::string lines;
  for (const std::string& example : command.examples) lines += roff(example) + "\n";
  // Filled, since some are longer than a line.
  return lines.empty() ? "" : fmt::format(".PP\n.RS 4\n{}.RE\n", replaced(lines, "\n", "\n.br\n"));
}

/// Options that the root has too are only named.
std::string section(const Command& command, const Command& root) {
  std::string text = fmt::format(".SS {}\n{}.\n", roff(command.path), roff(command.description));
  text += example_block(command);
  for (const Parameter& operand : command.operands) text += paragraph(operand);
  std::vector<std::string> shared;
  for (const Parameter& option : command.options) {
    if (std::ranges::count(root.options, option) == 0) {
      text += paragraph(option);
    } else if (option.flags.back() != "--help") {
      shared.push_back(roff(option.flags.back()));
    }
  }
  return shared.empty() ? text : text + fmt::format(".PP\nFrom OPTIONS: {}.\n", join(shared, ", "));
}

}  // namespace

std::string man_page(const Command& root, std::string_view version) {
  std::vector<std::string> synopsis{usage_line(root)};
  std::string options;
  std::string commands;
  for (const Parameter& option : root.options) options += paragraph(option);
  const std::vector<const Command*> all = flatten(root);
  for (const Command* command : all | std::views::drop(1)) {
    if (command->subcommands.empty()) synopsis.push_back(usage_line(*command));
    commands += section(*command, root);
  }
  std::string page =
#include "man/cordon.1.inc"
      ;
  page = replaced(page, "@version@", version);
  page = replaced(page, "@synopsis@", join(synopsis, "\n.br\n"));
  page = replaced(page, "@options@\n", options);
  page = replaced(page, "@commands@\n", commands);
  return replaced(page, "@examples@\n", example_block(root));
}

}  // namespace cordon::manual
