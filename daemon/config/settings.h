#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/log.h"
#include "policy/permission.h"

namespace cordon::config {

enum class Inherit { core, all, none };

/// Which of the daemon's environment variables commands get.
struct EnvironmentRules {
  Inherit inherit = Inherit::core;
  /// --env NAME: passed on even if the name looks secret.
  std::vector<std::string> pass;
  /// --env NAME=VALUE and SHELL_ENV_SET.
  std::map<std::string, std::string> set;
  /// Globs over names, in any letter case.
  std::vector<std::string> exclude;
  std::vector<std::string> include_only;
};

/// What the operator chose, from flags, the environment and config.toml.
struct Settings {
  std::string workspace = ".";
  /// The file that was read. Empty where there is none.
  std::string config_file;
  bool stdio = false;
  std::string host = "127.0.0.1";
  uint16_t port = 8765;
  std::string auth_token;
  std::vector<std::string> allowed_origins;

  policy::Mode mode = policy::Mode::safe;
  bool allow_network = false;
  std::vector<std::string> allow_read;
  std::vector<std::string> allow_write;
  EnvironmentRules environment;

  log::Level log_level = log::Level::info;
};

}  // namespace cordon::config
