// The walk over a parsed command line, and the rules that it applies to each command. The rules are in the
// *_rules.cpp files. Only this folder uses it: judge.h is the way in.

#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "policy/fields.h"
#include "policy/judge.h"
#include "policy/options.h"
#include "policy/paths.h"
#include "policy/values.h"

namespace cordon::policy {

/// What a command inherits from the shell.
struct Scope {
  Folder folder;
  /// The `cd` that led to `folder` may have failed, so it holds only while `&&` follows.
  bool folder_is_assumed = false;
  /// Set where stdin is a pipe or a heredoc: its text, or empty where that is unknown.
  std::optional<std::string_view> input;
};

/// Walks what a command line would run, and gathers what that needs.
class Inspection {
 public:
  Inspection(const Surroundings& surroundings, const CommandLine& line);

  void script(const shell::Parsed& parsed, Scope& scope);
  /// Judges shell code that a command is given as text, as by `sh -c`.
  void code(std::string_view text, Scope& scope);
  /// Judges a program and its arguments.
  void command(Fields fields, Scope& scope);

  /// Judges a variable that is set, given as NAME=VALUE or as a name alone.
  void variable(std::string_view assignment, const Scope& scope);
  enum class Use { read, write, remove };
  void operand(const Field& field, const Scope& scope, PathFinder::Last last = PathFinder::Last::follow,
               Use use = Use::read);
  void connection(std::string_view program, const std::optional<std::string>& host);
  void need(Need need);

  /// Whether all that an operand names lies in the sandbox's own /tmp or home.
  bool is_private(const Field& operand, const Scope& scope);
  /// Whether an operand names nothing in the workspace, and nothing on the line can have put anything there.
  bool is_absent(const Field& operand, const Scope& scope);

  /// Notes a folder that the line makes, which may then go again.
  void make_folder(const Field& operand, const Scope& scope);

  /// What the last `find` prints, where all of that has one name. `xargs` takes it.
  std::optional<Field> found_files;

  Values& values() { return values_; }
  PathFinder& paths() { return paths_; }
  /// The repository's remotes, and those that the line has added so far.
  std::vector<Surroundings::Remote>& remotes();
  const Surroundings& surroundings() const { return surroundings_; }
  /// Notes a call of git that writes, with the words after "git".
  void git_write(Fields fields, std::string_view subcommand, bool is_plain, bool in_own_repository);
  Verdict take_verdict();

 private:
  void statements(const shell::Script& script, Scope& scope);
  void statement(const shell::Statement& statement, Scope& scope);
  void substitutions(const shell::Word& word, const Scope& scope);
  void redirection(const shell::Redirection& redirection, Scope& scope);
  void output(const Field& file);
  bool may_go_into(size_t size);
  bool loads_foreign_code(std::string_view name, std::string_view value, const Scope& scope);

  const Surroundings& surroundings_;
  PathFinder paths_;
  std::optional<std::vector<Surroundings::Remote>> remotes_;
  Verdict verdict_;
  bool is_git_plain_ = true;
  int depth_ = 0;
  /// How many more bytes of commands and code may be read. A wrapper such as `env` has its arguments read
  /// again, so nested ones would otherwise take quadratic time.
  size_t bytes_left_;
  Values values_;
  /// Of the command that is being judged.
  Words words_;
  std::string folder_;
  std::set<std::string> made_folders_;
  /// Something that can make or move files runs before the current command, or may run beside it.
  bool may_have_made_files_ = false;
};

struct Invocation {
  /// The program's name, without its folder.
  std::string_view name;
  Fields arguments;
  Scope& scope;
  Inspection& inspection;
};

// The rules for each family of programs. One gives true if it knows the program and has judged all of its
// arguments.
bool judge_builtin(const Invocation& call);
bool judge_wrapper(const Invocation& call);
bool judge_interpreter(const Invocation& call);
bool judge_network_client(const Invocation& call);
bool judge_git(const Invocation& call);
/// For every other program.
void judge_files(const Invocation& call);

/// Judges the target of `cd` or a -C option as an operand, and makes it the folder of `scope`.
void enter_folder(const Field& target, Scope& scope, Inspection& inspection);

}  // namespace cordon::policy
