// The man page, the shell completions and the AppArmor profile. All but the profile are written from the
// command line's own declarations.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace cordon::manual {

/// A flag or an operand.
struct Parameter {
  /// Such as "-n" and "--count". An operand has none.
  std::vector<std::string> flags;
  /// Such as "FILE". Empty for a flag that takes no value.
  std::string value_name;
  std::string help;
  /// The only values that it takes, where they are few.
  std::vector<std::string> choices;
  bool required = false;

  bool operator==(const Parameter&) const = default;
};

struct Command {
  /// With the words before it, such as "cordon permissions list".
  std::string path;
  std::string description;
  /// Command lines.
  std::vector<std::string> examples;
  std::vector<Parameter> options;
  std::vector<Parameter> operands;
  /// Whether another program's command line follows its flags.
  bool runs_program = false;
  std::vector<Command> subcommands;
};

std::string man_page(const Command& root, std::string_view version);

std::string bash_completion(const Command& root);
std::string zsh_completion(const Command& root);
std::string fish_completion(const Command& root);

/// The profile that lets the program at the absolute path `helper` make user namespaces.
Result<std::string> apparmor_profile(std::string_view helper);

/// The command and all below it, each before its subcommands.
std::vector<const Command*> flatten(const Command& root);

/// The last word of its path.
std::string_view name_of(const Command& command);

}  // namespace cordon::manual
