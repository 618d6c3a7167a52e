#include "setup/clients/switches.h"

#include <algorithm>

#include "base/text.h"

namespace cordon::setup {
namespace {

/// After the tools for commands, files and the web come those that write a file of their own or make a
/// worktree, which runs Git's hooks, and then those that upload a file or give work to an agent elsewhere.
constexpr std::string_view claude_tools =
    "Bash PowerShell Monitor REPL Read Edit Write NotebookEdit Glob Grep LSP WebFetch WebSearch "
    "CronCreate Workflow EnterWorktree ExitWorktree Agent(isolation:*) "
    "Artifact SendUserFile DesignSync Projects RemoteTrigger SendMessage";

/// `edit` covers write and apply_patch.
constexpr std::string_view opencode_tools = "bash read edit glob grep list lsp webfetch websearch";

std::vector<Switch> claude_switches(bool is_for_user) {
  std::vector<Switch> all;
  // In the user's settings this would approve any project's server of that name.
  if (!is_for_user) all.push_back({{"enabledMcpjsonServers"}, Switch::Kind::item, "cordon"});
  all.push_back({{"permissions", "allow"}, Switch::Kind::item, "mcp__cordon"});
  for (const std::string_view tool : split(claude_tools, ' '))
    all.push_back(
        {{"permissions", "deny"}, Switch::Kind::item, boost::json::string(tool), std::string(tool)});
  return all;
}

std::vector<Switch> codex_switches() {
  // Codex's apply_patch has no switch. It writes nothing in a read-only sandbox that it may not ask to leave.
  // "never" would do that too, but Codex would then decline Cordon's questions without showing them.
  boost::json::object approvals;
  approvals["granular"] = boost::json::object{{"mcp_elicitations", true},
                                              {"request_permissions", false},
                                              {"rules", false},
                                              {"sandbox_approval", false},
                                              {"skill_approval", false}};
  std::vector<Switch> all;
  all.push_back({{"sandbox_mode"}, Switch::Kind::value, "read-only", "writing with apply_patch"});
  all.push_back({{"approval_policy"}, Switch::Kind::value, approvals, "asking to leave its sandbox"});
  all.push_back({{"web_search"}, Switch::Kind::value, "disabled", "web_search"});
  // `multi_agent` is the older models' form of subagents, which attaches any picture by its path. Codex
  // warns that the name is deprecated, but its successor would turn every model's subagents off.
  for (const char* feature :
       {"shell_tool", "view_image", "multi_agent", "image_generation", "browser_use", "computer_use"})
    all.push_back({{"features", feature}, Switch::Kind::value, false, feature});
  return all;
}

/// Gemini CLI reads no policy from a project, and a policy against its read_file would remove Cordon's too.
std::vector<Switch> gemini_switches() {
  std::vector<Switch> all;
  all.push_back({{"tools", "core"},
                 Switch::Kind::allowlist,
                 boost::json::array{"mcp_cordon_*", "activate_skill", "write_todos"},
                 "run_shell_command, read_file, write_file, replace and its other tools for files, the web, "
                 "plans and subagents"});
  return all;
}

std::vector<Switch> opencode_switches() {
  std::vector<Switch> all;
  all.push_back({{"permission"}, Switch::Kind::rules});
  for (const std::string_view tool : split(opencode_tools, ' '))
    all.push_back({{"permission", std::string(tool)}, Switch::Kind::value, "deny", std::string(tool)});
  all.push_back({{"permission", "cordon_*"}, Switch::Kind::value, "allow"});
  return all;
}

bool has_item(const boost::json::value& list, const boost::json::value& item) {
  return list.is_array() && std::ranges::count(list.get_array(), item) > 0;
}

bool is_mcp_tool(const boost::json::value& name) {
  return name.is_string() && name.get_string().starts_with("mcp_");
}

}  // namespace

bool Switch::holds(const std::optional<boost::json::value>& current) const {
  if (kind == Kind::rules) return !current || !current->is_string();
  if (!current) return false;
  if (kind == Kind::value) return *current == value;
  if (kind == Kind::item) return has_item(*current, value);
  return has_item(*current, value.at(0)) &&
         std::ranges::all_of(current->get_array(), [&](const boost::json::value& name) {
           return is_mcp_tool(name) || has_item(value, name);
         });
}

boost::json::value Switch::applied_to(const std::optional<boost::json::value>& current) const {
  boost::json::value applied = value;
  if (kind == Kind::rules && current) applied.emplace_object()["*"] = *current;
  if (kind != Kind::allowlist || !current || !current->is_array()) return applied;
  for (const boost::json::value& name : current->get_array()) {
    if (is_mcp_tool(name) && !has_item(applied, name)) applied.get_array().push_back(name);
  }
  return applied;
}

std::vector<Switch> switches_of(const Client& client, bool is_for_user) {
  if (client.name == "claude-code") return claude_switches(is_for_user);
  if (client.name == "codex") return codex_switches();
  if (client.name == "gemini") return gemini_switches();
  if (client.name == "opencode") return opencode_switches();
  return {};
}

}  // namespace cordon::setup
