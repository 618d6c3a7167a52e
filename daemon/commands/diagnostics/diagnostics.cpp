#include "commands/diagnostics/diagnostics.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <optional>

#include "base/path.h"
#include "base/text.h"
#include "commands/diagnostics/advice.h"
#include "commands/terminal/pattern.h"
#include "policy/hosts.h"
#include "policy/path_classes.h"

namespace cordon::commands {
namespace {

constexpr size_t max_lines_examined = 32;

enum class Where {
  /// stderr, and stdout too if the command failed. What a successful command prints there may be any file.
  complaints,
  /// No text: the command was ended by SIGSYS.
  bad_system_call,
};

struct DiagnosticRule {
  const Advice* advice;
  Where where;
  /// Text that every match contains. Most commands end without any pattern being compiled.
  std::string_view hint;
  /// Without one, a line that has the hint is evidence.
  std::string_view pattern;
};

// The system's words for an error, without the first letter, which Go and Node put in lower case.
constexpr std::string_view says_read_only = "ead-only file system";
constexpr std::string_view says_busy = "esource busy";
constexpr std::string_view says_denied = "ermission denied";
constexpr std::string_view says_missing = "o such file or directory";

constexpr auto diagnostic_rules = std::to_array<DiagnosticRule>({
    {&advice::foreign_job, Where::complaints, "no such job", R"(^.*\bkill: %.*no such job)"},
    {&advice::read_only_hooks, Where::complaints, says_read_only},
    {&advice::read_only_git, Where::complaints, says_read_only},
    {&advice::protected_file, Where::complaints, says_read_only},
    // A guarded file is a mount point, which cannot be replaced or removed.
    {&advice::protected_file, Where::complaints, says_busy},
    {&advice::secret_file, Where::complaints, says_denied},
    {&advice::secret_file, Where::complaints, says_busy},
    {&advice::holds_protected_file, Where::complaints, says_busy},
    {&advice::holds_secret_file, Where::complaints, says_busy},
    {&advice::holds_repository, Where::complaints, says_busy},
    {&advice::stale_checkout, Where::complaints, says_busy,
     R"(^(?:error|warning): unable to unlink .*esource busy)"},
    {&advice::hidden_git, Where::complaints, "fatal: not a git repository"},
    {&advice::closed_path, Where::complaints, says_denied},
    {&advice::read_only_workspace, Where::complaints, says_read_only},
    {&advice::read_only_path, Where::complaints, says_read_only},
    {&advice::hidden_path, Where::complaints, says_missing},
    {&advice::hidden_path, Where::complaints, says_denied},
    {&advice::no_privileges, Where::complaints, "sudo: ",
     R"(^sudo: .*(?:no new privileges|owned by uid|effective uid is not 0|setresuid|/etc/sudoers).*)"},
    {&advice::no_privileges, Where::complaints, "/var/lib/",
     R"(^E: .*(?:lock|List directory).* /var/lib/(?:dpkg|apt)/.*)"},
    {&advice::no_docker, Where::complaints, "docker.sock",
     R"((?i)^.*\bconnect\b.*(?:docker daemon|docker API|no such file).*)"},
    {&advice::no_login, Where::complaints, "could not read Username for 'http"},
    {&advice::no_login, Where::complaints, "gh auth login"},
    {&advice::no_login, Where::complaints, "glab auth login"},
    {&advice::no_login, Where::complaints, "code ENEEDAUTH"},
    {&advice::no_login, Where::complaints, "code E401"},
    {&advice::no_login, Where::complaints, "401 Error, Credentials not correct"},
    {&advice::no_login, Where::complaints, "no token found"},
    {&advice::browser_sandbox, Where::complaints, "No usable sandbox!"},
    {&advice::browser_sandbox, Where::complaints, "Running as root without --no-sandbox"},
    {&advice::browser_sandbox, Where::complaints, "Failed to move to new namespace"},
    {&advice::browser_sandbox, Where::complaints, "The SUID sandbox helper binary was found"},
    {&advice::browser_sandbox, Where::complaints, "The setuid sandbox is not running as root"},
    {&advice::foreign_program, Where::complaints, "Bad system call"},
    {&advice::foreign_program, Where::bad_system_call},
    {&advice::setid_mode, Where::complaints, "peration not permitted",
     R"((?i)^.*(?:(?:changing|preserving|setting|set|change) (?:permissions|mode)|\bchmod '|chmod on ).*)"
     R"(operation not permitted.*|^.*operation not permitted, chmod.*)"},
    {&advice::git_filter, Where::complaints, " filter ",
     R"(^(?:fatal|error): .*(?:clean|smudge) filter \S+ failed$)"},
    {&advice::missing_program, Where::complaints, "not found",
     R"(^\S+: (?:line \d+: )?\S+: command not found$)"},
    {&advice::missing_program, Where::complaints, "not found", R"(^\S+: \d+: \S+: not found$)"},
});

/// What programs say when they have no way out.
struct NetworkComplaint {
  std::string_view words;
  bool host_follows = false;
};

constexpr auto network_complaints = std::to_array<NetworkComplaint>({
    {"Could not resolve host: ", true},
    {"Could not resolve hostname ", true},
    {"unable to resolve host address ", true},
    {"getaddrinfo EAI_AGAIN ", true},
    {"getaddrinfo ENOTFOUND ", true},
    {"UnknownHostException: ", true},
    {"dial tcp: lookup ", true},
    {"Temporary failure in name resolution"},
    {"Temporary failure resolving"},
    {"failed to lookup address information"},
    {"etwork is unreachable"},
    {"ENETUNREACH"},
    // Where the sandbox's DNS puts the names that it knows.
    {"127.64.0."},
});

std::vector<std::string_view> evidence_in(std::string_view text, const DiagnosticRule& rule) {
  if (text.empty() || !text.contains(rule.hint)) return {};
  if (!rule.pattern.empty()) {
    const auto match = Pattern::compile(rule.pattern, rule.advice->code).value().find(text);
    return match ? std::vector{*match} : std::vector<std::string_view>();
  }
  std::vector<std::string_view> lines = split(text, '\n');
  std::erase_if(lines, [&](std::string_view line) { return !line.contains(rule.hint); });
  lines.resize(std::min(lines.size(), max_lines_examined));
  return lines;
}

std::vector<std::string> evidence_for(const DiagnosticRule& rule, const Ending& ending) {
  std::vector<std::string> found;
  const auto search = [&](std::string_view text) {
    for (const std::string_view line : evidence_in(text, rule)) found.emplace_back(trim(line));
  };
  if (rule.where == Where::complaints) search(ending.errors);
  if (rule.where == Where::complaints && ending.failed) search(ending.output);
  if (rule.where == Where::bad_system_call && ending.signal == SIGSYS) found.emplace_back("ended by SIGSYS");
  return found;
}

/// What an error message has in quotes, or else what comes just before the system's words.
std::vector<std::string_view> paths_in(std::string_view line, std::string_view words) {
  constexpr auto quotes = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{" '", "'"}, {" \"", "\""}, {" ‘", "’"}, {" `", "`"}, {"(\"", "\")"}});
  std::vector<std::string_view> paths;
  for (const auto& [opening, closing] : quotes) {
    for (size_t at = line.find(opening); at != std::string_view::npos; at = line.find(opening, at + 1)) {
      const std::string_view rest = line.substr(at + opening.size());
      paths.push_back(rest.substr(0, rest.find(closing)));
    }
  }
  const size_t colon = line.rfind(": ", line.find(words));
  if (!paths.empty() || colon == std::string_view::npos) return paths;
  std::string_view field = line.substr(0, colon);
  // tar says "PATH: Cannot open: ...".
  if (const size_t verb = field.rfind(": Cannot ");
      verb != std::string_view::npos && !field.substr(verb).contains('/') && field.find(": ") < verb)
    field = field.substr(0, verb);
  const size_t previous = field.rfind(": ");
  if (previous != std::string_view::npos) field.remove_prefix(previous + 2);
  // In "open /a b" the path starts at the slash, and in "cannot create a" at the last word.
  const size_t start = field.contains(" /") ? field.find(" /") : field.rfind(' ');
  const std::string_view path = field.starts_with('/') ? field : field.substr(start + 1);
  // A lone word at the start of a line is the program's name.
  if (previous != std::string_view::npos || path != field) paths.push_back(path);
  return paths;
}

