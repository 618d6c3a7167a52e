#include "setup/clients/clients.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/path.h"
#include "setup/edit/file_transaction.h"

namespace cordon::setup {
namespace {

constexpr ConfigPath shared_skills{".agents/skills", ".agents/skills"};

constexpr auto known_clients = std::to_array<Client>({
    {.name = "claude-code",
     .title = "Claude Code",
     .servers = {".mcp.json", ".claude.json", "CLAUDE_CONFIG_DIR", 0},
     .servers_key = "mcpServers",
     .is_typed = true,
     .hooks = {".claude/settings.local.json", ".claude/settings.json", "CLAUDE_CONFIG_DIR", 1},
     .skills = {".claude/skills", ".claude/skills", "CLAUDE_CONFIG_DIR", 1},
     .next_step = "Start `claude` here, and approve the server when it asks.",
     .reads_comments = false},
    {.name = "codex",
     .title = "Codex",
     .servers = {".codex/config.toml", ".codex/config.toml", "CODEX_HOME", 1},
     .servers_key = "mcp_servers",
     .hooks = {".codex/hooks.json", ".codex/hooks.json", "CODEX_HOME", 1},
     .skills = shared_skills,
     .next_step = "Start `codex` here, and trust the folder when it asks.",
     .hook_step = " Codex runs the hook only once you have trusted that too."},
    {.name = "vscode",
     .title = "VS Code",
     .servers = {".vscode/mcp.json", ".config/Code/User/mcp.json", "XDG_CONFIG_HOME", 1},
     .servers_key = "servers",
     .is_typed = true,
     .hooks = {".github/hooks/cordon.json", ".copilot/hooks/cordon.json"},
     .hook_style = HookStyle::flat,
     .skills = shared_skills,
     .next_step = "Open this folder in VS Code, and trust the server when it asks."},
    {.name = "cursor",
     .title = "Cursor",
     .servers = {".cursor/mcp.json", ".cursor/mcp.json"},
     .servers_key = "mcpServers",
     .is_typed = true,
     .hooks = {".cursor/hooks.json", ".cursor/hooks.json"},
     .hook_style = HookStyle::cursor,
     .skills = shared_skills,
     .next_step = "Open this folder in Cursor, and turn the server on in its MCP settings."},
    {.name = "gemini",
     .title = "Gemini CLI",
     .servers = {".gemini/settings.json", ".gemini/settings.json", "GEMINI_CLI_HOME", 0},
     .servers_key = "mcpServers",
     .hooks = {".gemini/settings.json", ".gemini/settings.json", "GEMINI_CLI_HOME", 0},
     .skills = shared_skills,
     .next_step = "Start `gemini` here, and trust the folder when it asks.",
     .reads_agents_file = false},
});

}  // namespace

Result<std::string> ConfigPath::resolve(const std::string& workspace,
                                        const workspace::UserFolders& folders) const {
  if (!workspace.empty()) return resolve_links_in(workspace, project);
  const char* chosen = variable != nullptr ? std::getenv(variable) : nullptr;
  if (chosen == nullptr || *chosen != '/') return resolve_links(join_path(folders.home, user));
  std::string_view rest = user;
  for (size_t i = 0; i < replaced; ++i) rest.remove_prefix(rest.find('/') + 1);
  return resolve_links(join_path(chosen, rest));
}

std::vector<std::string> client_names() {
  std::vector<std::string> names;
  names.reserve(known_clients.size());
  for (const Client& client : known_clients) names.emplace_back(client.name);
  return names;
}

const Client* find_client(std::string_view name) {
  const auto* found = std::ranges::find(known_clients, name, &Client::name);
  return found == known_clients.end() ? nullptr : found;
}

boost::json::object hook_output(const Client& client, std::string_view text) {
  boost::json::object output;
  if (text.empty()) return output;
  if (client.hook_style == HookStyle::cursor) {
    output["additional_context"] = text;
  } else {
    output["hookSpecificOutput"] =
        boost::json::object{{"hookEventName", "SessionStart"}, {"additionalContext", text}};
  }
  return output;
}

}  // namespace cordon::setup
