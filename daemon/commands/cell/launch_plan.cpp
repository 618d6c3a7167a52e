#include "commands/cell/launch_plan.h"

#include <algorithm>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/cell/git_setup.h"
#include "commands/cell/system_view.h"

namespace cordon::cell {
namespace {

/// The kernel takes at most 128 KiB in one argument, and by default 2 MiB in all.
constexpr size_t max_argument_bytes = 120 * kib;
constexpr size_t max_command_bytes = mib;

Result<std::vector<std::string>> shell_arguments(const std::string& shell, const std::string& cmd) {
  if (cmd.contains('\0')) return fail(Code::invalid_argument, "A command cannot hold a NUL byte.");
  if (cmd.size() > max_command_bytes) {
    return fail(
        Code::invalid_argument,
        "A command is at most {} bytes long. Pass large text as `stdin`, or write it with apply_patch.",
        max_command_bytes);
  }
  // Under a bare name, bash would first search PATH for itself.
  if (cmd.size() <= max_argument_bytes) return std::vector<std::string>{shell, "-c", "--", cmd};

  // The shell joins the pieces again, and clears them from its arguments before the command runs.
  std::vector<std::string> argv{shell, "-c", R"(eval "set --; $1$2$3$4$5$6$7$8$9")", shell};
  for (size_t at = 0; at < cmd.size(); at += max_argument_bytes)
    argv.push_back(cmd.substr(at, max_argument_bytes));
  return argv;
}

}  // namespace

Result<std::vector<std::string>> to_entries(const Variables& variables) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) {
    entries.push_back(name + "=" + value);
    if (name.empty() || name.contains('=') || entries.back().contains('\0') ||
        entries.back().size() > max_argument_bytes) {
      return fail(Code::invalid_argument,
                  "\"{}\" cannot be an environment variable: a name has no \"=\", and a variable has no NUL "
                  "byte and at most {} bytes.",
                  excerpt(name), max_argument_bytes);
    }
  }
  return entries;
}

Variables command_variables(const Layout& layout, const permissions::ApprovedCommand& approved,
                            const sandbox::Streams& streams) {
  const std::optional<permissions::GitCall>& git = approved.command().git;
  const bool is_git_only = approved.allowance().git_only;
  Variables variables;
  if (!git || is_git_only) {
    variables = layout.variables;
    overlay(variables, terminal_variables(streams.terminal));
    overlay(variables, layout.operator_variables);
  }
  if (is_git_only) {
    const std::string path =
        approved.allowance().runs_hooks ? variables["PATH"] : unwritable_search_path(layout);
    overlay(variables, trusted_git_variables(layout.own_folder, path));
  }
  if (git) {
    overlay(variables, git->env);
    let_git_sign(variables, layout.own_folder);
  }
  return variables;
}

Result<sandbox::Launch> command_launch(const workspace::Workspace& workspace, const Layout& layout,
                                       const permissions::ApprovedCommand& approved,
                                       const sandbox::Streams& streams) {
  using policy::Permission;
  const permissions::Command& command = approved.command();
  const permissions::Allowance& allowance = approved.allowance();
  sandbox::Launch launch{
      .program = layout.shell, .workdir = join_path(workspace.path(), command.workdir), .streams = streams};
  launch.argv = TRY(shell_arguments(layout.shell, command.cmd));
  if (command.git) {
    launch.program =
        command.git->wants_other_git && !layout.other_git.empty() ? layout.other_git : layout.system_git;
    launch.argv = {"git"};
    launch.argv.insert(launch.argv.end(), command.git->arguments.begin(), command.git->arguments.end());
    launch.workdir = command.git->folder;
    launch.umask = command.git->umask;
  }

  // Only the full tier has a proxy. In the others `network` means the host's whole network.
  if (allowance.permissions.contains(Permission::host_network) ||
      (layout.tier != sandbox::Tier::full && allowance.permissions.contains(Permission::network))) {
    launch.network = sandbox::Network::host;
  }
  for (const permissions::GrantedPath& path : allowance.paths) {
    TRY(check_grant_exposes_no_own_file(layout, path.path, path.writable));
    launch.granted.push_back(
        {path.writable ? sandbox::Mount::Kind::writable : sandbox::Mount::Kind::read_only, path.path,
         path.path});
  }
  // Of two grants of one path, the writable one stays.
  std::ranges::sort(launch.granted, [](const auto& a, const auto& b) {
    return std::tie(a.target, b.kind) < std::tie(b.target, a.kind);
  });
  const auto repeated = std::ranges::unique(launch.granted, {}, &sandbox::Mount::target);
  launch.granted.erase(repeated.begin(), repeated.end());
  launch.guards =
      git_guards(workspace, allowance.permissions.contains(Permission::git_write), allowance.checks_out);
  // A task's command must not read the keys with which other commands patch.
  if (!command.task_checkout.empty() && layout.tier == sandbox::Tier::full)
    launch.guards.push_back({sandbox::Guard::Kind::hidden, layout.variables.at("CORDON_PATCH_MAIL")});
  return launch;
}

void limit_writes_to(const workspace::Workspace& workspace, const std::string& folder,
                     sandbox::Launch& launch) {
  using enum sandbox::Guard::Kind;
  // Pinning makes a folder a mount of its own, which freezing the workspace then passes over.
  launch.guards.insert(launch.guards.begin(),
                       {{pinned, join_path(workspace.path(), folder)}, {frozen, workspace.path()}});
}

Result<sandbox::Launch> job_launch(const workspace::Workspace& workspace, const Layout& layout,
                                   const Job& job) {
  sandbox::Launch launch{.argv = {"cordon-image"},
                         .view_access = sandbox::ViewAccess::system,
                         .network = sandbox::Network::none};
  Variables variables{{"LANG", "C.UTF-8"}};
  if (job.program == Job::Program::git) {
    if (layout.system_git.empty())
      return fail(Code::git_error, "Git is not installed in /usr/bin or /usr/local/bin.");
    launch.program = layout.system_git;
    launch.argv = {"git"};
    launch.workdir = workspace.path();
    launch.view_access = sandbox::ViewAccess::read_only;
    overlay(variables, trusted_git_variables(layout.own_folder, "/usr/bin:/bin"));
    variables["HOME"] = layout.variables.at("HOME");
    if (const auto git = workspace.git()) {
      overlay(variables,
              {{"GIT_DIR", git->git_dir}, {"GIT_COMMON_DIR", git->common_dir}, {"GIT_WORK_TREE", git->top}});
    }
  }
  launch.argv.insert(launch.argv.end(), job.arguments.begin(), job.arguments.end());
  if (std::ranges::any_of(launch.argv, [](const std::string& word) { return word.contains('\0'); })) {
    return fail(Code::invalid_argument, "An argument cannot hold a NUL byte.");
  }
  for (const std::string& entry : job.environment) {
    const size_t equals = entry.find('=');
    variables[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  launch.environment = TRY(to_entries(variables));
  return launch;
}

}  // namespace cordon::cell
