// Parses Bash's syntax into a tree, as far as it decides what would run.

#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::policy::shell {

/// Stands in a word's text for a value that only the running shell knows. No command line can hold this byte.
inline constexpr char unknown = '\0';

struct Statement;
using Script = std::vector<Statement>;

struct Word {
  /// After quote removal, with `unknown` for each expansion. `"$(cat <<'EOF' ...)"` is the text that it
  /// gives.
  std::string text;
  /// For each byte of `text`: whether quoting took away its special meaning.
  std::vector<bool> quoted;
  bool has_quotes = false;
  /// The first byte of `text` stands for `$HOME`.
  bool starts_with_home = false;
  /// Where in `text` quotes held nothing, as `''` does. They keep an empty argument from vanishing.
  std::vector<size_t> empty_quotes;
  /// The command and process substitutions in it, wherever they stand.
  std::vector<Script> substitutions;

  /// A `$NAME`, a `${NAME}` or a `$(...)` that stands directly in the word.
  struct Reference {
    /// Of its `unknown` in `text`.
    size_t position = 0;
    bool is_quoted = false;
    /// Empty for a substitution, which is given by its index.
    std::string name;
    size_t substitution = 0;
  };
  std::vector<Reference> references;
};

struct Redirection {
  enum class Kind { read, write, duplicate, text };

  Kind kind = Kind::read;
  /// The number or `{name}` before the operator, if any.
  std::string descriptor;
  std::string_view symbol;
  /// The file or the descriptor, or all that a heredoc or here-string feeds in. Shared with the parser, which
  /// reaches a heredoc's text only at the end of the line.
  std::shared_ptr<Word> target;

  bool replaces_stdin() const { return descriptor == "0" || (descriptor.empty() && symbol.starts_with('<')); }
};

struct Statement {
  enum class Kind {
    simple,
    subshell,
    group,
    /// if, a loop, case, [[ ]] or (( )). Any of its bodies may or may not run.
    control,
    function,
  };
  /// What joins it to the next statement.
  enum class Joint { sequence, on_success, on_failure, pipe, background };

  Kind kind = Kind::simple;
  Joint joint = Joint::sequence;
  /// It follows `!` or `time`.
  bool prefixed = false;
  /// The NAME=VALUE words before a simple command.
  std::vector<Word> assignments;
  /// A simple command's name and arguments, or the words that a control statement expands.
  std::vector<Word> words;
  std::vector<Redirection> redirections;
  std::vector<Script> bodies;
};

struct Parsed {
  /// With a `problem`: what came before it, which bash may well run.
  Script script;
  /// Why the rest was not understood. Empty if all of it was.
  std::string problem;
};

/// Takes time linear in the text. Nesting deeper than 40 levels, or more than 100,000 words, is a problem.
Parsed parse(std::string_view text);

}  // namespace cordon::policy::shell
