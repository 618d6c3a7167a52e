#pragma once

#include <utility>
#include <vector>

#include "ops/claims/engine.h"
#include "ops/skills/catalog_cache.h"
#include "tools/declare/tool.h"
#include "workspace/root/workspace.h"

// The `ops` toolset: claims, checks and skills, for agents that share a repository.
namespace cordon::tools {

/// What the ops tools keep between calls. Every daemon makes one, so making it must read and start nothing.
struct OpsEngines {
  OpsEngines(const workspace::Workspace& workspace, git::Run git) : claims(workspace, std::move(git)) {}

  claims::Engine claims;
  skills::CatalogCache skills;
};

const Toolset& ops_toolset();

std::vector<Tool> claim_tools();
std::vector<Tool> verify_tools();
std::vector<Tool> skill_tools();
std::vector<Tool> detection_tools();
Resources skill_resources();

}  // namespace cordon::tools
