#include "tools/ops/catalog.h"

namespace cordon::tools {
namespace {

constexpr std::string_view ops_usage =
    "These tools do chores for agents that share one repository. Paths are relative to the workspace.\n"
    "Before you edit, take the files with claim_acquire and pass its claim_id to apply_patch; "
    "release it when you are done. A conflict is an outcome that names the holder, not an error. "
    "Check YAML and Markdown with verify_yaml and verify_markdown_links. "
    "detect_technology_skills says which skills a folder calls for, and skill_load gives their instructions.";

}  // namespace

const Toolset& ops_toolset() {
  static const Toolset ops{.name = "ops",
                           .usage = ops_usage,
                           .tools = join_groups({claim_tools, verify_tools, skill_tools, detection_tools}),
                           .resources = skill_resources()};
  return ops;
}

}  // namespace cordon::tools
