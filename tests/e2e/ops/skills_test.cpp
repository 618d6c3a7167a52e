#include <boost/json/parse.hpp>

#include "../../ops/forms.h"
#include "base/crypto.h"
#include "skill_fixture.h"

namespace cordon::ops {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Skills : public WithSkills {
 protected:
  Names listed() { return call("skill_list").each("skills", "name"); }
  support::Reply load(const Names& names) { return call("skill_load", "names", names); }
  support::Reply load_files(const Names& requests) {
    return call("skill_resource_load", "requests", requests);
  }
  boost::json::value request(std::string_view method, boost::json::object params = {}) {
    return served().receive(served().send(method, std::move(params)));
  }
  boost::json::value read_uri(std::string_view uri) { return request("resources/read", {{"uri", uri}}); }

  void write_agent(const std::string& name, std::string_view fields) const {
    support::write_file(fmt::format("{}/.agents/{}.agent.md", project.home(), name),
                        fmt::format("---\ndescription: The {}\n{}---\nPrivate prompt\n", name, fields));
  }
};

TEST_F(Skills, AnEarlierRootShadowsALaterOne) {
  add_skill("shared");
  add_skill("shared", ".claude/skills");
  add_skill("nested", ".codex/skills/team");
  support::write_file(project.outside() + "/mine/SKILL.md", skill_text("mine"));
  support::write_file(project.outside() + "/nested/SKILL.md", skill_text("nested"));
  flags.insert(flags.end(), {"--skill-root", project.outside()});
  const support::Reply reply = call("skill_list");
  EXPECT_THAT(reply.each("skills", "source"),
              ElementsAre("skill-root-1/mine", ".codex/skills/team/nested", ".agents/skills/shared"));
  EXPECT_THAT(reply.each("shadowed", "source"), ElementsAre(".claude/skills/shared", "skill-root-1/nested"));
  EXPECT_THAT(reply.text(), HasSubstr("\nshared: From .agents/skills"));
  EXPECT_EQ(load({"mine"}).str("skills/0/content"), skill_text("mine"));

  const support::Reply first = call("skill_list", {{"max_results", 2}});
  EXPECT_THAT(served().follow(first).each("skills", "name"), ElementsAre("shared"));
}

TEST_F(Skills, OneInvalidSkillIsReportedAndHidesNoOther) {
  add_skill("good");
  project.write(".agents/skills/bare/SKILL.md", "# No front matter\n");
  project.write(".agents/skills/deep/SKILL.md", "---\nname: " + std::string(5000, '[') + "\n---\n");
  project.write(".agents/skills/silent/SKILL.md", "---\nname: silent\n---\n");
  project.sh("mkdir .agents/skills/pipe && mkfifo .agents/skills/pipe/SKILL.md");
  const support::Reply reply = call("skill_list");
  EXPECT_THAT(reply.each("skills", "name"), ElementsAre("good"));
  EXPECT_THAT(
      reply.each("problems", "code"),
      ElementsAre("FRONT_MATTER_MISSING", testing::StartsWith("YAML_"), "NOT_A_FILE", "FIELD_MISSING"));
  expect_error(load({"silent"}), "NOT_FOUND", "needs `description`");
}

TEST_F(Skills, ASkillReadsTheSameHoweverItWasSaved) {
  const std::string text = skill_text("cafe", "Für Cafés") + "\n---\nA rule, not: a document\n";
  project.write(".agents/skills/cafe/SKILL.md", text);
  const std::string digest = call("skill_list").str("catalog_digest");
  for (const std::string& form : formats::saved_forms(text)) {
    project.write(".agents/skills/cafe/SKILL.md", form);
    EXPECT_EQ(call("skill_refresh").str("catalog_digest"), digest);
    EXPECT_EQ(load({"cafe"}).str("skills/0/content"), text);
    EXPECT_TRUE(call("skill_validate").flag("valid"));
  }
}

TEST_F(Skills, TheCatalogChangesOnlyOnARefresh) {
  for (const char* name : {"edited", "gone", "same"}) add_skill(name);
  project.write(".agents/skills/edited/notes.md", "old");
  const std::string digest = call("skill_list").str("catalog_digest");
  add_skill("fresh");
  project.sh("cd .agents/skills && rm -r gone && printf new > edited/notes.md");
  EXPECT_THAT(listed(), ElementsAre("edited", "gone", "same"));
  EXPECT_EQ(load({"gone"}).str("catalog_digest"), digest);
  expect_error(load_files({"edited/notes.md"}), "NOT_FOUND", "Call skill_refresh");

  const support::Reply refreshed = call("skill_refresh");
  EXPECT_NE(refreshed.str("catalog_digest"), digest);
  EXPECT_THAT(refreshed.text(), HasSubstr("\nadded: fresh\nchanged: edited\nremoved: gone"));
  EXPECT_EQ(load_files({"edited/notes.md"}).str("resources/0/content"), "new");
}

TEST_F(Skills, LoadingIsBoundedAndAllOrNothing) {
  add_skill("pdf");
  const std::string image("\x89PNG\0\r\n", 7);
  project.write(".agents/skills/pdf/scripts/fill.sh", "echo\r\n", 0755);
  project.write(".agents/skills/pdf/logo.png", image);
  project.write(".agents/skills/pdf/half", std::string(512 << 10, 'a'));
  project.write(".agents/skills/pdf/half2", std::string(512 << 10, 'b'));
  EXPECT_THAT(load({"pdf"}).each("skills/0/resources", "path"),
              ElementsAre("half", "half2", "logo.png", "scripts/fill.sh"));
  const support::Reply files = load_files({"pdf/scripts/fill.sh", "skill://pdf/./logo.png"});
  EXPECT_THAT(files.each("resources", "content"), ElementsAre("echo\r\n", to_base64(image)));
  EXPECT_THAT(files.each("resources", "encoding"), ElementsAre("utf-8", "base64"));
  EXPECT_EQ(files.str("resources/1/sha256"), sha256_hex(image));
  EXPECT_TRUE(files.flag("resources/0/executable"));

  EXPECT_TRUE(load_files({"pdf/half", "pdf/half2"}).ok());
  expect_error(load_files({"pdf/half", "pdf/half2", "pdf/logo.png"}), "OUTPUT_TOO_LARGE", "1024 KiB");
  expect_error(load_files({"pdf/half", "pdf/none"}), "NOT_FOUND", "has no file none");
  expect_error(load({"pdf", "none"}), "NOT_FOUND", "no skill \"none\"");
  expect_error(load(Names(65, "pdf")), "INVALID_ARGUMENT", "1 to 64");
  expect_error(load_files({"pdf"}), "INVALID_ARGUMENT", "name and a path");
}

TEST_F(Skills, NoSymlinkLeavesARootAndNoSecretIsRead) {
  add_skill("tool");
  project.write("private.txt", "canary");
  project.write(".agents/skills/common/guide.md", "shared");
  project.write(".agents/skills/tool/.env", "KEY=canary");
  support::write_file(project.outside() + "/far/SKILL.md", skill_text("far", "canary"));
  project.sh(
      "cd .agents/skills && ln -s ../common/guide.md ../../../private.txt tool && ln -s . tool/loop && ln "
      "-s " +
      project.outside() + "/far far");
  EXPECT_THAT(listed(), ElementsAre("tool"));
  EXPECT_THAT(call("skill_list").each("problems", "code"), ElementsAre("SYMLINK_ESCAPE"));
  EXPECT_THAT(load({"tool"}).each("skills/0/resources", "path"), ElementsAre("guide.md"));
  EXPECT_EQ(load_files({"tool/guide.md"}).str("resources/0/content"), "shared");
  expect_error(load_files({"tool/private.txt"}), "SYMLINK_ESCAPE", "leaves its root");
  expect_error(load_files({"tool/.env"}), "NOT_FOUND", "secret file");
  expect_error(load_files({"tool/../../../private.txt"}), "INVALID_ARGUMENT", "outside the skill");
}

TEST_F(Skills, ValidationNamesEachDepartureFromTheSpecification) {
  project.write("drafts/Bad_Name/SKILL.md", skill_text("Bad_Name"));
  project.write("drafts/colon/SKILL.md", skill_text("colon", "Use when: asked"));
  project.write("drafts/extra/SKILL.md", "---\nname: extra\ndescription: x\ncolour: y\nmetadata: [1]\n---\n");
  project.write("drafts/long/SKILL.md", skill_text("long", std::string(1025, 'x')));
  project.write("drafts/lower/skill.md", skill_text("lower"));
  project.write("drafts/moved/SKILL.md", skill_text("other"));
  project.write("drafts/right/SKILL.md", skill_text("right", formats::repeated("é", 1024)));
  const support::Reply reply = call("skill_validate", "paths", {"drafts", "missing"});
  EXPECT_THAT(reply.each("findings", "code"),
              ElementsAre("NAME_INVALID", "YAML_SYNTAX", "FIELD_UNKNOWN", "FIELD_TYPE", "FIELD_TOO_LONG",
                          "SKILL_FILE_MISSING", "NAME_MISMATCH", "NOT_FOUND"));
  EXPECT_THAT(reply.text(), HasSubstr("drafts/extra/SKILL.md:4: FIELD_UNKNOWN"));
  EXPECT_EQ(reply.number("checked_files"), 6);
  EXPECT_TRUE(call("skill_validate", "paths", {"drafts/right/SKILL.md"}).flag("valid"));
}

TEST_F(Skills, EachClientsFolderIsServed) {
  for (const std::string client : {"github", "cursor", "gemini", "opencode"})
    add_skill(client, "." + client + "/skills");
  EXPECT_THAT(listed(), ElementsAre("cursor", "gemini", "github", "opencode"));
}

TEST_F(Skills, TheClientsFieldsAreKnownAndAManualSkillStaysManual) {
  const auto add = [&](const std::string& name, std::string_view fields) {
    project.write(".claude/skills/" + name + "/SKILL.md",
                  fmt::format("---\r\nname: {}\r\ndescription: x\r\n{}\r\n---\r\n", name, fields));
  };
  add("auto",
      "disable-model-invocation: false\nargument-hint: [file]\nallowed-tools: [Read, Grep]\nmodel: m");
  add("codex", "user-invocable: true");
  project.write(".claude/skills/codex/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n");
  add("opencode", "metadata:\n  opencode/autoinvoke: 'false'");
  add("python", "disable-model-invocation: true");
  EXPECT_TRUE(call("skill_validate").flag("valid"));

  add("w-hint", "argument-hint: [file] [format]");
  add("x-moved", "metadata:\n  disable-model-invocation: 'true'");
  add("y-spelled", "disable_model_invocation: true");
  add("z-vague", "disable-model-invocation: sometimes");
  const support::Reply checked = call("skill_validate");
  EXPECT_THAT(checked.each("findings", "code"),
              ElementsAre("YAML_SYNTAX", "FIELD_MISPLACED", "FIELD_UNKNOWN", "FIELD_TYPE"));
  EXPECT_THAT(checked.text(), HasSubstr("Clients spell it `disable-model-invocation`"));

  const support::Reply list = call("skill_list");
  EXPECT_EQ(list.number("total_skills"), 8);
  Names manual;
  for (const boost::json::value& skill : list.at("skills").as_array()) {
    if (skill.as_object().contains("manual_only")) manual.emplace_back(skill.at("name").as_string());
  }
  EXPECT_THAT(manual, ElementsAre("codex", "opencode", "python", "x-moved"));
  for (const support::Reply& reply : {list, load({"python"})})
    EXPECT_THAT(reply.text(), HasSubstr("python (use it only if the user asks for it by name)"));
  project.write("main.py", "");
  const support::Reply detected = call("detect_technology_skills", "scopes", {"."});
  EXPECT_THAT(detected.text(), HasSubstr("python"));
  EXPECT_EQ(detected.at("available_skills"), boost::json::array());
}

TEST_F(Skills, TheyAreResourcesToo) {
  for (const char* name : {"catalog", "größe", "pdf"}) add_skill(name);
  project.write(".agents/skills/pdf/a b.bin", std::string(1, '\0'));
  const boost::json::value all = request("resources/list").at_pointer("/result/resources");
  Names uris;
  for (const boost::json::value& resource : all.as_array()) {
    const std::string& uri = uris.emplace_back(resource.at("uri").as_string());
    EXPECT_THAT(std::string(read_uri(uri).at_pointer("/result/contents/0/text").as_string()),
                HasSubstr(std::string(resource.at("name").as_string())));
  }
  EXPECT_THAT(uris, ElementsAre("skill://catalog", "skill://catalog/SKILL.md", "skill://gr%C3%B6%C3%9Fe",
                                "skill://pdf"));
  const auto catalog = read_uri("skill://catalog").at_pointer("/result/contents/0/text");
  EXPECT_EQ(boost::json::parse(catalog.as_string()).at("catalog_digest"),
            call("skill_list").at("catalog_digest"));
  EXPECT_EQ(read_uri("skill://pdf/a%20b.bin").at_pointer("/result/contents/0/blob"), "AA==");
  for (const char* uri :
       {"skill://none", "skill://", "skill://pdf/%2e%2e/catalog/SKILL.md", "file:///etc/passwd"})
    EXPECT_EQ(read_uri(uri).at_pointer("/error/code"), -32002) << uri;
  EXPECT_EQ(request("resources/templates/list").at_pointer("/result/resourceTemplates").as_array().size(),
            2U);
  EXPECT_EQ(request("tools/call", {{"name", "resources/list"}}).at_pointer("/error/code"), -32602);

  support::Daemon coding(project);
  EXPECT_EQ(coding.receive(coding.send("resources/list")).at("error").at("code"), -32601);
}

TEST_F(Skills, TheAgentSystemShowsNoToolOfASpecialist) {
  write_agent("lead", "agents: [tester, Code writer]\ntools: plan, ask\n");
  write_agent("writer", "name: Code writer\ntools: [private-tool]\n");
  write_agent("tester", "");
  write_agent("unused", "");
  const support::Reply reply = call("describe_agent_system");
  EXPECT_EQ(reply.str("orchestrator/name"), "lead");
  EXPECT_EQ(reply.str("orchestrator/tools/1"), "ask");
  EXPECT_THAT(reply.each("specialists", "name"), ElementsAre("tester", "Code writer"));
  EXPECT_EQ(reply.str("files/3/sha256"),
            sha256_hex(support::read_file(project.home() + "/.agents/writer.agent.md")));
  EXPECT_THAT(testing::PrintToString(reply),
              testing::Not(testing::ContainsRegex("private-tool|Private prompt")));

  write_agent("unused", "name: tester\n");
  expect_error(call("describe_agent_system"), "INVALID_ARGUMENT", "both define \"tester\"");
  write_agent("unused", "agents: [nobody]\n");
  expect_error(call("describe_agent_system"), "NOT_FOUND", "\"nobody\", which no file defines");
  write_agent("unused", "tools: {a: [\n");
  expect_error(call("describe_agent_system"), "INVALID_ARGUMENT", "unused.agent.md:");
}

TEST_F(Skills, WithoutAnyTheListIsEmptyAndTheAgentSystemIsAnError) {
  EXPECT_THAT(call("skill_list").text(), HasSubstr("0 skills"));
  expect_error(call("describe_agent_system"), "NOT_FOUND", "~/.agents: It does not exist");
}

}  // namespace
}  // namespace cordon::ops
