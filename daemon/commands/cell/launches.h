#pragma once

#include "commands/cell/launcher.h"
#include "commands/cell/layout.h"
#include "sandbox/launch.h"

// From what policy approved to what the kernel enforces.
namespace cordon::cell {

/// NAME=VALUE for each. Refuses what cannot be in an environment.
Result<std::vector<std::string>> to_entries(const Variables& variables);

/// Without the command's own `env`.
Variables command_variables(const Layout& layout, const permissions::Allowance& allowance,
                            const sandbox::Streams& streams);

/// Refuses the grant of a path that holds the audit log or a file that configures Cordon.
Result<> check_grant_spares_own_files(const Layout& layout, const std::string& path, bool writable);

/// Without the environment.
Result<sandbox::Launch> command_launch(const workspace::Workspace& workspace, const Layout& layout,
                                       const permissions::ApprovedCommand& approved,
                                       const sandbox::Streams& streams);

/// Leaves `program` empty for the image decoder, which is passed by descriptor.
Result<sandbox::Launch> job_launch(const workspace::Workspace& workspace, const Layout& layout,
                                   const Job& job);

/// Leaves only `folder` as writable as it was in the workspace. Call it once the other
/// guards are planned. It puts its own before them.
void fence_in(const workspace::Workspace& workspace, const std::string& folder, sandbox::Launch& launch);

}  // namespace cordon::cell
