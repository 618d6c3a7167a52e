// `cordon install` and `uninstall`.

#include <boost/json/parse.hpp>

#include "agents_fixture.h"

namespace cordon::agent_tests {
namespace {

/// From each client's documentation.
struct ClientFiles {
  std::string name;
  std::string project;
  std::string user;
  std::string key;
  bool is_typed = false;
  std::string hooks;
  std::string hook_pointer;
  std::string context_pointer = "/hookSpecificOutput/additionalContext";
};

std::vector<ClientFiles> all_clients() {
  const std::string grouped = "/hooks/SessionStart/0/hooks/0/command";
  return {{"claude-code", ".mcp.json", ".claude.json", "mcpServers", true, ".claude/settings.local.json",
           grouped},
          {"codex", ".codex/config.toml", ".codex/config.toml", "mcp_servers", false, ".codex/hooks.json",
           grouped},
          {"vscode", ".vscode/mcp.json", ".config/Code/User/mcp.json", "servers", true,
           ".github/hooks/cordon.json", "/hooks/SessionStart/0/command"},
          {"cursor", ".cursor/mcp.json", ".cursor/mcp.json", "mcpServers", true, ".cursor/hooks.json",
           "/hooks/sessionStart/0/command", "/additional_context"},
          {"gemini", ".gemini/settings.json", ".gemini/settings.json", "mcpServers", false,
           ".gemini/settings.json", grouped}};
}

ClientFiles opencode() {
  return {"opencode", "opencode.json", ".config/opencode/opencode.json", "mcp"};
}

class Install : public Agents {
 protected:
  static std::string lived_in(const ClientFiles& client) {
    if (client.name == "codex")
      return "\xEF\xBB\xBF# Mine\r\nmodel = \"m\"\r\n\r\n[mcp_servers.other] # kept\r\ncommand = "
             "\"x\"\r\n\r\n[z]\r\na = [1,]";
    return "\xEF\xBB\xBF// Mine\r\n{\r\n\t\"" + client.key +
           "\": {\r\n\t\t\"other\": {\"command\": \"x\"}, // kept\r\n\t},\r\n\t/* } */ \"z\": [1,],\r\n}";
  }

  void expect_entry_starts_cordon(const ClientFiles& client, const std::string& path, bool is_user) {
    const boost::json::object entry = parsed(path).at(client.key).at("cordon").as_object();
    EXPECT_TRUE(!client.is_typed || entry.at("type") == "stdio");
    const bool has_args = entry.contains("args");
    Words words;
    if (has_args) words.emplace_back(entry.at("command").as_string());
    std::string folder = is_user ? project.workspace : project.path("deep");
    for (const boost::json::value& word : entry.at(has_args ? "args" : "command").as_array()) {
      EXPECT_NE(word.as_string(), project.workspace);
      const bool is_variable = word == "${workspaceFolder}";
      words.emplace_back(is_variable ? project.workspace : word.as_string().c_str());
      if (is_variable) folder = project.outside();
    }
    const support::Finished served = support::run(
        words, project.environment, folder,
        R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read_file","arguments":{"path":"a"}}})"
        "\n");
    EXPECT_THAT(served.output, HasSubstr("in the workspace")) << served.errors;
  }

