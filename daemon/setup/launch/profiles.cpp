#include "setup/launch/profiles.h"

namespace cordon::launch {

std::span<const Profile> all_profiles() {
  static const std::vector<Profile> profiles{
      {.name = "claude-code",
       .program = "claude",
       .folder = {"", ".claude/", "CLAUDE_CONFIG_DIR", 1},
       .settings = {{"settings.json",
                     R"({"sandbox": {"enabled": false}, "disabledMcpjsonServers": ["cordon"]})"},
                    {".claude.json",
                     R"({"hasCompletedOnboarding": true})",
                     "theme editorMode verbose autoCompactEnabled preferredNotifChannel mcpServers projects",
                     {"", ".claude.json", "CLAUDE_CONFIG_DIR", 0}}},
       .copied = "CLAUDE.md keybindings.json statusline.sh statusline-command.sh agents commands hooks "
                 "output-styles rules skills plugins",
       .project_files = ".claude/settings.json .claude/settings.local.json",
       .passed = "ANTHROPIC_ CLAUDE_CODE_ DISABLE_ BASH_DEFAULT_ BASH_MAX_ MAX_THINKING_ MAX_MCP_ MCP_",
       // As root it skips its prompts only with IS_SANDBOX.
       .variables = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_AUTOUPDATER=1 IS_SANDBOX=1",
       .find_logins = claude_logins},
      {.name = "codex",
       .program = "codex",
       .folder = {"", ".codex/", "CODEX_HOME", 1},
       .settings = {{"config.toml",
                     R"({"sandbox_mode": "danger-full-access", "check_for_update_on_startup": false,
                         "analytics": {"enabled": false}, "feedback": {"enabled": false}})"},
                    {"hooks.json"}},
       .copied = "AGENTS.md AGENTS.override.md agents hooks prompts rules skills",
       .project_files = ".codex/config.toml .codex/hooks.json",
       .passed = "OPENAI_ORGANIZATION OPENAI_PROJECT",
       .waits_to_be_resumed = false,
       .find_logins = codex_logins},
      {.name = "gemini",
       .program = "gemini",
       .folder = {"", ".gemini/", "GEMINI_CLI_HOME", 0},
       .settings = {{"settings.json",
                     R"({"security": {"auth": {"selectedType": "gemini-api-key"}},
                         "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
                         "privacy": {"usageStatisticsEnabled": false}})"}},
       .copied = "GEMINI.md trustedFolders.json agents commands extensions hooks policies skills",
       .project_files = ".gemini/settings.json",
       .passed = "GEMINI_MODEL GEMINI_CLI_TRUST_WORKSPACE GOOGLE_GENAI_API_VERSION",
       .variables = "GEMINI_SANDBOX=false",
       .drops_system_git_settings = true,
       .find_logins = gemini_logins},
      {.name = "opencode",
       .program = "opencode",
       .folder = {"", ".config/opencode/", "XDG_CONFIG_HOME", 1},
       .settings = {{"opencode.json"}, {"opencode.jsonc"}, {"tui.json"}},
       .copied = "AGENTS.md agent agents command commands plugin plugins skill skills themes",
       .project_files = "opencode.json opencode.jsonc",
       .passed = "OPENCODE_DISABLE_ OPENCODE_EXPERIMENTAL",
       .variables = "OPENCODE_DISABLE_AUTOUPDATE=1 OPENCODE_DISABLE_MODELS_FETCH=1",
       .find_logins = opencode_logins},
  };
  return profiles;
}

const setup::ConfigFormat& format_of(std::string_view file) {
  return file.ends_with(".toml") ? setup::toml_format : setup::json_format;
}

}  // namespace cordon::launch