std::optional<std::string> path_concerned(const DiagnosticRule& rule, const Ending& ending,
                                          std::string_view line) {
  for (const std::string_view named : paths_in(line, rule.hint)) {
    if (named.empty() || named.contains('\0')) continue;
    const std::string folder = join_path(ending.bounds.workspace, ending.workdir);
    std::string path = normalize_path(named.starts_with('/') ? std::string(named) : join_path(folder, named));
    if (rule.advice->concerns(ending, path)) return path;
  }
  return std::nullopt;
}

std::optional<Diagnostic> apply_rule(const DiagnosticRule& rule, const Ending& ending) {
  const Advice& advice = *rule.advice;
  if (!advice.applies(ending)) return std::nullopt;
  for (const std::string& line : evidence_for(rule, ending)) {
    const auto path = advice.concerns == nullptr ? "" : path_concerned(rule, ending, line);
    if (!path) continue;
    Diagnostic found{
        std::string(advice.code), std::string(advice.severity), excerpt(line, 300),
        fmt::format(fmt::runtime(advice.fix), fmt::arg("others", join(ending.other_commands, ", "))),
        advice.permission};
    if (advice.permission == policy::Permission::filesystem_escape) {
      found.path = ending.bounds.path_to_ask_for(*path);
      if (found.path.empty()) found.permission.reset();
    }
    if (advice.permission == policy::Permission::git_write && !ending.bounds.can_grant_git_write)
      found.permission.reset();
    return found;
  }
  return std::nullopt;
}

