// The suite of ordinary work: what succeeds outside Cordon must end the same way inside, with default
// settings and no prompt. ordinary_test.cpp runs the cases, which are tables in the other ordinary_*.cpp
// files.

#pragma once

#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

namespace cordon::ordinary {

/// A line that the agent types into `exec_command`, and that must succeed. The functions below make the other
/// kinds. `{tmp}` stands for a path in /tmp that does not exist yet.
struct Step {
  enum class Kind { succeeds, fails, prints_the_same, by_user, tool };

  Step(const char* typed) : line(typed) {}
  Step(Kind how, std::string typed) : kind(how), line(std::move(typed)) {}

  Kind kind = Kind::succeeds;
  std::string line;
  std::string tool;
  std::string arguments;
  std::string expected;
};

/// A line that fails outside too, as a merge with a conflict does.
inline Step fails(std::string line) {
  return {Step::Kind::fails, std::move(line)};
}

/// A line whose stdout is compared as well.
inline Step same(std::string line) {
  return {Step::Kind::prints_the_same, std::move(line)};
}

/// A script that the user runs in their own terminal, between two commands.
inline Step by_user(std::string script) {
  return {Step::Kind::by_user, std::move(script)};
}

/// A call with JSON `arguments`, for which `line` stands in outside. Both must show `expected`.
inline Step tool_call(std::string tool, std::string arguments, std::string line, std::string expected) {
  Step step(Step::Kind::tool, std::move(line));
  step.tool = std::move(tool);
  step.arguments = std::move(arguments);
  step.expected = std::move(expected);
  return step;
}

struct Case {
  std::string name;
  /// A bash script that the user runs first, in a repository with one commit. `prelude` in ordinary_test.cpp
  /// makes that, and defines the functions that set-ups share.
  std::string setup;
  std::vector<Step> steps;
  /// A script that the user runs last. It must succeed, and print the same after both runs.
  std::string check;
  /// Programs that `./dev` installs for it.
  std::vector<std::string> needs;
  /// Patterns for files whose bytes differ from run to run. Their names and modes are still compared.
  std::vector<std::string> varying;
  /// Patterns for paths whose names differ too, or that are too many to read.
  std::vector<std::string> skipped;
  /// A script that ends the case's servers, where a step failed before one stopped them outside.
  std::string cleanup;
  bool trusted = false;
  /// Why root cannot do this, even outside.
  std::string not_as_root;

  friend std::ostream& operator<<(std::ostream& stream, const Case& work) { return stream << work.name; }
};

class OrdinaryWork : public testing::TestWithParam<Case> {};

/// Runs the cases that the function `table` gives. A `group` that starts with HeavyToolchain is left to
/// `./dev toolchains`.
#define ORDINARY_WORK(group, table) \
  INSTANTIATE_TEST_SUITE_P(group, OrdinaryWork, testing::ValuesIn(table()), testing::PrintToStringParamName())

}  // namespace cordon::ordinary
