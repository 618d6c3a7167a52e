#include "harness.h"

#include <algorithm>
#include <csignal>
#include <map>
#include <stdexcept>
#include <thread>

#include <fmt/core.h>

#include "base/text.h"
#include "chart.h"
#include "support/machine.h"

namespace cordon::bench {
namespace {

std::vector<Verdict> verdicts;

std::map<std::string_view, void (*)()>& groups() {
  static std::map<std::string_view, void (*)()> all;
  return all;
}

}  // namespace

double percentile(std::vector<double> samples, size_t percent) {
  std::ranges::sort(samples);
  return samples.at(std::min(samples.size() - 1, samples.size() * percent / 100));
}

double milliseconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

Group::Group(std::string_view name, void (*run)()) {
  groups()[name] = run;
}

std::vector<double> compare(const Comparison& comparison) {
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
      std::string answer;
      const double took = milliseconds_of([&] { answer = side.run(); });
      if (side.digest) answer = side.digest(answer);
      if (round < 0 && turn == 0) expected = answer;
      if (answer != expected) {
        throw std::runtime_error(fmt::format("{}: {} answered \"{}\", not \"{}\"", comparison.work, side.name,
                                             excerpt(answer), excerpt(expected)));
      }
      if (round >= 0) times[index].push_back(took);
    }
  }

  fmt::print("\n{} ({} runs each)\n", comparison.work, times[0].size());
  std::vector<double> medians;
  for (size_t index = 0; index < count; ++index) {
    medians.push_back(percentile(times[index], 50));
    fmt::print("  {:<34} p50 {:9.3f} ms   p99 {:9.3f} ms", comparison.sides[index].name, medians[index],
               percentile(times[index], 99));
    fmt::print("{}\n", index == 0 ? "" : fmt::format("   ratio {:.2f}", medians[0] / medians[index]));
  }
  return medians;
}

void expect_at_most(std::string_view what, double figure, double limit) {
  verdicts.push_back({std::string(what), figure, limit});
  fmt::print("  {} {}: {:.3g} (at most {:.3g})\n", verdicts.back().holds() ? "ok  " : "MISS", what, figure,
             limit);
}

}  // namespace cordon::bench

int main(int argc, char** argv) try {
  using namespace cordon::bench;
  std::signal(SIGPIPE, SIG_IGN);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::vector<std::string_view> chosen(argv + 1, argv + argc);
  const bool as_ordinary_user = std::erase(chosen, "--as-ordinary-user") > 0;
  std::FILE* chart = nullptr;
  if (const auto flag = std::ranges::find(chosen, "--chart"); flag != chosen.end()) {
    chart = flag + 1 == chosen.end() ? nullptr : std::fopen(std::string(flag[1]).c_str(), "we");
    if (chart == nullptr) throw std::runtime_error("--chart takes a file that can be written");
    chosen.erase(flag, flag + 2);
  }
  for (const std::string_view name : chosen) {
    if (!groups().contains(name)) throw std::runtime_error(fmt::format("there is no group \"{}\"", name));
  }
  const auto run_chosen = [&] {
    for (const auto& [name, run] : groups()) {
      if (chosen.empty() || std::ranges::find(chosen, name) != chosen.end()) run();
    }
    if (chart != nullptr) std::fputs(draw_chart(verdicts).c_str(), chart);
    return std::ranges::all_of(verdicts, &Verdict::holds) ? 0 : 1;
  };
  return as_ordinary_user ? cordon::support::as_ordinary_user(run_chosen) : run_chosen();
} catch (const std::exception& fault) {
  std::fprintf(stderr, "bench: %s\n", fault.what());
  return 2;
}
