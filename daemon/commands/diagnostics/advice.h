// What each diagnostic says, and when its cause is possible. diagnostics.cpp has the evidence for each.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "commands/diagnostics/diagnostics.h"

namespace cordon::commands {

struct Advice {
  std::string_view code;
  std::string_view severity;
  /// Whether the cause is possible at all.
  bool (*applies)(const Ending&);
  /// "{others}" stands for the ids of the other commands.
  std::string_view fix;
  std::optional<policy::Permission> permission;
  /// If set, the evidence must name a path, here made absolute, that this accepts.
  bool (*concerns)(const Ending&, const std::string& path) = nullptr;
};

namespace advice {
extern const Advice foreign_job;
extern const Advice missing_program;
extern const Advice read_only_hooks;
extern const Advice read_only_git;
extern const Advice protected_file;
extern const Advice secret_file;
extern const Advice holds_protected_file;
extern const Advice holds_secret_file;
extern const Advice holds_repository;
extern const Advice stale_checkout;
extern const Advice hidden_git;
extern const Advice closed_path;
extern const Advice read_only_workspace;
extern const Advice read_only_path;
extern const Advice hidden_path;
extern const Advice no_network;
extern const Advice proxy_ignored;
extern const Advice no_login;
extern const Advice no_privileges;
extern const Advice no_docker;
extern const Advice browser_sandbox;
extern const Advice foreign_program;
extern const Advice setid_mode;
extern const Advice git_filter;
}  // namespace advice

}  // namespace cordon::commands
