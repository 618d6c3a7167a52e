#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "setup/service/manager.h"
#include "setup/service/units.h"

namespace cordon::service {

struct Activity {
  /// "running", "starting", "listening" (the next connection starts it), "failed", "stopped" or "unknown".
  std::string_view state = "unknown";
  /// The daemon's, or 0.
  pid_t pid = 0;
  /// Whether it comes up at login.
  bool enabled = false;

  bool is_up() const { return state == "running" || state == "starting" || state == "listening"; }
};

Result<Activity> find_activity(const Manager& manager, const Installation& installation);

/// Whether the token that installing made is still active. Creates nothing.
Result<bool> has_token(const Installation& installation);

struct Status {
  Activity activity;
  bool has_token = false;
  /// What keeps it from working, each with its remedy.
  std::vector<std::string> problems;
};

Status find_status(const Installation& installation);

}  // namespace cordon::service
