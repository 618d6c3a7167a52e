// A claim: one agent's hold on files or named resources, for a limited time. Also its stored form.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <boost/json/value.hpp>

#include "ops/claims/scope.h"

namespace cordon::claims {

inline constexpr int64_t second_ms = 1000;
inline constexpr int64_t day_ms = 86'400 * second_ms;

struct Claim {
  std::string id;
  std::string agent;
  std::string task;
  std::string root_task_id;
  /// The nearest live claim that it descends from, if any.
  std::string parent_id;
  Scope scope;
  /// Absolute. Empty, like `branch`, unless it is isolated.
  std::string worktree;
  std::string branch;
  int64_t acquired_ms = 0;
  int64_t heartbeat_ms = 0;
  int64_t expected_ms = 0;
  int64_t hard_stop_ms = 0;

  /// Whether its holder has been silent for longer than the work was expected to take. A stale claim is still
  /// enforced.
  bool is_stale(int64_t now_ms) const { return now_ms - heartbeat_ms > expected_ms; }
};

/// Such as `claim fix-7 of agent ann ("Fix the parser", until 2026-01-31T09:30:00Z)`. Safe for a terminal.
std::string claim_text(const Claim& claim, int64_t now_ms);

// The stored forms. Reading one that is malformed throws.

boost::json::object stored_form(const Scope& scope);
boost::json::object stored_form(const Claim& claim);
Scope read_scope(const boost::json::value& stored);
Claim read_claim(const boost::json::value& stored);
/// File names need not be UTF-8.
boost::json::value parse_stored(std::string_view text);

}  // namespace cordon::claims
