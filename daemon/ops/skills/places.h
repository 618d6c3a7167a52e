#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ops/formats/finding.h"
#include "ops/skills/root.h"

namespace cordon::settings {
struct Settings;
}

// Where the settings say that skills, agents and detection rules are.
namespace cordon::skills {

/// A folder of a project from which clients load skills.
struct ProjectFolder {
  std::string_view path;
  /// The client whose own folder it is, as `cordon install` names it.
  std::string_view client;
};

/// Strongest first.
inline constexpr auto project_folders = std::to_array<ProjectFolder>({
    {".agents/skills"},
    {".claude/skills", "claude-code"},
    {".codex/skills"},
    {".github/skills", "vscode"},
    {".cursor/skills", "cursor"},
    {".gemini/skills", "gemini"},
    {".opencode/skills", "opencode"},
});

struct Roots {
  /// Strongest first, and each folder once.
  std::vector<std::shared_ptr<const Root>> roots;
  /// Those that cannot be used.
  std::vector<formats::Finding> problems;
};

/// The workspace's own, then each --skill-root. One outside the workspace has the label "skill-root-N".
Roots open_skill_roots(const workspace::Workspace& workspace, const settings::Settings& settings);

/// ~/.agents.
Result<Root> open_agents_folder(const workspace::Workspace& workspace, const settings::Settings& settings);

/// The bytes of --detection-registry.
Result<std::string> read_registry_file(const workspace::Workspace& workspace,
                                       const settings::Settings& settings,
                                       const workspace::ReadCheck& read_check);

/// The real paths of the folders outside the workspace that the functions above open.
std::vector<std::string> folders_outside(const workspace::Workspace& workspace,
                                         const settings::Settings& settings);

}  // namespace cordon::skills
