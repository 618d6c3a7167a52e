// `cordon env`.

#include <sys/syscall.h>

#include <boost/json/serialize.hpp>
#include <fmt/core.h>

#include "agents_fixture.h"
#include "support/daemon.h"
#include "support/killing.h"

namespace cordon::agent_tests {
namespace {

class Guidance : public Agents {
 protected:
  static std::string skill_text(const std::string& name, const std::string& description) {
    return fmt::format("---\nname: {}\ndescription: {}\n---\nBody\n", name, description);
  }

  /// Gives its folder.
  std::string make_skill(const std::string& name, const std::string& description = "Personal") const {
    std::string folder = project.outside() + "/" + name;
    support::write_file(folder + "/SKILL.md", skill_text(name, description));
    support::write_file(folder + "/scripts/run.sh", "true\n", 0755);
    return folder;
  }

  /// A second registered workspace.
  std::string add_other() const {
    std::string other = project.outside() + "/other";
    support::write_file(other + "/CLAUDE.md", "Theirs");
    works({"env", "init", "--workspace", other});
    return other;
  }
};

TEST_F(Guidance, WithoutInitEveryVerbSaysToRunIt) {
  for (Words words : std::vector<Words>{{"remember", "x"},
                                        {"forget", "1"},
                                        {"add-skill", "."},
                                        {"remove-skill", "x"},
                                        {"sync"},
                                        {"status"},
                                        {"context"},
                                        {"undo"},
                                        {"deinit"}}) {
    words.insert(words.begin(), "env");
    EXPECT_THAT(fails(words), HasSubstr("Run `cordon env init`"));
  }
}

TEST_F(Guidance, RulesReachEveryWorkspaceAndUndoRestoresTheBytes) {
  project.write("AGENTS.md", "Ours\n");
  works({"env", "init"});
  EXPECT_EQ(project.sh("cat ~/.config/cordon/environment/kept/*/AGENTS.md"), "Ours\n");
  const std::string other = add_other();
  const std::string before = everything();
  works({"env", "remember", "Be brief.\r\nVery."});
  works({"env", "remember", "Only here", "--project"});
  EXPECT_THAT(works({"env", "remember", "Only here", "--project"}), HasSubstr("rule 4 already"));
  const std::string start =
      "\n<!-- cordon:begin -->\nThe user's rules, which only `cordon env` changes:\n\n- Be brief.\n  Very.\n";
  EXPECT_EQ(project.read("AGENTS.md"), "Ours\n" + start + "- Only here\n<!-- cordon:end -->\n");
  EXPECT_EQ(support::read_file(other + "/CLAUDE.md"), "Theirs\n" + start + "<!-- cordon:end -->\n");
  EXPECT_THAT(works({"env", "status"}), HasSubstr("project  4: Only here"));
  works({"env", "forget", "3"});
  EXPECT_EQ(project.sh("ls ../outside/other; grep -c brief AGENTS.md || true"), "CLAUDE.md\n0\n");
  for (int i = 0; i < 3; ++i) works({"env", "undo"});
  EXPECT_EQ(everything(), before);
  for (const char* rule : {" ", "a\x1b[2J", "<!-- cordon:end -->"}) ending_in(2, {"env", "remember", rule});
}

TEST_F(Guidance, CodexsOverrideGetsTheRulesToo) {
  works({"env", "init"});
  works({"env", "remember", "Be brief"});
  project.write("AGENTS.override.md", "Mine\r\n");
  EXPECT_THAT(works({"env", "status"}), HasSubstr("would change:\n  M AGENTS.override.md"));
  EXPECT_THAT(works({"env", "remember", "Be kind"}), Not(HasSubstr("Codex")));
  EXPECT_THAT(project.read("AGENTS.override.md"), HasSubstr("- Be brief\r\n- Be kind\r\n"));
  project.sh("rm AGENTS.override.md");
  works({"env", "sync"});
  EXPECT_FALSE(support::exists(project.path("AGENTS.override.md")));

  project.write("AGENTS.override.md", "\n");
  EXPECT_THAT(works({"env", "sync"}), HasSubstr("AGENTS.override.md in place of AGENTS.md"));
  EXPECT_EQ(project.read("AGENTS.override.md"), "\n");
  project.write("AGENTS.override.md", "Again\n");
  works({"env", "sync"});
  works({"env", "deinit"});
  EXPECT_EQ(project.read("AGENTS.override.md"), "Again\n");
}

TEST_F(Guidance, RulesThatCodexCannotReadAreReported) {
  const std::string half = std::string(16'400, 'x') + "\n";
  project.write("AGENTS.md", half);
  project.write("app/AGENTS.md", half);
  project.commit_all();
  project.workspace += "/app";
  works({"env", "init"});
  const auto is_cut = HasSubstr("reads only 32768 bytes");
  EXPECT_THAT(works({"env", "remember", "Be brief"}), is_cut);
  EXPECT_THAT(works({"env", "status"}), is_cut);

  const std::string config = project.home() + "/.codex/config.toml";
  support::write_file(config, "project_doc_max_bytes = 65536\n");
  EXPECT_THAT(works({"env", "status"}), Not(HasSubstr("Codex")));
  support::write_file(config, "");
  project.write("AGENTS.md", project.read("AGENTS.md").substr(half.size()) + half + half);
  EXPECT_THAT(works({"env", "remember", "Be kind"}), Not(HasSubstr("Codex")));

  project.sh("iconv -f utf-8 -t utf-16 AGENTS.md > wide; mv wide AGENTS.md");
  EXPECT_THAT(works({"env", "status"}), HasSubstr("AGENTS.md as UTF-8"));
  works({"install", "codex", "--hooks"});
  EXPECT_THAT(works({"env", "status"}), Not(HasSubstr("Codex")));
}

TEST_F(Guidance, AManualSkillIsCopiedButNotRecommended) {
  works({"env", "init"});
  works({"install", "codex"});
  const std::string deploy = make_skill("deploy", "Ships it\ndisable-model-invocation: true");
  EXPECT_THAT(works({"env", "add-skill", deploy}), HasSubstr("Codex may start the manual-only skill deploy"));
  support::write_file(deploy + "/agents/openai.yaml", "policy: {allow_implicit_invocation: false}\n");
  EXPECT_THAT(works({"env", "add-skill", deploy}), Not(HasSubstr("may start")));
  EXPECT_TRUE(support::exists(project.path(".agents/skills/deploy/agents/openai.yaml")));
  EXPECT_EQ(works({"env", "context"}), "");
}

TEST_F(Guidance, ASkillInOneClientsFolderIsCopiedOnlyForTheOthers) {
  project.write(".github/skills/review/SKILL.md", skill_text("review", "Ours"));
  works({"env", "init"});
  works({"install", "vscode"});
  EXPECT_FALSE(support::exists(project.path(".agents")));
  works({"install", "codex"});
  EXPECT_EQ(project.read(".agents/skills/review/SKILL.md"), skill_text("review", "Ours"));
}

TEST_F(Guidance, AFileKeepsTheWayItWasSaved) {
  works({"env", "init"});
  for (const char* encoding : {"utf-8", "utf-16"}) {
    const std::string saved = project.sh(
        fmt::format("printf 'Café\\r\\n\\r\\nEnd' | iconv -f utf-8 -t {} | tee AGENTS.md", encoding));
    works({"env", "remember", "Naïve"});
    EXPECT_THAT(project.sh(fmt::format("iconv -f {} -t utf-8 AGENTS.md", encoding)),
                testing::AllOf(testing::StartsWith("Café\r\n\r\nEnd\r\n\r\n"), HasSubstr("\r\n- Naïve\r\n")));
    works({"env", "undo"});
    EXPECT_EQ(project.read("AGENTS.md"), saved);
  }
  project.write("AGENTS.md", "Caf\xE9\n");
  EXPECT_THAT(fails({"env", "remember", "Naïve"}), HasSubstr("line 1 is not UTF-8"));
  works({"env", "remember", "Be brief"});
  EXPECT_THAT(project.read("AGENTS.md"),
              testing::AllOf(testing::StartsWith("Caf\xE9\n"), HasSubstr("- Be brief\n")));
}

TEST_F(Guidance, OnlyTheSectionChangesAndAHandEditInItStays) {
  const std::string above = "```\n<!-- cordon:end -->\n```\n<!-- cordon:begin -->\n";
  const std::string below = "<!-- cordon:end -->\nBelow\n";
  project.write("AGENTS.md", above + below);
  project.sh("ln -s AGENTS.md CLAUDE.md");
  works({"env", "init"});
  works({"env", "remember", "First"});
  const std::string first = project.read("AGENTS.md");
  project.sh("echo Later >> CLAUDE.md");
  works({"env", "remember", "Second"});
  EXPECT_THAT(project.read("CLAUDE.md"),
              testing::AllOf(testing::StartsWith(above),
                             testing::EndsWith("- First\n- Second\n" + below + "Later\n")));
  // As after a checkout of an older commit.
  project.write("AGENTS.md", first);
  works({"env", "sync"});

  project.sh("sed -i s/Second/Mine/ AGENTS.md");
  const std::string edited = everything();
  for (const Words& words : {Words{"env", "remember", "Third"}, Words{"env", "undo"}, Words{"env", "deinit"}})
    EXPECT_THAT(fails(words), HasSubstr("is not as Cordon wrote it"));
  EXPECT_THAT(works({"env", "sync"}), HasSubstr("is not as Cordon wrote it"));
  EXPECT_EQ(everything(), edited);
  works({"env", "deinit", "--replace-edited"});
  EXPECT_EQ(project.sh("test -L CLAUDE.md; cat AGENTS.md"), above + below);
}

TEST_F(Guidance, BrokenMarkersOrTooMuchTextLeaveEverythingAsItWas) {
  works({"env", "init"});
  add_other();
  works({"env", "remember", "First"});
  const std::string whole = project.read("AGENTS.md");
  const size_t room = 4096 - works({"env", "context"}).size() - 3;
  EXPECT_THAT(fails({"env", "remember", std::string(room + 1, 'x')}), HasSubstr("4097 bytes"));
  EXPECT_EQ(project.read("AGENTS.md"), whole);
  for (const auto& [text, cause] :
       {std::pair(whole + whole, "line 6: this is a second"),
        std::pair(whole.substr(0, whole.size() - 20), "line 1: this cordon:begin marker has no"),
        std::pair("x " + whole, "line 1: a marker is"),
        std::pair(std::string("a\n```\n"), "line 2: nothing closes")}) {
    project.write("AGENTS.md", text);
    const std::string before = everything();
    EXPECT_THAT(fails({"env", "remember", "Second", "--replace-edited"}), HasSubstr(cause));
    EXPECT_EQ(everything(), before);
  }
  project.write("AGENTS.md", whole);
  works({"env", "remember", std::string(room, 'x')});
}

TEST_F(Guidance, ASkillGoesToEachInstalledClientAndTheRepositorysOwnWins) {
  project.write(".claude/skills/ours/SKILL.md", skill_text("ours", "Of the repository"));
  works({"env", "init"});
  const std::string notes = make_skill("notes");
  support::write_file(notes + "/.env", "KEY=1\n");
  EXPECT_THAT(works({"env", "add-skill", notes}),
              testing::AllOf(HasSubstr(".env is left out"), HasSubstr("until `cordon install`")));
  EXPECT_EQ(works({"env", "context"}), "");
  works({"env", "add-skill", make_skill("ours")});
  for (const char* client : {"claude-code", "codex", "gemini"}) works({"install", client});
  EXPECT_EQ(
      project.sh(
          "find .agents .claude/skills -type f | sort; .agents/skills/notes/scripts/run.sh; grep -h desc "
          ".*/skills/ours/*"),
      ".agents/skills/notes/SKILL.md\n.agents/skills/notes/scripts/run.sh\n.agents/skills/ours/SKILL.md\n"
      ".claude/skills/notes/SKILL.md\n.claude/skills/notes/scripts/run.sh\n.claude/skills/ours/SKILL.md\n"
      "description: Of the repository\ndescription: Of the repository\n");
  EXPECT_THAT(
      project.read("AGENTS.md"),
      HasSubstr("- `.agents/skills/notes/SKILL.md`: Personal\n- `.claude/skills/ours/SKILL.md`: Of the"));

  works({"env", "add-skill", make_skill("notes", "Newer")});
  project.sh("echo mine >> .claude/skills/notes/scripts/run.sh");
  EXPECT_THAT(fails({"env", "undo"}), HasSubstr("its scripts/run.sh is not as Cordon wrote it"));
  EXPECT_THAT(works({"env", "remove-skill", "notes"}), HasSubstr(".claude/skills/notes is left alone"));
  works({"env", "remove-skill", "ours"});
  for (const char* client : {"codex", "gemini"}) works({"uninstall", client});
  EXPECT_EQ(project.sh("ls -A . .claude/skills; tail -1 .claude/skills/notes/scripts/run.sh"),
            ".:\n.claude\n.mcp.json\n\n.claude/skills:\nnotes\nours\nmine\n");
  EXPECT_THAT(fails({"env", "add-skill", "."}), HasSubstr("has no SKILL.md"));
}

TEST_F(Guidance, APrivateWorkspaceHasNoFileChangedAndGetsItThroughMcp) {
  project.write("AGENTS.md", "Ours\n");
  works({"install", "claude-code", "--user"});
  works({"env", "init", "--private"});
  works({"env", "remember", "Be brief"});
  works({"env", "add-skill", make_skill("notes")});
  EXPECT_EQ(project.sh("ls -A; cat AGENTS.md; ls ~/.claude/skills"), "AGENTS.md\nOurs\nnotes\n");
  const auto instructions = [&] {
    support::Daemon daemon(project);
    const boost::json::object client{{"name", "test"}, {"version", "1"}};
    return boost::json::serialize(
        daemon.receive(daemon.send("initialize", {{"protocolVersion", "2025-06-18"},
                                                  {"capabilities", boost::json::object()},
                                                  {"clientInfo", client}})));
  };
  EXPECT_THAT(instructions(),
              testing::AllOf(HasSubstr("- Be brief"), HasSubstr("~/.claude/skills/notes/SKILL.md"),
                             HasSubstr("Ours")));
  EXPECT_THAT(fails({"env", "init"}), HasSubstr("is registered privately"));
  works({"env", "deinit"});
  EXPECT_THAT(instructions(), Not(HasSubstr("Be brief")));
  EXPECT_FALSE(support::exists(project.home() + "/.claude/skills"));
}

TEST_F(Guidance, SyncRepairsWhatIsMissingAndDropsWhatIsGone) {
  works({"env", "init"});
  const std::string other = add_other();
  works({"env", "remember", "Be brief"});
  project.sh("rm -r AGENTS.md ../outside/other");
  EXPECT_THAT(works({"env", "status"}),
              testing::AllOf(HasSubstr("would change:\n  A AGENTS.md"), HasSubstr(other + " is gone")));
  EXPECT_THAT(works({"env", "sync"}), HasSubstr("Dropped what is gone: " + other));
  EXPECT_THAT(project.read("AGENTS.md"), HasSubstr("Be brief"));
  EXPECT_THAT(works({"env", "status"}), Not(testing::ContainsRegex("would change|Warning")));
  EXPECT_FALSE(support::exists(other));
}

TEST_F(Guidance, AnotherWorkspacesEditsAreNeitherReplacedNorInTheWay) {
  works({"env", "init"});
  const std::string other = add_other();
  works({"env", "remember", "First"});
  project.sh("sed -i s/First/Mine/ AGENTS.md ../outside/other/AGENTS.md");
  works({"install", "codex", "--replace-edited"});
  EXPECT_THAT(project.read("AGENTS.md"), HasSubstr("Mine"));
  EXPECT_THAT(works({"env", "sync", "--replace-edited"}), HasSubstr("AGENTS.md as it was is kept in"));
  EXPECT_EQ(project.sh("cat ~/.config/cordon/environment/kept/*/AGENTS.md ../outside/other/A* | grep Mine"),
            "- Mine\n- Mine\n");
  EXPECT_THAT(project.read("AGENTS.md"), HasSubstr("First"));

  support::write_file(other + "/AGENTS.md", "<!-- cordon:begin -->\n");
  EXPECT_THAT(works({"env", "remember", "Here", "--project"}), HasSubstr("has no cordon:end"));
  EXPECT_THAT(fails({"env", "remember", "Everywhere"}), HasSubstr("has no cordon:end"));
  works({"env", "deinit", "--workspace", other, "--replace-edited"});
  EXPECT_THAT(works({"env", "remember", "Everywhere"}), Not(HasSubstr("Warning")));
}

TEST_F(Guidance, ANewClaudeFileImportsTheAgentsFile) {
  works({"install", "claude-code"});
  works({"env", "init"});
  works({"env", "remember", "First"});
  project.sh("echo Mine >> CLAUDE.md");
  works({"env", "remember", "Second"});
  EXPECT_EQ(project.read("CLAUDE.md"), "<!-- cordon:begin -->\n@AGENTS.md\n<!-- cordon:end -->\nMine\n");
}

TEST_F(Guidance, AClientThatOnlyTheHookCanReachIsNamed) {
  works({"env", "init"});
  works({"env", "remember", "First"});
  EXPECT_THAT(works({"install", "codex", "--user"}), Not(HasSubstr("needs its hook")));
  EXPECT_THAT(works({"install", "gemini", "--user"}), HasSubstr("Gemini CLI needs its hook"));
  works({"install", "gemini", "--user", "--hooks"});
  EXPECT_THAT(works({"env", "init", "--private"}),
              testing::AllOf(HasSubstr("Codex needs its hook"), Not(HasSubstr("Gemini"))));
}

TEST_F(Guidance, TheLastCopyOfASkillIsKept) {
  works({"install", "codex"});
  works({"env", "init"});
  project.write(".claude/skills/ours/SKILL.md", skill_text("ours", "The only one"));
  works({"env", "sync"});
  project.sh("rm -r .claude");
  EXPECT_THAT(works({"env", "sync"}), HasSubstr("a skill that is gone"));
  EXPECT_EQ(project.sh("ls -A; cat ~/.config/cordon/environment/kept/*/ours/SKILL.md"),
            ".codex\n" + skill_text("ours", "The only one"));
}

TEST_F(Guidance, ARenamedWorkspaceKeepsItsRulesAndItsWayBack) {
  project.workspace += "/old";
  project.write("AGENTS.md", "Ours\n");
  works({"install", "codex", "--hooks"});
  works({"env", "init"});
  works({"env", "remember", "Only here", "--project"});
  REQUIRE_OR_SKIP(project.sh("stat -c %W .") != "0\n", "this file system has no time of birth");
  project.sh("mv ../old ../new");
  project.workspace.replace(project.workspace.size() - 3, 3, "new");
  EXPECT_THAT(works({"env", "sync"}), Not(HasSubstr("gone")));
  EXPECT_THAT(works({"env", "context"}), HasSubstr("Only here"));
  EXPECT_THAT(works({"install", "codex"}), HasSubstr("already installed"));
  works({"env", "undo"});
  works({"uninstall", "codex"});
  EXPECT_EQ(project.sh("ls -A; cat AGENTS.md"), "AGENTS.md\nOurs\n");
}

TEST_F(Guidance, ASymlinkThatAnAgentCouldHaveMadeLeadsNowhere) {
  project.write(".envrc", "");
  project.commit_all();
  project.sh(
      "mkdir .agents; ln -s ../.git/hooks .agents/skills; ln -s ../outside/a AGENTS.md; ln -s .envrc "
      "CLAUDE.md");
  works({"install", "codex"});
  works({"env", "init"});
  const std::string skill = make_skill("notes");
  const std::string before = everything();
  works({"env", "add-skill", skill});
  EXPECT_THAT(works({"env", "remember", "Be brief"}), HasSubstr("AGENTS.md is left alone"));
  EXPECT_EQ(everything(), before);
}

TEST_F(Guidance, AKillAtAnyStepOfAPublicationLeavesAllOfItOrNone) {
  works({"install", "claude-code", "--user"});
  project.write("AGENTS.md", "Ours\n");
  works({"env", "init"});
  add_other();
  const Words adding{"env", "add-skill", make_skill("notes")};
  const std::string none = everything();
  works(adding);
  const std::string all = everything();
  works({"env", "undo"});
  const std::set<uint64_t> steps{SYS_fsync, SYS_fdatasync, SYS_renameat2, SYS_unlinkat, SYS_mkdirat};
  std::set<bool> outcomes;
  std::set<std::string> journals;
  for (int step = 1; !HasFailure() && support::killed_at(project, adding, steps, step); ++step) {
    SCOPED_TRACE(step);
    journals.insert(project.sh("ls ~/.config/cordon/environment/patches 2>/dev/null || true"));
    const bool is_on_record = works({"env", "context"}).contains("notes");
    EXPECT_EQ(everything(), is_on_record ? all : none);
    outcomes.insert(is_on_record);
    if (is_on_record) works({"env", "undo"});
  }
  EXPECT_EQ(outcomes.size(), 2U);
  // Earlier releases leave their journal in the same place.
  EXPECT_THAT(journals, testing::IsSupersetOf({"staging\n", "swapping\n", "committed\n"}));
}

TEST_F(Guidance, ARecordThatCannotBeReadChangesNothing) {
  works({"env", "init"});
  project.sh("sed -i 's/\"version\": 2/\"version\": 3/' ~/.config/cordon/environment/record.json");
  EXPECT_THAT(fails({"install", "codex"}), HasSubstr("record.json has format version 3"));
  project.sh("echo '{' > ~/.config/cordon/environment/record.json");
  EXPECT_THAT(fails({"env", "remember", "x"}), HasSubstr("record.json is damaged"));
  EXPECT_THAT(works({"env", "context", "--hook", "codex"}), testing::StartsWith("{}\n"));
  EXPECT_EQ(project.sh("ls -A"), "");
}

}  // namespace
}  // namespace cordon::agent_tests
