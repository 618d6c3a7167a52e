// Which changes a command may make to Git's configuration and to a stopped rebase, and how the others are
// taken out. These are rules about text: snapshot.h reads the files and corrections.h writes them.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/git_data/config_syntax.h"

namespace cordon::quarantine {

/// Where a configuration file is. Both paths are absolute.
struct ConfigPlace {
  std::string_view workspace;
  std::string_view git_folder;
};

/// Whether a command may make this setting. The list is of what is known to name no program.
bool is_harmless(const git_data::GitSetting& setting, const ConfigPlace& place);

/// The folder that a setting names as a remote, as it is spelled, if it is on this machine.
std::optional<std::string_view> local_remote(const git_data::GitSetting& setting);

struct Repair {
  std::string text;
  /// What was undone, for a person. It quotes no value, since one may be a credential.
  std::string what;
};

/// `now` with its harmless changes kept and every other setting as it was `before`. Nothing if it is that
/// already.
std::optional<Repair> repair_config(std::string_view before, std::string_view now, const ConfigPlace& place);

/// The same for a rebase's list of steps, in which each new `exec` line becomes a `break`. The rebase then
/// stops there, and does not finish as if its tests had passed.
std::optional<Repair> repair_todo(std::string_view before, std::string_view now);

/// Whether git has this merge strategy built in. It runs any other as a program.
bool is_builtin_strategy(std::string_view name);

/// Whether rebase-apply/apply-opt has only options that `git am` itself puts there. Git obeys any option of
/// `git apply`, and one of those writes a file wherever it is told.
bool are_harmless_apply_options(std::string_view line);

/// Whether following a relative or absolute `path` from the real folder `base` meets no symlink, and so leads
/// to the same place for every process. What does not exist counts as no symlink.
bool is_plain_path(std::string_view base, std::string_view path);

/// `path` as seen from `base`, normalized by its text alone.
std::string absolute_from(std::string_view base, std::string_view path);

}  // namespace cordon::quarantine
