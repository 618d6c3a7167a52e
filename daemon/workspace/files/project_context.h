// Finding the instructions that a repository and its user give to agents.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "workspace/root/read_check.h"
#include "workspace/root/workspace.h"

namespace cordon::files {

/// In the state folder: what `cordon env` publishes to a private workspace.
inline constexpr std::string_view guidance_file_name = "guidance.md";

/// What the repository tells agents in AGENTS.md and CLAUDE.md, and the user's private guidance.
struct ProjectContext {
  /// The part of MCP's `instructions` that comes from the repository. Empty where there is none.
  std::string text;
  std::vector<std::string> root_files;
  std::vector<std::string> nested_files;
  std::vector<std::string> warnings;
};

/// `read_check` judges what a symlink among them leads to.
ProjectContext read_project_context(const workspace::Workspace& workspace,
                                    const workspace::ReadCheck& read_check = {});

}  // namespace cordon::files
