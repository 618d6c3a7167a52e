#include "activity/redact.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <deque>
#include <ranges>
#include <utility>

#include <re2/re2.h>

#include "base/text.h"

namespace cordon::activity {
namespace {

constexpr std::string_view mask = "***";
constexpr size_t max_kept_bytes = 1000;
/// A shorter value would match by chance.
constexpr size_t shortest_known_secret = 6;

/// In each rule, the groups stay and the rest of the match is masked. NAME and VALUE stand for the next two.
constexpr auto redaction_rules = std::to_array<std::string_view>({
    R"((?s)(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----).*?(?:-----END [A-Z ]*-----|$))",
    // A URL's user and password, and its query or fragment.
    R"((://)[^\s/@'"]*(?::[^\s@'"]*)?(@))",
    R"((://[^\s'"?#]*[?#])[^\s'"]+)",
    R"((?i)((?:authorization|cookie): *)[^'"\n]+)",
    R"((?i)(\b(?:bearer|identified by) +)VALUE)",
    // API_KEY=x, --password=x, "token": "x" and X-Api-Key: x.
    R"((?i)(NAME\\?['"]?(?:=|: +| += +)|NAME\\?['"]:)VALUE)",
    // --password x, `aws configure set aws_secret_access_key x` and PASSWORD 'x'.
    R"((?i)((?:\s--?|\s(?:set|add|put) +[\w./:-]*?)NAME +)VALUE)",
    R"((?i)(\bpassword +)'[^']*')",
    R"((\s(?:-[a-zA-Z]*u *|--user[ =]|--proxy-user[ =]|-a +)['"]?[^\s:'"]*:)[^\s'"]+)",
    R"((\b(?:mysql\w*|mariadb\w*|sshpass|login|mongo\w*|7z\w?)\b[^|;&\n]*? -p *)VALUE)",
    R"((\b(?:redis-cli\b[^|;&\n]*? -a|(?:un)?zip\b[^|;&\n]*? -P|curl\b[^|;&\n]*? -b|secret\b[^|;&\n]*? (?:-b|--body)) *)VALUE)",
    // A request's body, and a program's input or a file's text.
    R"((\bcurl\b[^|;&\n]*? (?:-d|--data[\w-]*|--json)[ =]*)VALUE)",
    R"((<<< *)VALUE)",
    R"((\b(?:echo|printf) +)(?:'[^']*'|"(?:[^"\\$]|\\.|\$[^("])*\$?"|[^|;&>\n'"(])+?( *(?:>[^&]|\|&?$)))",
    // Tokens by their issuers' prefixes, JSON web tokens, and long numbers in hex.
    R"((\b)(?:gh[pousr]_|github_pat_|gl(?:pat|dt)-|sk-|[sr]k_(?:live|test)_|xox[a-z]-|hf_|npm_|pypi-|AKIA|ASIA|AIza|eyJ)[\w.+/=-]{12,})",
    R"(()[0-9a-fA-F]{32,})",
});

/// The end of a name that says that its value is secret.
constexpr std::string_view secret_name =
    R"([\w.-]*(?:token|secret|pass(?:w(?:or)?d|phrase|in|out)?|pwd?|key|auth|credential|cookie|session|dsn|jwt|)"
    R"(signature|webhook|_pat|_pin)s?(?:[_-](?:id|base|value|string|url|\d+))?)";

