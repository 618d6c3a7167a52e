// Sums up the claims' journal: how long agents waited and held, and what they contended for.

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ops/claims/registry.h"

namespace cordon::claims {

struct Durations {
  size_t count = 0;
  int64_t median_ms = 0;
  int64_t p95_ms = 0;
  int64_t max_ms = 0;
  int64_t total_ms = 0;
};

struct Contested {
  std::string name;
  size_t conflicts = 0;
};

struct Report {
  int64_t since_ms = 0;
  /// How often each event happened.
  std::map<std::string, size_t> events;
  /// From a claim id's first conflict to its next acquisition or extension.
  Durations waits;
  /// Claim ids that met a conflict and got nothing afterwards.
  size_t unresolved_waits = 0;
  /// Of the claims that ended.
  Durations holds;
  /// The most contested first. Work items count as resources.
  std::vector<Contested> paths;
  std::vector<Contested> resources;
  std::vector<std::string> warnings;
};

/// `since` is an age such as 12h, a date, an RFC 3339 time, or empty for the whole journal. Creates nothing.
Result<Report> report_contention(Registry& registry, std::string_view since);

}  // namespace cordon::claims
