#pragma once

#include "ops/claims/engine.h"
#include "ops/skills/shelf.h"
#include "workspace/root/workspace.h"

namespace cordon::ops {

/// What the ops tools keep between calls. Every daemon makes one, so making it must read and start nothing.
struct Engines {
  Engines(const workspace::Workspace& workspace, worktrees::RunGit git) : claims(workspace, std::move(git)) {}

  claims::Engine claims;
  skills::Shelf skills;
};

}  // namespace cordon::ops
