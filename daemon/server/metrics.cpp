#include "server/metrics.h"

#include <fmt/core.h>

namespace cordon::server {
namespace {

void write_family(std::string_view name, std::string_view type, std::string_view help, std::string& text) {
  text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

void write_sample(std::string_view name, std::string_view labels, auto value, std::string& text) {
  text += labels.empty() ? fmt::format("{} {}\n", name, value)
                         : fmt::format("{}{{{}}} {}\n", name, labels, value);
}

}  // namespace

void Metrics::Histogram::add(Seconds time) {
  for (size_t i = 0; i < bounds.size(); ++i) at_most[i] += time.count() <= bounds[i] ? 1 : 0;
  ++count;
  sum += time.count();
}

void Metrics::Histogram::write(std::string_view name, const std::string& labels, std::string& text) const {
  const std::string bucket = fmt::format("{}_bucket", name);
  const std::string others = labels.empty() ? "" : labels + ",";
  for (size_t i = 0; i < bounds.size(); ++i)
    write_sample(bucket, fmt::format(R"({}le="{}")", others, bounds[i]), at_most[i], text);
  write_sample(bucket, others + R"(le="+Inf")", count, text);
  write_sample(fmt::format("{}_sum", name), labels, sum, text);
  write_sample(fmt::format("{}_count", name), labels, count, text);
}

void Metrics::count_call(std::string_view tool, std::string_view outcome, Seconds time) {
  const std::string label = fmt::format(R"(tool="{}")", tool);
  const std::scoped_lock lock(mutex_);
  ++calls_[fmt::format(R"({},outcome="{}")", label, outcome)];
  call_times_[label].add(time);
}

void Metrics::count_refusal(std::string_view code, std::string_view permission) {
  const std::scoped_lock lock(mutex_);
  ++refusals_[fmt::format(R"(code="{}",permission="{}")", code, permission)];
}

void Metrics::count_command(std::string_view outcome, Seconds time) {
  const std::scoped_lock lock(mutex_);
  ++commands_[fmt::format(R"(outcome="{}")", outcome)];
  command_times_.add(time);
}

std::string Metrics::text(const Readings& readings) const {
  std::string text;
  const auto counter = [&](std::string_view name, std::string_view help,
                           const std::map<std::string, uint64_t>& series) {
    write_family(name, "counter", help, text);
    for (const auto& [labels, count] : series) write_sample(name, labels, count, text);
  };
  const auto histogram = [&](std::string_view name, std::string_view help,
                             const std::map<std::string, Histogram>& series) {
    write_family(name, "histogram", help, text);
    for (const auto& [labels, times] : series) times.write(name, labels, text);
  };
  const auto gauge = [&](std::string_view name, std::string_view help, std::optional<uint64_t> value,
                         std::string_view labels = "") {
    if (!value) return;
    write_family(name, "gauge", help, text);
    write_sample(name, labels, *value, text);
  };

  const std::scoped_lock lock(mutex_);
  gauge("cordon_build_info", "Always 1.", 1, "version=\"" CORDON_VERSION "\"");
  counter("cordon_calls_total", "Tool calls that ended: ok, error, refused, asked or cancelled.", calls_);
  histogram("cordon_call_duration_seconds", "From a tool call's arrival to its answer.", call_times_);
  counter("cordon_refusals_total", "Refused calls, by error code and the first permission that they lacked.",
          refusals_);
  counter("cordon_wrong_tokens_total", "Requests with a wrong, expired or revoked token.",
          {{"", readings.wrong_tokens}});
  counter("cordon_commands_total", "Commands that ended: succeeded, failed, timeout or terminated.",
          commands_);
  histogram("cordon_command_duration_seconds", "How long commands ran.", {{"", command_times_}});
  gauge("cordon_commands_running", "Commands that have a process left.", readings.running_commands);
  gauge("cordon_history_bytes", "The disk space that the history takes, estimated between prunings.",
        readings.history_bytes);
  gauge("cordon_history_quota_bytes", "The size past which the history is pruned.",
        readings.history_quota_bytes);
  return text;
}

}  // namespace cordon::server
