#include "setup/clients/clients.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/io.h"
#include "base/path.h"
#include "setup/edit/file_transaction.h"

namespace cordon::setup {
namespace {

constexpr ConfigPath shared_skills{".agents/skills", ".agents/skills"};
/// Claude Code applies a project's local settings in its subfolders and linked worktrees too.
constexpr ConfigPath claude_settings{".claude/settings.local.json", ".claude/settings.json",
                                     "CLAUDE_CONFIG_DIR", 1};
constexpr ConfigPath codex_settings{".codex/config.toml", ".codex/config.toml", "CODEX_HOME", 1};
constexpr ConfigPath gemini_settings{".gemini/settings.json", ".gemini/settings.json", "GEMINI_CLI_HOME", 0};
constexpr ConfigPath opencode_settings{"opencode.json", ".config/opencode/opencode.json", "XDG_CONFIG_HOME",
                                       1, true};

constexpr auto known_clients = std::to_array<Client>({
    {.name = "claude-code",
     .title = "Claude Code",
     .servers = {".mcp.json", ".claude.json", "CLAUDE_CONFIG_DIR", 0},
     .servers_key = "mcpServers",
     .settings = claude_settings,
     .hooks = claude_settings,
     .skills = {".claude/skills", ".claude/skills", "CLAUDE_CONFIG_DIR", 1},
     .next_step = "Start `claude` here, and trust the folder if it asks.",
     .reads_comments = false},
    {.name = "codex",
     .title = "Codex",
     .servers = codex_settings,
     .servers_key = "mcp_servers",
     .entry_style = EntryStyle::codex,
     .variable_sign = "",
     .settings = codex_settings,
     .format = &toml_format,
     .closing_note = "Codex cannot drop its own apply_patch. That writes nothing now, but its error tells "
                     "whether a file has a line that the model guesses.",
     .hooks = {".codex/hooks.json", ".codex/hooks.json", "CODEX_HOME", 1},
     .skills = shared_skills,
     .next_step = "Start `codex` here, and trust the folder when it asks.",
     .hook_step = " Codex runs the hook only once you have trusted that too."},
    {.name = "vscode",
     .title = "VS Code",
     .servers = {".vscode/mcp.json", ".config/Code/User/mcp.json", "XDG_CONFIG_HOME", 1},
     .servers_key = "servers",
     .project_variable = "${workspaceFolder}",
     .stays_open = "its terminal and tasks, and its tools that read, search and edit files or fetch pages",
     .closing_note = "Deselect those under Configure Tools in the chat view.",
     .hooks = {".github/hooks/cordon.json", ".copilot/hooks/cordon.json"},
     .hook_style = HookStyle::flat,
     .skills = shared_skills,
     .next_step = "Open this folder in VS Code, and trust the server when it asks."},
    {.name = "cursor",
     .title = "Cursor",
     .servers = {".cursor/mcp.json", ".cursor/mcp.json"},
     .servers_key = "mcpServers",
     .project_variable = "${workspaceFolder}",
     .stays_open =
         "its terminal and browser, and its tools that read, search, edit and delete files or search the web",
     .hooks = {".cursor/hooks.json", ".cursor/hooks.json"},
     .hook_style = HookStyle::cursor,
     .skills = shared_skills,
     .next_step = "Open this folder in Cursor, and turn the server on in its MCP settings."},
    {.name = "gemini",
     .title = "Gemini CLI",
     .servers = gemini_settings,
     .servers_key = "mcpServers",
     .entry_style = EntryStyle::gemini,
     .settings = gemini_settings,
     .closing_note = "Other MCP servers are off too, until you add \"mcp_NAME_*\" to tools.core.",
     .hooks = gemini_settings,
     .skills = shared_skills,
     .next_step =
         "Start `gemini` here, and trust the folder when it asks. In a subfolder it reads none of this.",
     .reads_agents_file = false},
    {.name = "opencode",
     .title = "OpenCode",
     .servers = opencode_settings,
     .servers_key = "mcp",
     .entry_style = EntryStyle::opencode,
     .variable_sign = "{",
     .settings = opencode_settings,
     .hook_style = HookStyle::none,
     .skills = shared_skills,
     .next_step = "Start `opencode` here."},
});

}  // namespace

std::string ConfigPath::of_user(const workspace::UserFolders& folders) const {
  const char* chosen = variable != nullptr ? std::getenv(variable) : nullptr;
  if (chosen == nullptr || *chosen != '/') return join_path(folders.home, user);
  std::string_view rest = user;
  for (size_t i = 0; i < replaced; ++i) rest.remove_prefix(rest.find('/') + 1);
  return join_path(chosen, rest);
}

Result<std::string> ConfigPath::resolve(const std::string& workspace,
                                        const workspace::UserFolders& folders) const {
  std::string path = workspace.empty() ? of_user(folders) : join_path(workspace, project);
  if (has_jsonc_twin && path_exists(path + "c")) path += "c";
  return workspace.empty() ? resolve_links(path) : resolve_links_in(workspace, relative_to(path, workspace));
}

std::span<const Client> all_clients() {
  return known_clients;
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
