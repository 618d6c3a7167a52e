// Divides a program's arguments into options and operands, for the rules to look at.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/fields.h"

namespace cordon::policy {

/// Whether `word` is one of the space-separated words of `list`. The rule tables are written in such lists.
bool listed(std::string_view list, std::string_view word);

struct Option {
  /// "-r" or "--recursive". Combined flags come apart.
  std::string name;
  std::optional<Field> value;
};

/// A command's arguments, read as getopt_long reads them.
struct Arguments {
  std::vector<Option> options;
  std::vector<Field> operands;

  /// The first option that is in the list `names`, or abbreviates a long one there.
  const Option* find(std::string_view names) const;
  bool has(std::string_view names) const { return find(names) != nullptr; }
  /// Empty where there is none.
  std::string_view operand(size_t index) const;
};

enum class OptionPlace {
  anywhere,
  /// The first operand ends the options, as for a program that runs another.
  first,
};

/// `valued` lists the options that take a value.
Arguments read_arguments(Fields fields, std::string_view valued, OptionPlace place = OptionPlace::anywhere);

}  // namespace cordon::policy
