#pragma once

#include "tools/coding/catalog.h"

// The `ops` toolset: thin adapters over the engines for agents that share a repository.
namespace cordon::ops {

const tools::Toolset& toolset();

std::vector<tools::Tool> claim_tools();
std::vector<tools::Tool> verify_tools();
std::vector<tools::Tool> skill_tools();
std::vector<tools::Tool> detection_tools();
tools::Resources skill_resources();

}  // namespace cordon::ops
