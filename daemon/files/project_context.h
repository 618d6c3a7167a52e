#pragma once

#include <string>
#include <vector>

#include "workspace/screen.h"
#include "workspace/workspace.h"

namespace cordon::files {

/// What the repository tells agents, in AGENTS.md and CLAUDE.md.
struct ProjectContext {
  /// The part of MCP's `instructions` that comes from the repository. Empty where there is none.
  std::string text;
  std::vector<std::string> root_files;
  std::vector<std::string> nested_files;
  std::vector<std::string> warnings;
};

/// `screen` judges what a symlink among them leads to.
ProjectContext read_project_context(const workspace::Workspace& workspace,
                                    const workspace::Screen& screen = {});

}  // namespace cordon::files
