#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandbox/launch.h"
#include "tools/declare/engines.h"
#include "tools/declare/outcome.h"

// server_info and check_exec_environment. `cordon doctor` prints the result of the second.
namespace cordon::tools {

/// What both tools report. The folders are as commands see them.
struct Surroundings {
  std::string workspace;
  std::string_view permission_mode;
  bool network_allowed = false;
  std::string home;
  std::string tmpdir;
};

/// Its warnings are the problems, with their remedies.
struct EnvironmentReport : ToolResult {
  Surroundings surroundings;
  /// Nothing where commands are refused.
  std::optional<sandbox::Tier> tier;
  int landlock_abi = 0;
  std::vector<std::string> layers;
  std::vector<std::string> toolchains;
  std::vector<std::string> not_enforced;

  static void declare(Fields<EnvironmentReport>& fields);
  TextBlocks to_text() const;
};

/// Tries the sandbox.
EnvironmentReport environment_report(Engines& engines);

}  // namespace cordon::tools
