#include "ops/claims/report.h"

#include <algorithm>
#include <ctime>
#include <numeric>
#include <optional>

#include "base/text.h"
#include "ops/claims/archive.h"

namespace cordon::claims {
namespace {

std::optional<int64_t> parse_age_ms(std::string_view text) {
  constexpr std::string_view units = "smhdw";
  constexpr auto seconds = std::to_array<int64_t>({1, 60, 3600, 86'400, 7 * 86'400});
  const size_t unit = units.find(text.back());
  const auto count = parse_integer<uint32_t>(text.substr(0, text.size() - 1));
  if (unit == std::string_view::npos || !count) return std::nullopt;
  return *count * seconds.at(unit) * second_ms;
}

std::optional<int64_t> parse_moment_ms(std::string text) {
  // A fraction of a second is dropped.
  if (const size_t dot = text.find('.'); dot != std::string::npos)
    text.erase(dot, text.find_first_not_of("0123456789", dot + 1) - dot);
  for (const char* format : {"%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d"}) {
    std::tm parts{};
    if (::strptime(text.c_str(), format, &parts) != text.c_str() + text.size()) continue;
    const int day = parts.tm_mday;
    const int64_t offset = parts.tm_gmtoff;
    const int64_t seconds = ::timegm(&parts);
    // It turns 31 February into a day of March.
    if (parts.tm_mday == day) return (seconds - offset) * second_ms;
  }
  return std::nullopt;
}

Result<int64_t> parse_since(std::string_view text, int64_t now_ms) {
  if (text.empty()) return 0;
  if (const auto age = parse_age_ms(text)) return std::max<int64_t>(now_ms - *age, 0);
  if (const auto moment = parse_moment_ms(std::string(text))) return *moment;
  return fail(Code::invalid_argument,
              "`since` is an age such as 30m, 12h or 7d, a date such as 2026-01-31, or a time such as "
              "2026-01-31T09:30:00Z, and \"{}\" is none of them.",
              excerpt(text, 80));
}

Durations summarize(std::vector<int64_t> times) {
  if (times.empty()) return {};
  std::ranges::sort(times);
  const auto rank = [&](size_t percent) { return times[(times.size() * percent + 99) / 100 - 1]; };
  return {times.size(), rank(50), rank(95), times.back(), std::reduce(times.begin(), times.end())};
}

std::vector<Contested> most_contested(const std::map<std::string, size_t>& counts) {
  constexpr size_t most = 20;
  std::vector<Contested> all;
  all.reserve(counts.size());
  for (const auto& [name, count] : counts) all.push_back({name, count});
  std::ranges::sort(all, [](const Contested& a, const Contested& b) {
    return std::tie(b.conflicts, a.name) < std::tie(a.conflicts, b.name);
  });
  all.resize(std::min(all.size(), most));
  return all;
}

struct Tally {
  Report report;
  std::map<std::string, int64_t> waiting_since;
  std::vector<int64_t> waits;
  std::vector<int64_t> holds;
  std::map<std::string, size_t> paths;
  std::map<std::string, size_t> resources;

  void add(const boost::json::value& entry) {
    const int64_t time = entry.at("time_ms").as_int64();
    const std::string event(entry.at("event").as_string());
    const std::string id(entry.at("claim_id").as_string());
    if (time < report.since_ms) return;
    ++report.events[event];
    if (const auto* held = entry.as_object().if_contains("held_ms")) holds.push_back(held->as_int64());
    if (event == "conflict") {
      waiting_since.try_emplace(id, time);
      count_conflict(read_scope(entry.at("overlap")));
    } else if (event == "acquired" || event == "extended") {
      if (const auto wait = waiting_since.extract(id))
        waits.push_back(std::max<int64_t>(time - wait.mapped(), 0));
    } else if (entry.as_object().contains("held_ms")) {
      report.unresolved_waits += waiting_since.erase(id);
    }
  }

  void count_conflict(const Scope& contested) {
    for (const ScopePart& part : scope_parts) {
      const bool is_path = part.names == &Scope::files || part.names == &Scope::trees;
      for (const std::string& name : contested.*part.names) ++(is_path ? paths : resources)[name];
    }
  }
};

}  // namespace

Result<Report> report_contention(Registry& registry, std::string_view since) {
  Tally tally;
  Report& report = tally.report;
  report.since_ms = TRY(parse_since(trim(since), registry.now_ms()));
  size_t unreadable = 0;
  const auto visit = [&](std::string_view text) {
    try {
      tally.add(parse_stored(text));
    } catch (const std::exception&) {
      ++unreadable;
    }
  };
  const auto gather = [&](state::Transaction& transaction) -> Result<> {
    report.warnings = TRY(walk_journal(registry, transaction, report.since_ms, visit));
    // Claims that have expired are journalled only at the next change, so add them here.
    const Snapshot claims = TRY(registry.load(transaction));
    for (const Claim& claim : claims.expired) {
      tally.add({{"time_ms", claim.hard_stop_ms},
                 {"event", "expired"},
                 {"claim_id", claim.id},
                 {"held_ms", claim.hard_stop_ms - claim.acquired_ms}});
    }
    return {};
  };
  if (TRY(registry.exists())) TRY(registry.database().read(gather));
  if (unreadable > 0) report.warnings.push_back(fmt::format("{} damaged events are left out.", unreadable));
  report.waits = summarize(std::move(tally.waits));
  report.unresolved_waits += tally.waiting_since.size();
  report.holds = summarize(std::move(tally.holds));
  report.paths = most_contested(tally.paths);
  report.resources = most_contested(tally.resources);
  return std::move(report);
}

}  // namespace cordon::claims
