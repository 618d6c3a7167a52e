#include "commands/diagnostics.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"
#include "commands/pattern.h"

namespace cordon::commands {
namespace {

enum class Where {
  /// stderr, and stdout too if the command failed. What a successful command prints there may be any file.
  complaints,
  output,
  /// The command line itself, if the command failed.
  failed_line,
};

struct Advice {
  std::string_view code;
  std::string_view severity;
  /// Whether the cause is possible at all.
  bool (*applies)(const Ending&);
  /// "{}" stands for the ids of the other commands.
  std::string_view fix;
};

constexpr Advice hidden_process{"PROCESS_NOT_VISIBLE", "warning",
                                [](const Ending& ending) { return !ending.other_commands.empty(); },
                                "Each command sees only its own processes. To end an earlier one, call "
                                "kill_command with its command_id; to "
                                "check on it, call write_stdin. Alive now: {}."};

constexpr Advice read_only_git{"GIT_READ_ONLY", "error",
                               [](const Ending& ending) { return !ending.had_git_write; },
                               "This command could not write to .git. Run the git commands in a call of "
                               "their own, or repeat the call with "
                               "permissions [\"git_write\"]."};

constexpr Advice missing_program{
    "EXECUTABLE_NOT_FOUND", "error", [](const Ending& /*ending*/) { return true; },
    "Check the name. If the program is installed outside the system's folders and the toolchains that "
    "check_exec_environment lists, commands cannot see it until the operator adds its folder with "
    "--allow-read."};

struct DiagnosticRule {
  const Advice* advice;
  Where where;
  /// Text that every match contains. Most commands end without any pattern being compiled.
  std::string_view hint;
  std::string_view pattern;
};

constexpr auto diagnostic_rules = std::to_array<DiagnosticRule>({
    {&hidden_process, Where::complaints, "No such process", R"(^.*\bkill: .*No such process.*)"},
    {&hidden_process, Where::complaints, "no such job", R"(^.*\bkill: %.*no such job)"},
    {&hidden_process, Where::failed_line, "",
     R"((?:^|[;&|(])\s*(?:ps|pgrep|pkill|pidof|killall)\b[^;&\n]*;?\s*\z)"},
    // `ps aux | grep server` succeeds by finding itself.
    {&hidden_process, Where::output, "grep ", R"(\A(?:.* \d+:\d\d (?:\S*sh -c .*)?grep .*\n)+\z)"},
    {&read_only_git, Where::complaints, "Read-only file system", R"(^.*\.git/.*Read-only file system.*)"},
    {&missing_program, Where::complaints, "not found", R"(^\S+: (?:line \d+: )?\S+: command not found$)"},
    {&missing_program, Where::complaints, "not found", R"(^\S+: \d+: \S+: not found$)"},
});

std::optional<std::string_view> evidence_in(std::string_view text, const DiagnosticRule& rule) {
  if (text.empty() || !text.contains(rule.hint)) return std::nullopt;
  return Pattern::compile(rule.pattern, rule.advice->code).value().find(text);
}

std::optional<std::string> evidence_for(const DiagnosticRule& rule, const Ending& ending) {
  if (rule.where == Where::failed_line) {
    const auto line = ending.failed ? evidence_in(ending.cmd, rule) : std::nullopt;
    if (!line) return std::nullopt;
    return fmt::format("`{}` failed", excerpt(trim(line->substr(line->find_first_not_of(";&|(")))));
  }
  auto line = rule.where == Where::complaints ? evidence_in(ending.errors, rule) : std::nullopt;
  if (!line && (ending.failed || rule.where == Where::output)) line = evidence_in(ending.output, rule);
  if (!line) return std::nullopt;
  return excerpt(trim(*line), 300);
}

}  // namespace

std::vector<Diagnostic> diagnose(const Ending& ending) {
  std::vector<Diagnostic> found;
  for (const DiagnosticRule& rule : diagnostic_rules) {
    const Advice& advice = *rule.advice;
    if (!advice.applies(ending) || std::ranges::count(found, advice.code, &Diagnostic::code) > 0) continue;
    if (auto evidence = evidence_for(rule, ending)) {
      found.push_back({std::string(advice.code), std::string(advice.severity), std::move(*evidence),
                       fmt::format(fmt::runtime(advice.fix), join(ending.other_commands, ", "))});
    }
  }
  return found;
}

}  // namespace cordon::commands
