// The parser behind shell::parse(), which its two source files share.

#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "policy/shell.h"

namespace cordon::policy::shell {

/// What the parsers of one line share. Backticks and heredocs get a parser of their own.
struct Progress {
  std::string problem;
  int depth = 0;
  size_t parts = 0;
  /// How many more bytes may be looked at a second time.
  size_t lookahead = 0;
};

/// Recursive descent that never backtracks. After a problem it behaves as if the text had ended.
class Parser {
 public:
  Parser(std::string_view text, Progress& progress) : rest_(text), progress_(progress) {}

  Script whole_script();

 private:
  /// Counts one level of recursion for as long as it lives.
  class Nesting {
   public:
    explicit Nesting(Parser& parser);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --depth_; }

   private:
    int& depth_;
  };

  /// Where a "[" in a word opens a subscript, in which blanks, operators and "#" are text.
  enum class Subscript { nowhere, after_name, at_start };

  struct Heredoc {
    std::string delimiter;
    bool expands = false;
    bool strips_tabs = false;
    std::shared_ptr<Word> body;
  };

  bool at_end() const { return rest_.empty() || !progress_.problem.empty(); }
  char peek(size_t ahead = 0) const { return at_end() || ahead >= rest_.size() ? '\0' : rest_[ahead]; }
  char next();
  bool take(std::string_view text);
  void give_up(std::string_view problem);
  void unexpected();
  void count_part();
  void skip_blanks();
  void skip_lines();

  // Statements, in shell_parser.cpp.
  std::string_view keyword() const;
  bool take_keyword(std::string_view word);
  void expect(std::string_view token);
  bool at_list_end() const;
  Script list();
  Script list_until(std::string_view closer);
  Statement statement();
  bool compound(Statement& statement);
  void if_clause(Statement& statement);
  void for_clause(Statement& statement);
  void case_clause(Statement& statement);
  void test_clause(Statement& statement);
  void function_body(Statement& statement);
  void simple_command(Statement& statement);
  bool redirection(Statement& statement);
  std::string heredoc_text(const Heredoc& heredoc);
  void read_heredocs();

  // Words, in shell_words.cpp.
  bool at_word() const;
  Word word(Subscript subscript_at = Subscript::nowhere);
  Word pattern(bool is_regex);
  void word_part(Word& word);
  void single_quoted(Word& word);
  void ansi_quoted(Word& word);
  void expanding_text(Word& word, char closer);
  void dollar(Word& word, bool quoted);
  void parameter(Word& word, bool quoted);
  void subscript(Word& word);
  void expression_part(Word& word, bool quoted);
  bool arithmetic(Word& word);
  void substitution(Word& word, bool quoted);
  void backticks(Word& word, bool quoted);
  void array(Word& word);

  std::string_view rest_;
  Progress& progress_;
  std::vector<Heredoc> heredocs_;
  bool in_substitution_ = false;
};

bool is_name_character(char c);
/// Whether the word starts with NAME=, NAME+= or NAME[...]=.
bool is_assignment(const Word& word);

}  // namespace cordon::policy::shell
