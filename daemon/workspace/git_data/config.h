// Git's configuration files on disk: which ones there are, what they include, and the paths that they name.

#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "workspace/git_data/config_syntax.h"
#include "workspace/git_data/files.h"
#include "workspace/git_data/layout.h"

namespace cordon::git_data {

/// One file, without its includes. A missing file has no settings. One that git would refuse is an error.
Result<GitSettings> read_config_file(const std::string& path, Symlinks symlinks);

/// `config` and `config.worktree`. Git reads the second only while `extensions.worktreeConfig` is on, but a
/// command may turn that on, so a check of what git could run has to read both.
std::array<std::string, 2> config_files(const GitLayout& git);

/// The repository's settings that are in force now, without includes.
Result<GitSettings> read_repository_config(const GitLayout& git, Symlinks symlinks);

/// The bytes in an object's name: 20 for SHA-1 and 32 for SHA-256.
size_t hash_size_of(const GitSettings& repository);

/// Whether `key` is `include.path` or `includeIf.CONDITION.path`.
bool is_include(std::string_view key);

/// Expands `~`, `~user` and `%(prefix)` at the start of a setting's path. A relative path stays relative.
/// Nothing for an unknown user, which git refuses.
std::optional<std::string> expand_path(std::string_view value, const std::string& home);

/// The same text without the credentials in its URLs, and with each `http.extraHeader` empty. Text that has
/// neither stays as it is. Layout and comments are kept, unless a credential is spelled with quotes or
/// escapes.
std::string without_url_passwords(std::string_view text);

/// Settings that are in force while all of `conditions` hold.
struct ConditionalSettings {
  /// Those of `includeIf`, outermost first, with `~` and `./` expanded.
  std::vector<std::string> conditions;
  GitSettings settings;
};

/// The system's and the user's own configuration, from /etc/gitconfig, ~/.config/git/config and ~/.gitconfig.
struct GlobalConfig {
  /// With those of `included` in their places.
  GitSettings settings;
  /// The files of `include.path`, and of each `includeIf` that matched. Some may not exist.
  std::vector<std::string> included;
  /// The files of every other `includeIf`. Their settings are only in `parts`.
  std::vector<std::string> conditional;
  /// Every setting in git's order, whether or not its conditions hold now. The last are from the user's files
  /// that the repository includes, on the condition that git runs in that repository.
  std::vector<ConditionalSettings> parts;
};

/// `git` is what conditions are matched against. A file that cannot be read adds
/// nothing.
GlobalConfig read_global_config(const std::string& home, const std::string& config_home,
                                const std::optional<GitLayout>& git);

/// The repository's settings that are in force now, with those of the files that it includes.
GitSettings read_included_config(const GitLayout& git, const std::string& home);

/// The paths through which a configuration can make git run a program. Every value counts and so does every
/// `includeIf`, because a later value may be removed and a condition may come true. Paths are not normalized,
/// and need not exist.
struct ProgramPaths {
  /// The included files. Absolute.
  std::vector<std::string> included;
  /// Each distinct `core.hooksPath`, expanded. A relative one starts from the work tree where git runs. An
  /// empty one turns hooks off.
  std::vector<std::string> hooks;
  /// False if a file could not be read or understood, or there were too many. The lists may then lack some.
  bool is_complete = true;
};

/// Those that the `settings` of `file` name directly, for a caller that opens the included files itself.
ProgramPaths program_paths_in(const GitSettings& settings, std::string_view file, const std::string& home);

/// Those of a repository and of `global`, through all includes. It follows symlinks. The files of
/// `global.included` are neither read again nor listed.
ProgramPaths find_program_paths(const GitLayout& git, const GlobalConfig& global, const std::string& home);

/// Each NAME of `hook.NAME.event` in the same files, whatever the conditions of their includes.
std::vector<std::string> configured_hooks(const GitLayout& git, const GlobalConfig& global,
                                          const std::string& home);

}  // namespace cordon::git_data
