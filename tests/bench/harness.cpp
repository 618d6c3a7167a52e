#include "harness.h"

#include <algorithm>
#include <csignal>
#include <map>
#include <stdexcept>
#include <thread>

#include <fmt/core.h>

#include "base/text.h"
#include "support/machine.h"

namespace cordon::bench {
namespace {

int misses = 0;

std::map<std::string_view, void (*)()>& groups() {
  static std::map<std::string_view, void (*)()> all;
  return all;
}

double percentile(const std::vector<double>& sorted, size_t percent) {
  return sorted[std::min(sorted.size() - 1, sorted.size() * percent / 100)];
}

}  // namespace

Group::Group(std::string_view name, void (*run)()) {
  groups()[name] = run;
}

std::vector<double> compare(const Comparison& comparison) {
  using Clock = std::chrono::steady_clock;
  const size_t count = comparison.sides.size();
  std::vector<std::vector<double>> times(count);
  std::string expected;
  // Round -1 warms the caches and takes the answer. The order rotates, so no side always follows another.
  for (int round = -1; round * comparison.burst < comparison.rounds; ++round) {
    for (size_t turn = 0; turn < count * comparison.burst; ++turn) {
      const size_t index = (turn / comparison.burst + round + 1) % count;
      const Side& side = comparison.sides[index];
      if (side.prepare) side.prepare();
      std::this_thread::sleep_for(comparison.pause);
      const auto start = Clock::now();
      const std::string answer = side.run();
      const std::chrono::duration<double, std::milli> took = Clock::now() - start;
      if (round < 0 && turn == 0) expected = answer;
      if (answer != expected) {
        throw std::runtime_error(fmt::format("{}: {} answered \"{}\", not \"{}\"", comparison.work, side.name,
                                             excerpt(answer), excerpt(expected)));
      }
      if (round >= 0) times[index].push_back(took.count());
    }
  }

  fmt::print("\n{} ({} runs each)\n", comparison.work, times[0].size());
  std::vector<double> medians;
  for (size_t index = 0; index < count; ++index) {
    std::ranges::sort(times[index]);
    medians.push_back(percentile(times[index], 50));
    fmt::print("  {:<34} p50 {:9.3f} ms   p99 {:9.3f} ms", comparison.sides[index].name, medians[index],
               percentile(times[index], 99));
    fmt::print("{}\n", index == 0 ? "" : fmt::format("   ratio {:.2f}", medians[0] / medians[index]));
  }
  return medians;
}

void expect_ratio(std::string_view what, double ratio, double limit) {
  const bool holds = ratio <= limit;
  if (!holds) ++misses;
  fmt::print("  {} {}: {:.2f} (at most {:.2f})\n", holds ? "ok  " : "MISS", what, ratio, limit);
}

}  // namespace cordon::bench

int main(int argc, char** argv) try {
  using namespace cordon::bench;
  std::signal(SIGPIPE, SIG_IGN);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::vector<std::string_view> chosen(argv + 1, argv + argc);
  const bool as_ordinary_user = std::erase(chosen, "--as-ordinary-user") > 0;
  for (const std::string_view name : chosen) {
    if (!groups().contains(name)) throw std::runtime_error(fmt::format("there is no group \"{}\"", name));
  }
  const auto run_chosen = [&] {
    for (const auto& [name, run] : groups()) {
      if (chosen.empty() || std::ranges::find(chosen, name) != chosen.end()) run();
    }
    return misses == 0 ? 0 : 1;
  };
  return as_ordinary_user ? cordon::support::as_ordinary_user(run_chosen) : run_chosen();
} catch (const std::exception& fault) {
  std::fprintf(stderr, "bench: %s\n", fault.what());
  return 2;
}