  void expect_round_trip(const ClientFiles& client, bool is_user, const std::optional<std::string>& content) {
    const std::string path = is_user ? project.home() + "/" + client.user : project.path(client.project);
    SCOPED_TRACE(path + " with " + content.value_or("no file"));
    if (content) support::write_file(path, *content);
    const auto verb = [&](const char* name) {
      return is_user ? Words{name, client.name, "--user"} : Words{name, client.name};
    };
    const std::string before = everything();
    EXPECT_THAT(works(verb("install")), HasSubstr("Installed Cordon"));
    expect_entry_starts_cordon(client, path, is_user);
    const std::string installed = support::read_file(path);
    if (content == lived_in(client)) {
      EXPECT_EQ(parsed(path).at(client.key).at("other").at("command"), "x");
      EXPECT_THAT(installed, testing::AllOf(HasSubstr(" Mine\r\n"), HasSubstr(" kept\r\n"),
                                            Not(testing::ContainsRegex("[^\r]\n"))));
    }
    EXPECT_THAT(works(verb("install")), HasSubstr("already installed"));
    EXPECT_EQ(support::read_file(path), installed);
    works(verb("uninstall"));
    EXPECT_EQ(everything(), before);
  }
};

TEST_F(Install, EachClientGetsAnEntryThatStartsCordonAndUninstallRestoresTheBytes) {
  project.workspace += "/it's \"odd\" é\\";
  project.write("a", "in the workspace\n");
  project.write("deep/a", "in a subfolder\n");
  std::vector<ClientFiles> clients = all_clients();
  clients.push_back(opencode());
  for (const ClientFiles& client : clients) {
    for (const bool is_user : {false, true}) {
      for (const auto& content :
           {std::optional<std::string>(), std::optional<std::string>(""), std::optional(lived_in(client))})
        expect_round_trip(client, is_user, content);
    }
  }
}

TEST_F(Install, AHookPrintsTheGuidanceInItsClientsForm) {
  project.workspace += "/it's; `odd`";
  project.write("deep/a", "");
  const std::string before = everything();
  for (const ClientFiles& client : all_clients()) works({"install", client.name, "--hooks"});
  const auto hook_output = [&](const ClientFiles& client) {
    const std::string line(parsed(project.path(client.hooks)).at_pointer(client.hook_pointer).as_string());
    return boost::json::parse(project.sh("cd deep; " + line));
  };
  EXPECT_EQ(hook_output(all_clients()[0]), boost::json::object());
  works({"env", "init", "--private"});
  works({"env", "remember", "Say \"hi\""});
  for (const ClientFiles& client : all_clients())
    EXPECT_THAT(hook_output(client).at_pointer(client.context_pointer).as_string().c_str(),
                HasSubstr("- Say \"hi\"\n"));
  EXPECT_EQ(parsed(project.path(".cursor/hooks.json")).at("version"), 1);
  for (const ClientFiles& client : all_clients()) works({"uninstall", client.name});
  EXPECT_EQ(everything(), before);
}

TEST_F(Install, WhatOthersAddedLaterOutlivesAnUninstall) {
  const std::string mine =
      "{\n    \"hooks\": {\"SessionStart\": [{\"mine\": 1}]},\n    \"half\": \"\\ud83d\" // last\n}\n";
  project.write(".gemini/settings.json", mine);
  works({"install", "gemini", "--hooks"});
  works({"install", "codex"});
  works({"install", "cursor", "--hooks"});
  project.sh(
      "sed -i '1i // later' .gemini/settings.json; printf '\\n[z]\\n' >> .codex/config.toml; echo >> "
      ".cursor/hooks.json");
  for (const char* client : {"gemini", "codex", "cursor"}) works({"uninstall", client});
  EXPECT_EQ(project.read(".gemini/settings.json"), "// later\n" + mine);
  EXPECT_EQ(project.sh("cat .codex/config.toml; ls -A"), "\n[z]\n.codex\n.gemini\n");
}

TEST_F(Install, ACommentMayEndInSeveralAsterisks) {
  project.write(".vscode/mcp.json", "/** Mine **/\n{\"servers\": {/***/ \"other\": {}}}\n");
  works({"install", "vscode"});
  EXPECT_THAT(project.read(".vscode/mcp.json"),
              testing::StartsWith("/** Mine **/\n{\"servers\": {/***/ \"other\": {}, \"cordon\": {"));
  EXPECT_THAT(works({"install", "vscode"}), HasSubstr("already installed"));
}

TEST_F(Install, AnEntryEditedByHandIsLeftAloneUnlessTheUserSaysSo) {
  works({"install", "claude-code", "--hooks"});
  works({"install", "codex"});
  const std::string written = project.read(".mcp.json");
  // Another order and layout is no edit.
  project.sh("python3 -m json.tool --sort-keys --compact .mcp.json > new; mv new .mcp.json");
  EXPECT_THAT(works({"install", "claude-code"}), HasSubstr("already installed"));
  for (const auto& [client, edit] :
       {std::pair("claude-code", "sed -i 's/\"--stdio\"/&, \"--allow-network\"/' .mcp.json"),
        std::pair("claude-code", "sed -i 's/\"type\"/\"timeout\": 5, &/' .claude/settings.local.json"),
        std::pair("codex", "printf '[mcp_servers.cordon.env]\\nA = \"b\"\\n' >> .codex/config.toml")}) {
    project.sh(edit);
    const std::string edited = everything();
    for (const char* verb : {"install", "uninstall"})
      EXPECT_THAT(fails({verb, client}), HasSubstr("has been edited"));
    EXPECT_EQ(everything(), edited);
    works({"install", client, "--replace-edited"});
    EXPECT_THAT(works({"install", client}), HasSubstr("already installed"));
  }
  for (const char* client : {"claude-code", "codex"}) works({"uninstall", client});
  EXPECT_EQ(project.sh("ls -A"), "");

  const std::string foreign = R"({"mcpServers": {"cordon": {"url": "http://127.0.0.1:1/mcp"}}})";
  project.write(".mcp.json", foreign);
  EXPECT_THAT(fails({"install", "claude-code"}), HasSubstr("is not what Cordon would write"));
  works({"install", "claude-code", "--replace-edited"});
  EXPECT_EQ(parsed(project.path(".mcp.json")), boost::json::parse(written));
  works({"uninstall", "claude-code"});
  EXPECT_EQ(project.read(".mcp.json"), foreign);
}

TEST_F(Install, TheUsersOwnHookInCordonsGroupIsNoEditAndStays) {
  works({"install", "claude-code", "--hooks"});
  project.sh(
      R"(sed -i 's/"hooks": \[/&{"command": "cordon env context | wc"},/' .claude/settings.local.json)");
  EXPECT_THAT(works({"install", "claude-code"}), HasSubstr("already installed"));
  works({"uninstall", "claude-code"});
  EXPECT_EQ(parsed(project.path(".claude/settings.local.json")).at_pointer("/hooks/SessionStart"),
            boost::json::parse(R"([{"hooks": [{"command": "cordon env context | wc"}]}])"));
}

TEST_F(Install, WhatWouldSurpriseTheUserIsSaid) {
  project.write(".mcp.json", "{} // mine\n");
  project.write("part/a", "");
  project.commit_all();
  EXPECT_THAT(works({"install", "claude-code"}), HasSubstr("while it has comments"));
  EXPECT_THAT(works({"install", "codex", "--workspace", "part"}),
              HasSubstr("only this folder of the repository"));
  EXPECT_THAT(works({"install", "codex", "--user", "--hooks"}), HasSubstr("trusted that too"));
  EXPECT_THAT(works({"uninstall", "codex"}), HasSubstr("--user removes that"));
}

TEST_F(Install, AFileThatCannotBeUsedIsLeftAloneWithItsLine) {
  for (const auto& [client, path, text, cause] :
       {std::tuple("cursor", ".cursor/mcp.json", "{\n\"a\": 1\n\"b\": 2}",
                   "mcp.json, line 3: it is not valid JSON"),
        std::tuple("cursor", ".cursor/mcp.json", "{/* **/\n? /* */}", "line 2: it is not valid JSON"),
        std::tuple("cursor", ".cursor/mcp.json", "{}\n/* open", "line 2: it is not valid JSON"),
        std::tuple("cursor", ".cursor/mcp.json", "{\n\"mcpServers\": []}", "line 2: an object belongs here"),
        std::tuple("vscode", ".github/hooks/cordon.json", "{\"hooks\": {\n\"SessionStart\": 1}}",
                   "line 2: a list belongs here"),
        std::tuple("codex", ".codex/config.toml", "a = 1\nb =\n",
                   "config.toml, line 2: it is not valid TOML"),
        std::tuple("codex", ".codex/config.toml", "\nmcp_servers = {}\n",
                   "line 2: a [table] belongs here")}) {
    project.write(path, text);
    const std::string before = everything();
    EXPECT_THAT(fails({"install", client, "--hooks", "--replace-edited"}), HasSubstr(cause));
    EXPECT_EQ(everything(), before);
  }
  project.workspace += "/${HOME}";
  project.write("a", "");
  EXPECT_THAT(fails({"install", "gemini", "--user", "--workspace", "."}), HasSubstr("for a variable"));
  EXPECT_THAT(ending_in(2, {"install", "opencode", "--hooks"}), HasSubstr("has no start-up hook"));
}

TEST_F(Install, ADryRunShowsTheDiffAndWritesNothingAtAll) {
  EXPECT_THAT(works({"install", "vscode", "--dry-run"}),
              HasSubstr("+++ b/.vscode/mcp.json\n@@ -0,0 +1,9 @@\n+{\n"));
  EXPECT_EQ(project.sh("find . ~ -mindepth 1 ! -name .gitconfig"), "");
}

TEST_F(Install, SymlinksAreFollowedInTheHomeFolderButNeverOutOfTheWorkspace) {
  project.sh("ln -s ../outside .cursor; ln -s ../outside/linked.json ~/.claude.json");
  EXPECT_THAT(fails({"install", "cursor"}), HasSubstr("a symlink leads from it"));
  project.environment["CODEX_HOME"] = project.outside();
  project.workspace = project.home();
  for (const char* client : {"claude-code", "codex"}) works({"install", client, "--user"});
  EXPECT_EQ(project.sh("test -L .claude.json; cd ../outside; stat -c '%n %a' *"),
            "config.toml 600\nlinked.json 600\n");
}

}  // namespace
}  // namespace cordon::agent_tests
