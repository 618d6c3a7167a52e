// Takes a git command apart, and knows what each subcommand reads, writes and contacts.

#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "policy/judge.h"
#include "policy/options.h"

namespace cordon::policy {

struct GitSubcommand {
  enum class Effect {
    reads,
    /// Writes Git's own data and nothing else.
    records,
    /// May also create files, folders and symlinks in the work tree.
    rewrites,
  };

  std::string_view names;
  /// Its greatest effect, with any arguments.
  Effect effect = Effect::reads;
  /// The options that take a value, and those that do not. A call is served without asking only if it
  /// has these options, spelt in full, and no others. So none of them may run a program or name a file to
  /// write. If both lists are empty, the subcommand is never served that way.
  std::string_view valued;
  std::string_view flags;
  /// Where set, says whether these arguments only read.
  bool (*only_reads)(const Arguments&) = nullptr;
};

/// A git command, taken apart.
struct GitCommand {
  /// The options before the subcommand.
  std::vector<Option> global_options;
  std::string name;
  /// Null for an alias or a subcommand that the table lacks.
  const GitSubcommand* subcommand = nullptr;
  Arguments arguments;

  bool writes() const;
  bool contacts_remote() const;
  /// The URLs or paths that it may contact.
  std::vector<std::string> addresses(const std::vector<Surroundings::Remote>& remotes) const;
};

/// `fields` are what follows "git".
GitCommand read_git_command(Fields fields);

}  // namespace cordon::policy