std::vector<std::string> host_after(std::string_view words, std::string_view line) {
  const size_t at = line.find(words);
  if (at == std::string_view::npos) return {};
  std::string_view name = line.substr(at + words.size());
  for (const std::string_view quote : {"'", "‘"}) {
    if (name.starts_with(quote)) name.remove_prefix(quote.size());
  }
  name = name.substr(0, std::ranges::find_if_not(name, [](unsigned char c) {
                          return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_';
                        }) - name.begin());
  const auto host = policy::parse_host_pattern(name);
  return host ? std::vector{*host} : std::vector<std::string>();
}

std::optional<Diagnostic> diagnose_network(const Ending& ending) {
  const Advice* advice = advice::no_network.applies(ending) ? &advice::no_network : &advice::proxy_ignored;
  for (const auto& [words, host_follows] : network_complaints) {
    auto found = apply_rule({advice, Where::complaints, words}, ending);
    if (!found) continue;
    if (host_follows && advice == &advice::no_network) found->hosts = host_after(words, found->evidence);
    return found;
  }
  return std::nullopt;
}

/// Many programs say of a file that they may not open that it is missing or invalid, or just that they
/// failed.
std::optional<Diagnostic> diagnose_named_secret(const Ending& ending) {
  if (!advice::secret_file.applies(ending)) return std::nullopt;
  for (const std::string_view text :
       {ending.errors, ending.failed ? ending.output : "", ending.failed ? ending.cmd : ""}) {
    for (const std::string_view line : split(text, '\n')) {
      constexpr std::string_view separators = " \t\r'\"`=:;,()[]<>|&";
      for (size_t at = 0, end = 0;
           (at = line.find_first_not_of(separators, end)) != std::string_view::npos;) {
        end = line.find_first_of(separators, at);
        const std::string_view word = line.substr(at, end - at);
        if (policy::secrecy_of(word) == policy::Secrecy::none || word.contains('\0')) continue;
        const std::string folder = join_path(ending.bounds.workspace, ending.workdir);
        if (!ending.bounds.is_secret(
                normalize_path(word.starts_with('/') ? std::string(word) : join_path(folder, word))))
          continue;
        return Diagnostic{std::string(advice::secret_file.code), ending.failed ? "error" : "warning",
                          excerpt(trim(line), 300), std::string(advice::secret_file.fix),
                          advice::secret_file.permission};
      }
    }
  }
  return std::nullopt;
}

}  // namespace

bool may_show_a_guard(std::string_view text) {
  return std::ranges::any_of(std::array{says_read_only, says_busy, says_denied, std::string_view(".env")},
                             [&](std::string_view words) { return text.contains(words); });
}

std::vector<Diagnostic> diagnose(const Ending& ending) {
  std::vector<Diagnostic> found;
  if (!ending.failed && ending.signal == 0 && ending.errors.empty()) return found;
  for (const DiagnosticRule& rule : diagnostic_rules) {
    if (std::ranges::count(found, rule.advice->code, &Diagnostic::code) > 0) continue;
    if (auto one = apply_rule(rule, ending)) found.push_back(std::move(*one));
  }
  if (std::ranges::count(found, advice::secret_file.code, &Diagnostic::code) == 0) {
    if (auto one = diagnose_named_secret(ending)) found.push_back(std::move(*one));
  }
  if (auto one = diagnose_network(ending)) found.push_back(std::move(*one));
  return found;
}

}  // namespace cordon::commands
