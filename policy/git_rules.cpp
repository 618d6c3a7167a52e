// The permissions that a git command needs: to write, to discard work, or to reach a remote.

#include <algorithm>

#include <fmt/core.h>

#include "policy/git_calls.h"
#include "policy/git_commands.h"
#include "policy/hosts.h"
#include "policy/inspection.h"

namespace cordon::policy {
namespace {

/// What the command would throw away. Empty if nothing.
std::string_view git_loss(const GitCommand& git) {
  const Arguments& arguments = git.arguments;
  if (git.name == "reset" && arguments.has("--hard")) return "discard uncommitted changes";
  if (arguments.has("-n --dry-run -h --help")) return "";
  if (git.name == "clean") return "delete untracked files";
  const auto overwrites = [](const Field& refspec) {
    return refspec.text.starts_with('+') || (refspec.text.starts_with(':') && refspec.text.size() > 1);
  };
  if (git.name == "push" && (arguments.has("-f --force --force-with-lease --mirror -d --delete --prune") ||
                             std::ranges::any_of(arguments.operands, overwrites))) {
    return "discard the remote's history";
  }
  return "";
}

void judge_git_remote(const GitCommand& git, bool in_own_repository, const Scope& scope,
                      Inspection& inspection) {
  constexpr size_t max_remotes = 64;
  if (git.name == "remote" && listed("add set-url", git.arguments.operand(0))) {
    const std::string name(git.arguments.operand(1));
    std::erase_if(inspection.remotes(),
                  [&](const Surroundings::Remote& remote) { return remote.name == name; });
    if (inspection.remotes().size() < max_remotes) {
      inspection.remotes().push_back({name, std::string(git.arguments.operand(2).substr(0, 1024))});
    }
  }
  if (!git.contacts_remote()) return;
  if (in_own_repository &&
      std::ranges::any_of(git.addresses(inspection.remotes()), [&](const std::string& url) {
        return std::ranges::any_of(inspection.remotes(), [&](const Surroundings::Remote& remote) {
          return remote.has_password && remote.url == url;
        });
      })) {
    inspection.need({Permission::secret_files, "the remote's URL holds a password"});
  }
  const std::vector<std::string> addresses =
      git.addresses(in_own_repository ? inspection.remotes() : std::vector<Surroundings::Remote>());
  if (addresses.size() == 1) inspection.operand({.text = addresses.front()}, scope);
  // It is not known which of several remotes git will pick, so `network` is needed only if none of them is
  // local.
  const auto is_far = [](const std::string& address) {
    const auto host = host_of_remote_path(address);
    return host && !is_loopback(*host);
  };
  if (!addresses.empty() && std::ranges::all_of(addresses, is_far)) {
    inspection.connection("git " + git.name, host_of_remote_path(addresses.front()));
  }
}

void judge_git_write(const GitCommand& git, const Invocation& call, const Scope& scope,
                     bool in_own_repository) {
  Inspection& inspection = call.inspection;
  // It may be an alias, which is judged when it runs.
  if (git.subcommand == nullptr && !git.name.empty() && !git.name.contains(shell::unknown))
    return inspection.git_write(call.arguments, git.name, true, false);
  if (!git.writes()) return;
  const bool is_plain =
      is_plain_git(git) &&
      (!git.contacts_remote() || contacts_plain_remotes(git, inspection.remotes(), scope.folder.value_or("/"),
                                                        inspection.surroundings())) &&
      (!scope.folder || keeps_out_of_git_data(git, *scope.folder, inspection.surroundings()));
  // A folder elsewhere needs nothing, unless it turns out to be one of the repository's worktrees.
  if (in_own_repository || is_plain)
    inspection.git_write(call.arguments, git.name, is_plain, in_own_repository);
}

/// Judges the commands that git is told to run.
void judge_git_programs(const GitCommand& git, Fields fields, Scope scope, Inspection& inspection) {
  if (git.name == "bisect" && git.arguments.operand(0) == "run") {
    const auto run = std::ranges::find(fields, "run", &Field::text);
    inspection.command(Fields(run + 1, fields.end()), scope);
  } else if (git.name == "submodule" && git.arguments.operand(0) == "foreach") {
    std::string code;
    for (auto word = std::ranges::find(fields, "foreach", &Field::text) + 1; word != fields.end(); ++word) {
      if (!code.empty() || !word->text.starts_with('-')) code += word->text + ' ';
    }
    scope.folder.reset();
    inspection.code(code, scope);
  } else if (git.name == "rebase") {
    for (const Option& option : read_arguments(fields, "-x --exec").options) {
      if (listed("-x --exec", option.name) && option.value) inspection.code(option.value->text, scope);
    }
  }
}

}  // namespace

bool judge_git(const Invocation& call) {
  if (call.name != "git") return false;
  Inspection& inspection = call.inspection;
  const GitCommand git = read_git_command(call.arguments);
  Scope scope = call.scope;
  for (const Option& option : git.global_options) {
    if (option.name == "-C" && option.value) enter_folder(*option.value, scope, inspection);
    if (option.name == "--git-dir") scope.folder.reset();
  }
  if (git.name.contains(shell::unknown)) {
    inspection.need({Permission::shell_expansion, "git's subcommand is computed"});
  }

  // A repository in the sandbox's own /tmp or home is as writable as anything else there.
  const bool in_own_repository = !scope.folder || inspection.paths().in_workspace(*scope.folder);
  judge_git_remote(git, in_own_repository, scope, inspection);
  if (const std::string_view loss = git_loss(git); !loss.empty()) {
    inspection.need({.permission = Permission::destructive_command,
                     .reason = fmt::format("this git {} can {}", git.name, loss),
                     .effect = std::string(loss)});
  }
  judge_git_write(git, call, scope, in_own_repository);
  judge_git_programs(git, call.arguments, scope, inspection);

  if (!listed("grep config remote", git.name)) {
    const auto use = listed("clone init worktree", git.name) ? Inspection::Use::write : Inspection::Use::read;
    for (const Field& operand : git.arguments.operands) {
      inspection.operand(operand, scope, PathFinder::Last::keep, use);
    }
  }
  return true;
}

}  // namespace cordon::policy
