// What every subcommand's file uses to declare its flags, and the function by which each is added.

#pragma once

#include <functional>
#include <string>

#include <CLI/App.hpp>

#include "base/error.h"
#include "server/setup.h"
#include "settings/config_file.h"
#include "settings/table.h"

namespace cordon::cli {

/// What a subcommand does. Its value is the exit status. An error is printed and gives status 1, or 2 for
/// `invalid_argument`.
using Action = std::function<Result<int>(const server::Setup&)>;

/// What the command line asked for.
struct Invocation {
  settings::Values flags;
  /// Empty for serving, which opens its workspace itself.
  Action action;
  /// In place of `action`, for what needs no settings and no workspace.
  std::function<Result<int>()> plain_action;
  /// --json: an error is printed on stdout as JSON too.
  bool json = false;
  /// The words after `--`: paths for `history`, `diff` and `undo`, and the client's arguments for `launch`.
  std::vector<std::string> after_dashes;
};

/// Adds the flags of the settings whose scope is `widest` or narrower.
void add_setting_flags(CLI::App& app, Invocation& invocation, settings::Scope widest);

/// Adds a subcommand with those flags, which runs `action` when chosen. `example` ends its --help.
CLI::App& add_subcommand(CLI::App& parent, Invocation& invocation, const std::string& name,
                         const std::string& description, const std::string& example, settings::Scope widest,
                         Action action);

void add_json_flag(CLI::App& app, Invocation& invocation);

/// --permission, for what a person starts in the sandbox. `names` must outlive `app`.
void add_permission_flag(CLI::App& app, std::vector<std::string>& names);

/// Admits only these values, which shells then complete. It must be the option's first check.
CLI::Validator one_of(const std::vector<std::string>& choices);

void add_identity_flag(CLI::App& app, Invocation& invocation);

/// `cordon claims`.
void add_claim_subcommands(CLI::App& app, Invocation& invocation);

/// `cordon install`, `uninstall` and `env`.
void add_environment_subcommands(CLI::App& app, Invocation& invocation);

/// `cordon launch`.
void add_launch_subcommand(CLI::App& app, Invocation& invocation);

/// `cordon generate`.
void add_generate_subcommand(CLI::App& app, Invocation& invocation);

/// `cordon status`.
void add_status_subcommand(CLI::App& app, Invocation& invocation);
/// `cordon log` and `watch`.
void add_activity_subcommands(CLI::App& app, Invocation& invocation);
/// `cordon publish` and `forward`.
void add_port_subcommands(CLI::App& app, Invocation& invocation);

/// `cordon credentials`.
void add_credential_subcommands(CLI::App& app, Invocation& invocation);

/// `cordon explain`.
void add_explain_subcommand(CLI::App& app, Invocation& invocation);
/// `cordon permissions`.
void add_permission_subcommands(CLI::App& app, Invocation& invocation);

/// `cordon patch`.
void add_patch_subcommand(CLI::App& parent, Invocation& invocation);
/// `cordon history` and `diff`.
void add_history_subcommands(CLI::App& app, Invocation& invocation);
/// `cordon undo`.
void add_undo_subcommand(CLI::App& parent, Invocation& invocation);
/// `cordon gc`.
void add_gc_subcommand(CLI::App& parent, Invocation& invocation);

/// `cordon service`.
void add_service_subcommands(CLI::App& app, Invocation& invocation);

/// `cordon tasks`.
void add_task_subcommands(CLI::App& app, Invocation& invocation);

/// `cordon token`.
void add_token_subcommands(CLI::App& app, Invocation& invocation);

}  // namespace cordon::cli
