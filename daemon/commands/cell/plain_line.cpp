#include "commands/cell/plain_line.h"

#include <algorithm>
#include <cctype>

#include "base/io.h"
#include "base/text.h"
#include "policy/options.h"

namespace cordon::cell {
namespace {

/// Of the line, and of the places together. Bash takes over beyond that, so a shortcut never makes a launch
/// large.
constexpr size_t max_shortcut_bytes = 16 * kib;

/// Its builtins and reserved words come before a program of the same name.
constexpr std::string_view bashs_own_words =
    ". : alias bg bind break builtin caller case cd command compgen complete compopt continue coproc "
    "declare dirs disown do done echo elif else enable esac eval exec exit export false fc fg fi for "
    "function getopts hash help history if in jobs kill let local logout mapfile popd printf pushd pwd "
    "read readarray readonly return select set shift shopt source suspend test then time times trap true "
    "type typeset ulimit umask unalias unset until wait while";

/// With those that start with BASH: variables that change what it runs, or that it passes on changed.
constexpr std::string_view bashs_own_variables =
    "_ COMP_WORDBREAKS DIRSTACK EPOCHREALTIME EPOCHSECONDS EUID EXECIGNORE FUNCNAME GROUPS HISTCMD IFS "
    "LINENO OLDPWD OPTERR OPTIND PIPESTATUS POSIXLY_CORRECT POSIX_PEDANTIC PPID PS1 PS2 PS4 PWD RANDOM "
    "SECONDS SHELLOPTS SHLVL SRANDOM SSH2_CLIENT SSH_CLIENT UID";

bool is_letter_or_digit(char byte) {
  return std::isalnum(static_cast<unsigned char>(byte)) != 0;
}

/// A tilde is special only where it could start a path, which `HEAD~1` does not.
bool stands_for_itself(char byte, char before) {
  return is_letter_or_digit(byte) || std::string_view("%+,-./:=@^_").contains(byte) ||
         (byte == '~' && is_letter_or_digit(before));
}

/// The words without their quotes. None if the line holds anything but literal words and blanks.
std::vector<std::string> literal_words(std::string_view line) {
  std::vector<std::string> words;
  char before = ' ';
  for (size_t at = 0; at < line.size(); before = line[at++]) {
    const char byte = line[at];
    if (byte == ' ') continue;
    if (before == ' ') words.emplace_back();
    if (byte == '\'' || byte == '"') {
      const size_t end = line.find_first_of(byte == '"' ? "\"$`\\" : "'", at + 1);
      if (end == std::string_view::npos || line[end] != byte) return {};
      words.back() += line.substr(at + 1, end - at - 1);
      at = end;
    } else if (stands_for_itself(byte, before)) {
      words.back() += byte;
    } else {
      return {};
    }
  }
  return words;
}

/// A first word with `=` may be an assignment, and one with `%` a job.
bool can_only_name_a_program(const std::string& word) {
  return !word.empty() && word.find_first_of("=%[ ") == std::string::npos &&
         !policy::listed(bashs_own_words, word);
}

bool would_sway_bash(const Variables& variables) {
  const auto next = variables.lower_bound("BASH");
  return (next != variables.end() && next->first.starts_with("BASH")) ||
         std::ranges::any_of(split(bashs_own_variables, ' '),
                             [&](std::string_view name) { return variables.contains(std::string(name)); });
}

}  // namespace

sandbox::Shortcut shortcut_for(std::string_view line, const Variables& variables) {
  if (line.size() > max_shortcut_bytes) return {};
  sandbox::Shortcut shortcut{.argv = literal_words(line)};
  const auto path = variables.find("PATH");
  if (shortcut.argv.empty() || !can_only_name_a_program(shortcut.argv[0]) || path == variables.end() ||
      would_sway_bash(variables))
    return {};
  const std::string& name = shortcut.argv[0];
  if (name.contains('/')) {
    shortcut.places.push_back(name);
    return shortcut;
  }
  size_t bytes = 0;
  for (const std::string_view folder : split(path->second, ':')) {
    bytes += folder.size() + name.size();
    // Bash has rules of its own for the others.
    if (!folder.starts_with('/') || bytes > max_shortcut_bytes) break;
    shortcut.places.push_back(fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name));
  }
  return shortcut;
}

}  // namespace cordon::cell