/// One word of the shell. A variable or a substitution stays, since it holds no secret and may run a program.
constexpr std::string_view secret_value =
    R"((?:'[^']*'?|\\"[^"]*"|"[^$"](?:[^"\\]|\\.)*"?|[^\s'"$`;&|<>()=-][^\s'"`;&|<>()]*)+)";

RE2::Options bytewise() {
  RE2::Options options;
  options.set_encoding(RE2::Options::EncodingLatin1);
  options.set_max_mem(1 << 20);
  return options;
}

const std::deque<RE2>& compiled_rules() {
  // Never destroyed, since a log may be written while the process exits.
  static const auto* const rules = [] {
    auto* all = new std::deque<RE2>;
    for (const std::string_view rule : redaction_rules)
      all->emplace_back(replaced(replaced(rule, "NAME", secret_name), "VALUE", secret_value), bytewise());
    return all;
  }();
  return *rules;
}

std::string without_here_documents(std::string_view text) {
  if (!text.contains("<<")) return std::string(text);
  const RE2 opening(R"((?:^|[^<])<<-? *['"\\]?([A-Za-z_][\w.-]*))", bytewise());
  std::vector<std::string> kept;
  std::deque<std::string> awaited;
  for (const std::string_view line : split(text, '\n')) {
    if (!awaited.empty()) {
      if (trim(line) == awaited.front()) awaited.pop_front();
      continue;
    }
    re2::StringPiece rest(line.data(), line.size());
    for (std::string word; RE2::FindAndConsume(&rest, opening, &word);) awaited.push_back(word);
    kept.push_back(fmt::format("{}{}{}", line, awaited.empty() ? "" : " ", awaited.empty() ? "" : mask));
  }
  return join(kept, "\n");
}

/// Splits a line at its operators, and leaves a pipe with what feeds it. A rule that loses track of the
/// quotes can then hide no other command.
std::vector<std::string> commands_in(std::string_view line) {
  std::vector<std::string> commands(1);
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    commands.back() += c;
    if (c == '\\' && quote != '\'' && i + 1 < line.size()) {
      commands.back() += line[++i];
    } else if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = quote == 0 ? c : '\0';
    } else if (quote == 0 && (line.substr(i).starts_with("&&") || line.substr(i).starts_with("||"))) {
      commands.back().pop_back();
      commands.emplace_back(line.substr(i++, 2));
    } else if (quote == 0 && (c == ';' || c == '\n')) {
      commands.back().pop_back();
      commands.emplace_back(1, c);
    } else if (quote == 0 && c == '|') {
      commands.emplace_back();
    }
  }
  return commands;
}

/// Random text changes between digits, small letters and capitals far more often than names do.
bool looks_random(std::string_view word) {
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  size_t changes = 0;
  for (size_t i = 1; i < word.size(); ++i) {
    const auto before = static_cast<unsigned char>(word[i - 1]);
    const auto here = static_cast<unsigned char>(word[i]);
    if (std::isalnum(before) == 0 || std::isalnum(here) == 0) continue;
    if (is_digit(before) != is_digit(here) || (std::islower(before) != 0 && std::isupper(here) != 0))
      ++changes;
  }
  return std::ranges::any_of(word, is_digit) ? word.size() >= 16 && changes * 5 >= word.size()
                                             : word.size() >= 24 && changes * 4 >= word.size();
}

/// A word is a run of letters, digits and `punctuation`.
std::string without_random_words(std::string_view text, std::string_view punctuation, size_t shortest) {
  const auto is_in_word = [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || punctuation.contains(c);
  };
  std::string kept;
  while (!text.empty()) {
    const auto length = std::max<size_t>(std::ranges::find_if_not(text, is_in_word) - text.begin(), 1);
    const std::string_view word = text.substr(0, length);
    kept += length >= shortest && looks_random(word) ? mask : word;
    text.remove_prefix(length);
  }
  return kept;
}

}  // namespace

std::string redact(std::string_view text, std::span<const std::string> known) {
  const bool is_cut = text.size() >= max_examined_bytes;
  if (is_cut) {
    // Half of a secret might not be recognised.
    text = text.substr(0, max_examined_bytes);
    text = text.substr(0, text.find_last_of(" \t\n") + 1);
  }
  std::string kept = without_here_documents(text);
  for (const std::string& secret : known) {
    if (secret.size() >= shortest_known_secret) kept = replaced(kept, secret, mask);
  }
  // A private key has several lines, whether or not it is in quotes.
  RE2::GlobalReplace(&kept, compiled_rules().front(), R"(\1***)");
  for (std::string& command : commands_in(std::exchange(kept, ""))) {
    for (const RE2& rule : compiled_rules() | std::views::drop(1))
      RE2::GlobalReplace(&command, rule, rule.NumberOfCapturingGroups() > 1 ? R"(\1***\2)" : R"(\1***)");
    kept += command;
  }
  // Base64 has slashes, and so have paths, of which only the random part should go.
  constexpr size_t shortest_base64 = 32;
  kept = without_random_words(without_random_words(kept, "+/_-", shortest_base64), "+_-", 0);
  if (!is_cut && kept.size() <= max_kept_bytes) return kept;
  return std::string(utf8_prefix(kept, max_kept_bytes)) + "...";
}

}  // namespace cordon::activity
