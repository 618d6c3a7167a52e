// Keeps commands from changing an outside file through a hard link in the workspace.
//
// A hard link is the file itself, so no mount or Landlock rule tells its names apart. Before a command
// starts, each file that also has a name elsewhere is therefore dealt with in one of two ways:
//
// - Where a tool made the link to save space, as pnpm, uv, bun and `cp -al` do, the workspace gets its own
// copy.
// - Any other link was made on purpose and stays. The file is read-only to commands. So is one that could not
//   be copied.
//
// A command cannot make such a link itself, since the workspace is a mount of its own.

#pragma once

#include <memory>

#include "commands/layer.h"
#include "settings/settings.h"
#include "workspace/root/workspace.h"

namespace cordon::hard_links {

/// Null where commands run unconfined. Add it after the layer that guards secrets, whose guards it does not
/// repeat, and before the history's. `workspace` must outlive it.
std::unique_ptr<commands::Layer> make_layer(const workspace::Workspace& workspace,
                                            const settings::Settings& settings);

}  // namespace cordon::hard_links
