// `cordon install` turning a client's own tools off, `uninstall` putting them back, and `doctor` reporting
// it.
// `./dev clients` shows that the real clients obey these settings.

#include <boost/json/serialize.hpp>

#include "agents_fixture.h"

namespace cordon::agent_tests {
namespace {

using testing::AllOf;
using testing::Contains;

class Closing : public Agents {
 protected:
  boost::json::value setting(const std::string& file, std::string_view pointer) const {
    return parsed(project.path(file)).at_pointer(pointer);
  }

  /// What `cordon doctor` says of each client.
  std::string doctor() const {
    const std::string report = project.cordon({"doctor"}).output;
    return report.substr(report.find("\nclients:\n"));
  }

  void put_cordon_on_path() {
    project.sh("ln -s '" + support::cordon_program() + "' ../outside/cordon");
    project.environment["PATH"] = project.outside() + ":" + project.environment["PATH"];
  }

  const std::string claude = ".claude/settings.local.json";
  const std::string codex = ".codex/config.toml";
  const std::string gemini = ".gemini/settings.json";
  const std::string opencode = "opencode.json";
  const Words closable{"claude-code", "codex", "gemini", "opencode"};
};

TEST_F(Closing, InstallTurnsTheClientsToolsOffApprovesCordonsAndSaysSo) {
  EXPECT_THAT(works({"install", "claude-code"}), HasSubstr("Turned off in Claude Code: Bash, "));
  for (const char* tool : {"Bash", "Read", "Grep", "Edit", "Write", "WebFetch", "EnterWorktree"})
    EXPECT_THAT(setting(claude, "/permissions/deny").as_array(), Contains(tool));
  EXPECT_THAT(setting(claude, "/permissions/allow").as_array(), Contains("mcp__cordon"));
  EXPECT_THAT(setting(claude, "/enabledMcpjsonServers").as_array(), Contains("cordon"));

  EXPECT_THAT(works({"install", "codex"}), HasSubstr("cannot drop its own apply_patch"));
  EXPECT_EQ(setting(codex, "/sandbox_mode"), "read-only");
  EXPECT_EQ(setting(codex, "/features/shell_tool"), false);
  EXPECT_EQ(setting(codex, "/approval_policy/granular/mcp_elicitations"), true);
  EXPECT_EQ(setting(codex, "/mcp_servers/cordon/default_tools_approval_mode"), "approve");

  works({"install", "gemini"});
  EXPECT_EQ(setting(gemini, "/tools/core/0"), "mcp_cordon_*");
  const boost::json::value report =
      boost::json::parse(project.cordon({"install", "opencode", "--json"}).output);
  EXPECT_THAT(report.at("turned_off").as_array(), Contains("bash"));
  EXPECT_EQ(report.at("stays_open"), boost::json::array());
  EXPECT_EQ(setting(opencode, "/permission/edit"), "deny");
  for (const char* editor : {"vscode", "cursor"})
    EXPECT_THAT(works({"install", editor}), HasSubstr("Stays open, outside the sandbox: its terminal"));

  const std::string verdicts = doctor();
  for (const std::string& client : closable)
    EXPECT_THAT(verdicts, HasSubstr(client + ": connected and closed\n"));
  EXPECT_THAT(verdicts, AllOf(HasSubstr("vscode: connected, but not closed. Open: its terminal"),
                              HasSubstr("Codex applies this project's settings only once you trust")));
}

TEST_F(Closing, KeepClientToolsLeavesThemOnOrPutsThemBack) {
  for (const std::string& client : closable) {
    const std::string before = everything();
    EXPECT_THAT(works({"install", client, "--keep-client-tools"}),
                AllOf(HasSubstr("Stays open, outside the sandbox: "), Not(HasSubstr("Turned off"))));
    const std::string open = everything();
    EXPECT_THAT(works({"install", client}), Not(HasSubstr("Stays open")));
    EXPECT_THAT(works({"install", client, "--keep-client-tools"}), Not(HasSubstr("Turned off")));
    EXPECT_EQ(everything(), open) << client;
    works({"uninstall", client});
    EXPECT_EQ(everything(), before) << client;
  }
}

TEST_F(Closing, TheUsersOwnSettingsComeBackEvenIfTheFileWasEditedSince) {
  for (const auto& [client, file, mine] : std::vector<std::tuple<std::string, std::string, std::string>>{
           {"claude-code", claude,
            R"json({"permissions": {"deny": ["Bash", "Read(.env)", "WebFetch"]}})json"},
           {"codex", codex,
            "# Mine\n\nmodel = \"é\"\nsandbox_mode = \"workspace-write\" # é\napproval_policy = \"never\"\n\n"
            "[features] # kept\nshell_tool = true\nview_image = false\n"},
           {"codex", codex, "features.hooks = true\r\nweb_search = \"live\"\r\n"},
           {"codex", codex, "#:schema x\n[features.inner]\na = 1\n"},
           {"gemini", gemini, R"({"tools": {"core": ["run_shell_command", "mcp_docs_*"]}})"},
           {"opencode", opencode,
            R"({"permission": {"*": "ask", "bash": {"git *": "allow"}, "edit": "deny"}})"},
           {"opencode", opencode, R"({"permission": "allow"})"}}) {
    SCOPED_TRACE(mine);
    project.write(file, mine);
    EXPECT_THAT(works({"install", client}), Not(HasSubstr("Stays open")));
    const std::string later = client == "codex" ? "# later\n" : " ";
    project.write(file, later + project.read(file));
    works({"uninstall", client});
    EXPECT_EQ(project.read(file), later + mine);
  }
}

TEST_F(Closing, ATableThatInstallReplacedComesBackWithItsValues) {
  project.write(codex, "[approval_policy.granular]\nrules = true\n");
  const boost::json::value mine = parsed(project.path(codex));
  works({"install", "codex"});
  EXPECT_EQ(setting(codex, "/approval_policy/granular/rules"), false);
  project.sh("echo >> " + codex);
  works({"uninstall", "codex"});
  EXPECT_EQ(parsed(project.path(codex)), mine);
}

TEST_F(Closing, WhatTheUserChangedSinceIsReportedAndOutlivesAnUninstall) {
  for (const std::string& client : closable) works({"install", client});
  project.sh(R"(sed -i 's/"Read", /"Mine", /' )" + claude);
  project.sh("sed -i s/read-only/workspace-write/ " + codex);
  project.sh(R"(sed -i 's/"write_todos"/&, "mcp_docs_*"/' )" + gemini);
  project.sh(R"(sed -i 's/"cordon_\*": "allow"/&, "web*": "ask"/' )" + opencode);
  EXPECT_THAT(doctor(),
              AllOf(HasSubstr("claude-code: connected, but not closed. Open: Read. Run `cordon install"),
                    HasSubstr("Open: writing with apply_patch."), HasSubstr("gemini: connected and closed"),
                    HasSubstr("Open: webfetch, websearch."), HasSubstr("The rule \"web*\"")));
  for (const std::string& client : closable) works({"uninstall", client});
  EXPECT_EQ(boost::json::serialize(parsed(project.path(claude))), R"({"permissions":{"deny":["Mine"]}})");
  EXPECT_EQ(project.read(codex), "sandbox_mode = \"workspace-write\"\n");
  EXPECT_EQ(boost::json::serialize(parsed(project.path(opencode))), R"({"permission":{"web*":"ask"}})");
  EXPECT_THAT(project.sh("ls -A"), Not(HasSubstr(".gemini")));
  EXPECT_THAT(project.sh("cat ~/.config/cordon/environment/kept/*/settings.json"), HasSubstr("mcp_docs_*"));
}

TEST_F(Closing, ACommittedEntryHoldsNoLocalPathAndServesALinkedWorktree) {
  EXPECT_THAT(works({"install", "claude-code"}), HasSubstr("since PATH does not lead to it"));
  put_cordon_on_path();
  project.write(".gitignore", claude + "\n");
  for (const char* client : {"claude-code", "codex", "gemini", "vscode", "cursor"})
    EXPECT_THAT(works({"install", client, "--hooks"}), Not(HasSubstr("Warning")));
  works({"install", "opencode"});
  EXPECT_THAT(project.sh("find . -type f -exec cat {} +"), Not(testing::ContainsRegex("[\"' ]/")));
  project.commit_all();
  project.sh("git worktree add -q ../linked; mkdir ../linked/deep; echo 'only here' > ../linked/a");
  project.workspace += "/../linked";
  const support::Finished served = support::run(
      {support::cordon_program(), "--stdio", "--workspace-with", ".mcp.json"}, project.environment,
      project.path("deep"),
      R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read_file","arguments":{"path":"a"}}})"
      "\n");
  EXPECT_THAT(served.output, HasSubstr("only here")) << served.errors;
  const std::string verdicts = doctor();
  for (const std::string& client : closable)
    EXPECT_THAT(verdicts, HasSubstr(client + ": connected and closed\n"));

  // Nothing is on record for this worktree, yet no client may be left without tools.
  for (const char* client : {"codex", "gemini", "opencode"})
    EXPECT_THAT(works({"uninstall", client}), HasSubstr("without knowing what they replaced"));
  EXPECT_THAT(doctor(), AllOf(HasSubstr("codex: not connected\n"), HasSubstr("gemini: not connected\n"),
                              HasSubstr("opencode: not connected\n")));
}

TEST_F(Closing, TheSearchForTheWorkspaceStopsAtARepositoryAndBelowTheHomeFolder) {
  project.sh(
      "mkdir -p ~/plain/deep ~/outer/inner/deep; touch ~/marker ~/outer/marker; git init -q ~/outer/inner");
  for (const auto& [start, found] :
       {std::pair("/plain/deep", "/plain/deep"), std::pair("/outer/inner/deep", "/outer/inner")}) {
    project.workspace = project.home() + start;
    EXPECT_THAT(project.cordon({"--workspace-with", "marker", "doctor"}).output,
                HasSubstr("workspace: " + project.home() + found + "\n"));
  }
}

TEST_F(Closing, CodexPassesOnWhatCordonReadsAndWhatTheUserAdds) {
  support::write_file(project.home() + "/.config/cordon/config.toml", "env = [\"MY_FLAG\"]\n");
  works({"install", "codex"});
  project.sh(R"(sed -i 's/env_vars = \[/&"ADDED",/; s/ "GOPATH",//' )" + codex);
  works({"install", "codex"});
  for (const char* name :
       {"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "HTTPS_PROXY", "no_proxy", "GOPATH",
        "JAVA_HOME", "VIRTUAL_ENV", "CORDON_PERMISSION_MODE", "MY_FLAG", "ADDED"})
    EXPECT_THAT(setting(codex, "/mcp_servers/cordon/env_vars").as_array(), Contains(name));
  works({"uninstall", "codex"});
  EXPECT_EQ(project.sh("ls -A"), "");
}

TEST_F(Closing, OpenCodesFileWithCommentsIsUsedIfItIsThere) {
  project.write("opencode.jsonc", "{} // mine\n");
  works({"install", "opencode"});
  EXPECT_EQ(project.sh("ls -A"), "opencode.jsonc\n");
  EXPECT_THAT(setting("opencode.jsonc", "/mcp/cordon/command").as_array(), Contains("opencode.jsonc"));
  EXPECT_THAT(doctor(), HasSubstr("opencode: connected and closed"));
}

TEST_F(Closing, DoctorSaysWhyAClientIsNotConnected) {
  works({"install", "codex", "--user"});
  works({"install", "claude-code"});
  project.write(".claude/settings.json", R"({"disabledMcpjsonServers": ["cordon"]})");
  project.write(".cursor/mcp.json", R"({"mcpServers": {"cordon": {"command": "/gone/\u001bcordon"}}})");
  project.write(".vscode/mcp.json", R"({"servers": {"cordon": {"args": ["--workspace", "/srv/other"]}}})");
  project.write(gemini, "{\n?");
  project.sh("mkfifo opencode.json");
  EXPECT_THAT(
      doctor(),
      AllOf(HasSubstr("claude-code: not connected, but its own tools are off\n    Its settings list"),
            HasSubstr("codex: connected and closed"), HasSubstr("/gone/\\x1bcordon, which cannot be found"),
            HasSubstr("serves /srv/other, and not"), HasSubstr("settings.json, line 2: it is not valid JSON"),
            HasSubstr("opencode: not connected\n    ")));
  EXPECT_EQ(boost::json::parse(project.cordon({"doctor", "--json"}).output).at_pointer("/clients/1"),
            boost::json::parse(
                R"({"name": "codex", "connected": true, "closed": true, "open": [], "problems": []})"));
}

}  // namespace
}  // namespace cordon::agent_tests
