// What Codex reads of a workspace's instructions. From each folder between the repository's top and the
// workspace it takes AGENTS.override.md, or else AGENTS.md, and it stops at 32 KiB in all.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "setup/edit/session.h"

namespace cordon::setup {

inline constexpr std::string_view codex_override_name = "AGENTS.override.md";

/// Whether the workspace has an override with text of the user's, which then needs the section too.
bool has_codex_override(EditSession& session, const std::string& workspace);

/// Why Codex would not read the whole section, with the remedy, as commit() would leave the files.
std::optional<std::string> why_codex_misses_section(EditSession& session, const std::string& workspace);

}  // namespace cordon::setup
