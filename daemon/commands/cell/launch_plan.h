// Turning an approved command, or a job, into the sandbox::Launch that the kernel enforces.

#pragma once

#include "commands/cell/launcher.h"
#include "commands/cell/layout.h"
#include "sandbox/launch.h"

namespace cordon::cell {

/// NAME=VALUE for each. Refuses what cannot be in an environment.
Result<std::vector<std::string>> to_entries(const Variables& variables);

/// A command's environment, without its own `env`.
Variables command_variables(const Layout& layout, const permissions::ApprovedCommand& approved,
                            const sandbox::Streams& streams);

/// The shell, its folder, network, granted paths and Git guards. The environment is left to the caller.
Result<sandbox::Launch> command_launch(const workspace::Workspace& workspace, const Layout& layout,
                                       const permissions::ApprovedCommand& approved,
                                       const sandbox::Streams& streams);

/// Leaves `program` empty for the image decoder, which is passed by descriptor.
Result<sandbox::Launch> job_launch(const workspace::Workspace& workspace, const Layout& layout,
                                   const Job& job);

/// Makes the workspace read-only apart from `folder`, for a task that has a checkout of its own. Call it once
/// the other guards are planned, since its own must come before them.
void limit_writes_to(const workspace::Workspace& workspace, const std::string& folder,
                     sandbox::Launch& launch);

}  // namespace cordon::cell
