// Recognises the command lines that safe mode lets write to .git without asking.

#pragma once

#include <optional>
#include <string>

#include "policy/judge.h"
#include "policy/shell.h"

namespace cordon::policy {

/// Decides whether a script that starts in `folder` can be trusted with `git_write` unasked, and if so writes
/// it anew with every word quoted and every folder resolved.
///
/// Unlike the other rules this one gives a right that the kernel would withhold, so it works from allowlists
/// alone: of syntax, builtins, git subcommands and each one's options.
std::optional<std::string> as_git_line(const shell::Script& script, const std::string& folder,
                                       const Surroundings& surroundings);

}  // namespace cordon::policy
