// Counts calls and commands, and writes the counts in Prometheus's text format, version 0.0.4.

#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace cordon::server {

/// Every label's value must be a name from one of Cordon's own tables, and never a client's text. That bounds
/// the number of series, and leaves nothing to escape. Thread-safe.
class Metrics {
 public:
  using Seconds = std::chrono::duration<double>;

  void count_call(std::string_view tool, std::string_view outcome, Seconds time);
  /// `permission` is the first that the call lacked, or empty.
  void count_refusal(std::string_view code, std::string_view permission);
  void count_command(std::string_view outcome, Seconds time);

  /// What is kept elsewhere, and read for each scrape.
  struct Readings {
    uint64_t running_commands = 0;
    uint64_t wrong_tokens = 0;
    /// Nothing where the history cannot be read.
    std::optional<uint64_t> history_bytes;
    std::optional<uint64_t> history_quota_bytes;
  };
  std::string text(const Readings& readings) const;

 private:
  /// Each bucket's upper bound. They span a read from memory and a long build.
  static constexpr std::array bounds{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0, 600.0};

  struct Histogram {
    void add(Seconds time);
    void write(std::string_view name, const std::string& labels, std::string& text) const;

    /// How many took at most each bound.
    std::array<uint64_t, bounds.size()> at_most{};
    uint64_t count = 0;
    double sum = 0;
  };

  mutable std::mutex mutex_;
  // The keys are labels as they are written, such as `tool="read_file",outcome="ok"`.
  std::map<std::string, uint64_t> calls_;
  std::map<std::string, uint64_t> refusals_;
  std::map<std::string, uint64_t> commands_;
  std::map<std::string, Histogram> call_times_;
  Histogram command_times_;
};

}  // namespace cordon::server
