// What the variables and substitutions of a line stand for, where the line itself shows that. Only this
// folder uses it.

#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/judge.h"
#include "policy/paths.h"

namespace cordon::policy {

/// Stands for whatever `mktemp` makes.
inline constexpr std::string_view new_temporary_path = "/tmp/tmp.XXXXXXXXXX";

/// It follows only variables that the line sets once, so the order in which its parts run does not matter.
class Values {
 public:
  explicit Values(const CommandLine& line);

  /// Whether the line has this word other than to read a variable, and so may set that variable.
  bool mentions(std::string_view name) const { return count_of(name) > 0; }
  /// Takes a NAME=VALUE that has been resolved.
  void assign(std::string_view assignment);

  /// Whether it is known what this one of the word's substitutions gives, and that it does nothing else.
  bool knows_output(const shell::Word& word, size_t substitution, const Folder& folder) const {
    return output_of(word.substitutions.at(substitution), folder).has_value();
  }
  /// The words with all that is known in its place. They have no substitutions.
  std::vector<shell::Word> resolve(std::span<const shell::Word> words, const Folder& folder) const;

 private:
  size_t count_of(std::string_view name) const;
  std::optional<std::string> value_of(const shell::Word& word, const shell::Word::Reference& reference,
                                      const Folder& folder) const;
  std::optional<std::string> output_of(const shell::Script& script, const Folder& folder) const;

  /// How often the line has each name other than to read it.
  std::map<std::string_view, size_t> mentions_;
  std::map<std::string, std::string, std::less<>> known_;
};

}  // namespace cordon::policy
