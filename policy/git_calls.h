// Which calls of git safe mode lets write to .git without asking.
//
// A call is judged twice: as the parser sees it in the line, and again with the arguments that git really
// gets. Unlike the other rules these give a right that the kernel would withhold, so they work from
// allowlists alone.

#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/git_commands.h"
#include "policy/judge.h"

namespace cordon::policy {

/// Whether the subcommand and every option are known to run no program and to name no file to write. Words
/// that only the shell can tell pass here.
bool is_plain_git(const GitCommand& git);

/// Whether no remote can make git run a program. ssh runs whatever its configuration names. A fetch from a
/// local repository runs nothing of that one's, but a push runs its hooks, so that must go to the workspace,
/// where those are watched. Relative paths start at `folder`.
bool contacts_plain_remotes(const GitCommand& git, const std::vector<Surroundings::Remote>& remotes,
                            const std::string& folder, const Surroundings& surroundings);

/// The arguments with an alias's value in place of its name. Nothing unless that is a few plain words.
std::optional<std::vector<std::string>> expand_alias(std::span<const std::string> arguments,
                                                     const GitCommand& git, std::string_view alias);

/// Whether no operand of `git mv` and its kin leads into a `.git` from `folder`. Git checks that too late.
bool keeps_out_of_git_data(const GitCommand& git, const std::string& folder,
                           const Surroundings& surroundings);

/// Whether the shell could have made `arguments` of `words`.
bool could_expand_to(Fields words, std::span<const std::string> arguments);

/// `git config core.hooksPath FOLDER`, with which a package's install script sets up a hook manager.
bool installs_hooks(const GitCommand& git);

/// Git LFS writes these into each repository that it meets, and they run nothing but Git LFS.
bool is_lfs_hook(std::string_view name, std::string_view text);

/// Whether it would stage or stash a change to `file`, if that lies in its repository. Both paths are
/// absolute.
bool takes_change_to(const GitCommand& git, std::string_view folder, std::string_view file);

/// Whether it may leave a new `.git` in the work tree.
bool makes_repository(const GitCommand& git);

/// What becomes of a variable of the caller's in a plain call.
enum class GitVariable {
  passed,
  /// Only where the user has hooks, which need the line's tools, such as those of a virtual environment.
  passed_for_hooks,
  dropped,
  /// Git would do something else without it, and may run a program with it. The call is not plain.
  refused,
};
GitVariable judge_git_variable(std::string_view name, std::string_view value);

}  // namespace cordon::policy
