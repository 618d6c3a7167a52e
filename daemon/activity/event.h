// One line of the activity log.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/json/object.hpp>

#include "base/error.h"

namespace cordon::activity {

inline constexpr int64_t log_version = 1;

/// A call that has ended, or a command. A command that runs for long has two events: one that says "running",
/// and one for its end.
struct Event {
  /// When it began, in milliseconds since 1970.
  int64_t time_ms = 0;
  /// The name of the daemon's control socket.
  std::string daemon;
  /// Such as "token:laptop" or "task:ID". Empty for a client without a token.
  std::string caller;
  std::string tool;
  /// The command line, the path or the query.
  std::string subject;
  /// "ok", "refused", "error", "asked" or "cancelled". For a command that started: "running", "exited",
  /// "timeout" or "terminated".
  std::string outcome;
  /// The error's code and the permissions that the call lacked, or the codes of a command's diagnostics.
  std::vector<std::string> reasons;
  /// Only for a command that started.
  std::string command_id;
  std::optional<int64_t> exit_code;
  std::optional<int64_t> signal;
  std::optional<int64_t> duration_ms;
  /// Such as "M a.c, D b.c and 3 more", and the entries of the history that hold those changes.
  std::string changed;
  std::vector<int64_t> history_ids;
};

int64_t unix_milliseconds_now();

/// Without the fields that are empty.
boost::json::object to_json(const Event& event);

/// Nothing for a line that is damaged. One from a newer Cordon is an error.
Result<std::optional<Event>> parse_event(std::string_view line);

}  // namespace cordon::activity
