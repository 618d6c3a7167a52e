#include "permissions/git_service.h"

#include <algorithm>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "permissions/host_surroundings.h"
#include "policy/git_calls.h"
#include "workspace/root/sandbox_worktrees.h"
#include "workspace/tree/entry.h"

namespace cordon::permissions {
namespace {

using git_data::GitLayout;

/// What the table lacks may be an alias or a program of its own.
bool may_write(const policy::GitCommand& git) {
  return git.subcommand != nullptr ? git.writes() : !git.name.empty() && git.name != "clone";
}

bool may_check_out(const policy::GitCommand& git) {
  if (git.name == "worktree" && git.arguments.operand(0) == "prune") return false;
  return git.subcommand == nullptr || (git.subcommand->effect == policy::GitSubcommand::Effect::rewrites &&
                                       !policy::listed("mv apply am", git.name));
}

/// A relative `core.hooksPath` starts from the work tree where git runs, and a branch or a command can put
/// anything in a linked worktree. So this gives the setting resolved from the workspace instead: empty if
/// there is no such setting, and nothing if it is unclear.
std::optional<std::string> hooks_for_worktree(const workspace::Workspace& workspace, const GitLayout& git) {
  const auto own = workspace.git();
  if (!own || own->common_dir != git.common_dir || own->top == git.top) return "";
  const git_data::ProgramPaths paths = git_data::find_program_paths(git, {}, workspace.user().home);
  if (!paths.is_complete) return std::nullopt;
  const auto is_relative = [](const std::string& path) { return !path.empty() && !path.starts_with('/'); };
  if (std::ranges::none_of(paths.hooks, is_relative)) return "";
  if (paths.hooks.size() > 1) return std::nullopt;
  return join_path(workspace.path(), paths.hooks.front());
}

/// Git LFS's own do not count, since they need nothing of the project's.
bool has_hooks(const workspace::Workspace& workspace, const GitLayout& git) {
  const git_data::GlobalConfig& global = workspace.global_git_config();
  const std::vector<std::string> folders =
      git_data::find_program_paths(git, global, workspace.user().home).hooks;
  if (std::ranges::any_of(folders, [](const std::string& folder) { return !folder.empty(); })) return true;
  const std::string folder = git.common_dir + "/hooks";
  const auto is_hook = [&](const tree::Entry& entry) {
    if (entry.path.contains('.')) return false;
    const auto text = git_data::read_file(join_path(folder, entry.path), git_data::Symlinks::follow);
    return !policy::is_lfs_hook(entry.path, text.value_or(std::nullopt).value_or(""));
  };
  return std::ranges::any_of(tree::entries_in(folder), is_hook) ||
         !git_data::configured_hooks(git, global, workspace.user().home).empty();
}

/// After each commit git starts a second git, which nearly always finds that nothing is due, and which takes
/// a quarter of the commit's time. It judges by how many loose objects this one folder has, and needs 28.
void spare_maintenance(GitCall& call, const policy::GitCommand& git, const GitLayout& repository) {
  constexpr size_t far_from_due = 4;
  if (git.name == "commit" && git.global_options.empty() &&
      tree::entries_in(repository.common_dir + "/objects/17").size() < far_from_due)
    call.arguments.insert(call.arguments.begin(), {"-c", "maintenance.auto=false"});
}

/// Takes from the call all that a plain one may not have. False if it cannot do without.
bool make_plain(GitCall& call, const workspace::Workspace& workspace, const GitLayout& repository,
                bool runs_hooks) {
  using policy::GitVariable;
  const auto verdict = [](const auto& variable) {
    return policy::judge_git_variable(variable.first, variable.second);
  };
  if (std::ranges::count(call.env, GitVariable::refused, verdict) > 0) return false;
  std::erase_if(call.env, [&](const auto& variable) {
    return verdict(variable) != GitVariable::passed &&
           (!runs_hooks || verdict(variable) != GitVariable::passed_for_hooks);
  });

  const auto hooks = hooks_for_worktree(workspace, repository);
  if (!hooks) return false;
  if (!hooks->empty()) call.arguments.insert(call.arguments.begin(), {"-c", "core.hooksPath=" + *hooks});
  // The command may be able to point this `.git` file elsewhere before git reads it.
  if (repository.top != workspace.path() && repository.git_dir != repository.top + "/.git")
    call.env.insert({{"GIT_DIR", repository.git_dir}, {"GIT_WORK_TREE", repository.top}});
  return true;
}

}  // namespace

std::string folder_of(const policy::GitCommand& git, std::string folder,
                      const workspace::Workspace& workspace) {
  for (const policy::Option& option : git.global_options) {
    if (option.name != "-C" || !option.value) continue;
    const std::string spelled = git_data::path_from(folder, option.value->text);
    folder = normalize_path(spelled);
    if (is_within(folder, workspace.path())) folder = real_path(spelled).value_or(folder);
  }
  return folder;
}

policy::GitCommand read_git_call(const GitCall& call) {
  std::vector<policy::Field> fields;
  fields.reserve(call.arguments.size());
  for (const std::string& argument : call.arguments) fields.push_back({argument});
  return policy::read_git_command(fields);
}

std::optional<GitLayout> guarded_repository_at(const workspace::Workspace& workspace,
                                               const policy::GitCommand& git, const std::string& start,
                                               const IsWritable& is_writable) {
  const std::string folder = folder_of(git, start, workspace);
  const auto own = workspace.git();
  if (!is_within(folder, workspace.path())) return workspace::find_sandbox_worktree(workspace, folder);
  std::optional<GitLayout> found = own;
  for (std::string top = folder; top != workspace.path(); top = std::string(parent_path(top))) {
    if (tree::type_at(top + "/.git")) {
      const std::array allowed{workspace.path(), own ? own->common_dir : workspace.path()};
      found = git_data::find_nested_layout(top, allowed).value_or(std::nullopt);
      break;
    }
    // It may be a bare repository, with hooks and a configuration of the command's choice.
    if (tree::type_at(top + "/HEAD")) return std::nullopt;
  }
  return found && !is_writable(found->git_dir) && !is_writable(found->common_dir) ? found : std::nullopt;
}

std::optional<Allowance> judge_git_call(const workspace::Workspace& workspace,
                                        const policy::Surroundings& surroundings, const Allowance& caller,
                                        GitCall& call, const IsWritable& is_writable) {
  policy::GitCommand git = read_git_call(call);
  const auto is_this_call = [&](const auto& words) { return policy::could_expand_to(words, call.arguments); };
  // One that only reads is served where it is named even though any call may be.
  const bool is_named_read =
      caller.served_git == Allowance::Git::any_call && std::ranges::any_of(caller.git_calls, is_this_call);
  if ((!may_write(git) && !is_named_read) || caller.served_git == Allowance::Git::none) return std::nullopt;
  const auto repository = guarded_repository_at(workspace, git, call.folder, is_writable);
  Allowance served{.permissions = caller.permissions,
                   .hosts = caller.hosts,
                   .paths = caller.paths,
                   .has_grant = caller.has_grant};
  served.permissions.insert(policy::Permission::git_write);
  if (repository) call.common_dir = repository->common_dir;

  if (caller.served_git == Allowance::Git::any_call) {
    served.checks_out = may_check_out(git);
    if (repository) spare_maintenance(call, git, *repository);
    const bool may_lead_elsewhere =
        git.name == "push" || call.env.contains("GIT_DIR") ||
        std::ranges::count(git.global_options, "--git-dir", &policy::Option::name) > 0;
    return repository || may_lead_elsewhere ? std::optional(std::move(served)) : std::nullopt;
  }

  if (!repository || !(std::ranges::any_of(caller.git_calls, is_this_call) || policy::installs_hooks(git)))
    return std::nullopt;
  if (git.subcommand == nullptr) {
    git_data::GitSettings settings = workspace.global_git_config().settings;
    std::ranges::move(git_data::read_included_config(*repository, workspace.user().home),
                      std::back_inserter(settings));
    auto expanded = policy::expand_alias(
        call.arguments, git, git_data::find_setting(settings, "alias." + to_lower(git.name)).value_or("!"));
    if (!expanded) return std::nullopt;
    call.arguments = std::move(*expanded);
    git = read_git_call(call);
  }
  served.runs_hooks = !policy::installs_hooks(git) && has_hooks(workspace, *repository);
  if (!may_write(git) || !policy::is_plain_git(git) ||
      !policy::keeps_out_of_git_data(git, folder_of(git, call.folder, workspace), surroundings) ||
      (git.contacts_remote() &&
       !policy::contacts_plain_remotes(git, remotes_of(*repository), repository->top, surroundings)) ||
      !make_plain(call, workspace, *repository, served.runs_hooks)) {
    return std::nullopt;
  }
  if (git.contacts_remote()) call.env["GIT_ALLOW_PROTOCOL"] = "http:https:git:ssh:file";
  spare_maintenance(call, git, *repository);
  served.git_only = true;
  served.checks_out = may_check_out(git);
  return served;
}

}  // namespace cordon::permissions
