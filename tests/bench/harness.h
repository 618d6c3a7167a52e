#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

// Every figure is a ratio to a peer that ran interleaved with it, so that both saw the same machine.
namespace cordon::bench {

struct Side {
  std::string name;
  /// The timed work. Gives its answer, which must be the same on every side.
  std::function<std::string()> run;
  /// Untimed, before each run. Optional.
  std::function<void()> prepare;
  /// Untimed, after each run: turns what `run` gave into the form that is compared. Optional.
  std::function<std::string(const std::string&)> digest;
};

struct Comparison {
  std::string work;
  /// The first is Cordon. Its median is divided by that of each other one.
  std::vector<Side> sides;
  int rounds = 100;
  /// Untimed, before each run.
  std::chrono::milliseconds pause{0};
  /// How many runs a side makes before the next has its turn. More than one shows the cost of calls that
  /// follow each other closely.
  int burst = 1;
};

/// Runs and prints a comparison, and gives each side's median in milliseconds. Throws if the answers differ.
std::vector<double> compare(const Comparison& comparison);

/// Prints whether `figure` is within `limit`. A miss makes the program's exit status 1.
void expect_at_most(std::string_view what, double figure, double limit);

/// The value below which that share of `samples` lies.
double percentile(std::vector<double> samples, size_t percent);

/// How long `work` took.
double milliseconds_of(const std::function<void()>& work);

/// Define one at namespace scope to add a group, which `bench NAME...` selects.
struct Group {
  Group(std::string_view name, void (*run)());
};

}  // namespace cordon::bench
