#include "../../ops/forms.h"
#include "skill_fixture.h"

namespace cordon::ops {
namespace {

class Detection : public WithSkills {
 protected:
  support::Reply detect(const Names& scopes = {"."}) {
    return call("detect_technology_skills", "scopes", scopes);
  }

  /// "PATH STATUS: SKILL..." for each result.
  Names verdicts(const Names& scopes = {"."}) {
    const support::Reply reply = detect(scopes);
    Names all;
    for (size_t i = 0; i < reply.at("results").as_array().size(); ++i) {
      const std::string at = fmt::format("results/{}/", i);
      all.push_back(fmt::format("{} {}: {}", reply.str(at + "path"), reply.str(at + "status"),
                                join(reply.each(at + "skills", "skill"), " ")));
    }
    return all;
  }

  void use_registry(std::string_view rules) {
    const std::string path = project.outside() + "/rules.yaml";
    support::write_file(path, rules);
    if (!daemon) flags.insert(flags.end(), {"--detection-registry", path});
  }

  /// Whether a rule with this activation holds for a scope.
  bool holds(std::string_view activation, const std::string& scope = ".") {
    use_registry(fmt::format("skills:\n- skill: x\n  activation: {{{}}}\n", activation));
    return detect({scope}).str("status") == "READY";
  }
};

TEST_F(Detection, EachProjectOfAMonorepoGetsItsOwnSkills) {
  project.write("README.md", "# All\n");
  project.write("api/pyproject.toml", "[project]\ndependencies = [\n  'Django[argon2]>=5',\n]\n");
  project.write("api/app/test_a.py", "\"\"\"\nimport flask\n\"\"\"\nimport os, pytest as t\n");
  project.write("cli/go.mod",
                "module x\nrequire (\n\tgithub.com/labstack/echo/v4 v4.1.0\n"
                "\tgithub.com/gin-gonic/gin v1.9.0 // indirect\n)\n");
  project.write("core/CMakeLists.txt", "project(core)\nfind_package(Qt6 REQUIRED)\n# find_package(Boost)\n");
  project.write("core/tests/CMakeLists.txt", "add_executable(t t.cpp)\n");
  project.write("core/tests/t.cpp", "#include <gtest/gtest.h>\n");
  project.write("gateway/Cargo.toml", "[dependencies]\nweb = { package = 'axum' }\ntokio.workspace = true\n");
  project.write(
      "shop/pom.xml",
      "<project><parent><groupId>org.springframework.boot</groupId><artifactId>p</artifactId></parent>\n"
      "<!-- <dependency><groupId>io.quarkus</groupId><artifactId>q</artifactId></dependency> --></project>");
  project.write("shop/src/AppTest.java", "import static org.junit.Assert.fail;\n");
  project.write("stock/build.gradle.kts", "dependencies { implementation(\"io.quarkus:quarkus-arc\") }\n");
  project.write("web/package.json",
                R"({"dependencies": {"next": "15"}, /** c **/ "devDependencies": {"vitest": "2"}})");
  project.write("web/app/page.ts", "// import express from 'express'\nconst all = 'src/**/*';\n");
  project.write("web/node_modules/vue/index.vue", "");
  add_skill("django");

  EXPECT_EQ(verdicts(), (Names{". NO_VARIANT: ", "api READY: django pytest python", "cli READY: echo go",
                               "core READY: googletest qt cmake cpp", "gateway READY: axum tokio rust",
                               "shop READY: junit spring-boot java maven", "stock READY: quarkus gradle",
                               "web READY: nextjs vitest node typescript react"}));
  EXPECT_EQ(verdicts({"api/app", "web/app/page.ts", "README.md"}),
            (Names{"api/app READY: django pytest python",
                   "web/app/page.ts READY: nextjs vitest node typescript react", "README.md NO_VARIANT: "}));
  const support::Reply reply = detect();
  EXPECT_EQ(reply.at("available_skills"), boost::json::array{"django"});
  for (const char* line : {"django: api/pyproject.toml:3 depends on Django",
                           "pytest: api/app/test_a.py:4 imports pytest", "react: a companion of nextjs"}) {
    EXPECT_THAT(reply.text(), testing::HasSubstr(line));
  }
  const support::Reply page = call("detect_technology_skills", {{"max_results", 7}});
  EXPECT_EQ(served().follow(page).each("results", "path"), Names{"web"});
  expect_error(detect({"none"}), "NOT_FOUND", "none");
  expect_error(detect({"web/none"}), "NOT_FOUND", "closest existing path is \"web");
  EXPECT_EQ(served().call("detect_technology_skills", {{"scopes", ".."}}).code(), "PATH_OUTSIDE_WORKSPACE");
}

TEST_F(Detection, AManifestReadsTheSameHoweverItWasSaved) {
  for (const auto& [name, text] :
       {std::pair("requirements-dev.txt", "# Café\nFlask==3 \\\n  --hash=x\n"),
        {"pyproject.toml", "# Café\n[tool.poetry.group.a.dependencies]\nflask = '3'\n"},
        {"setup.py", "# Café\nsetup(install_requires=[\n'a[b]', \"flask>=3\"])\n"},
        {"setup.cfg", "# Café\n[options]\ninstall_requires =\n  a\n  flask>=3\n"}}) {
    for (const std::string& form : formats::saved_forms(text)) {
      project.write(name, form);
      EXPECT_EQ(verdicts(), Names{". READY: flask python"}) << name;
    }
    project.sh(fmt::format("rm {}", name));
  }
}

TEST_F(Detection, AProjectIsWhereItsDependenciesAreListed) {
  project.write("api/requirements/base.txt", "Django==5.0\n");
  project.write("docs/requirements/goals.txt", "Flask\n=====\n");
  project.write("tool/dev-requirements.txt", "pytest\n");
  project.write("web/package.json", R"({"dependencies": {"vue": "3"}})");
  project.write("web/esm/package.json", R"({"type": "module", "sideEffects": false})");
  project.write("web/esm/a.js", "");
  EXPECT_EQ(verdicts(), (Names{". NO_VARIANT: ", "api READY: django python", "tool READY: pytest python",
                               "web READY: vue javascript node"}));
}

TEST_F(Detection, AScopeWhoseFilesAreAllIgnoredSaysSo) {
  project.write("src/a.c", "");
  project.write(".gitignore", "/*\n");
  EXPECT_THAT(detect().text(), testing::HasSubstr("Git ignores every file in \".\""));
  EXPECT_EQ(verdicts({"src"}), Names{"src READY: c"});
}

TEST_F(Detection, ABrokenManifestLeavesAWarningAndTheRest) {
  project.write("a/package.json", "{");
  project.write("b/Cargo.toml", "[a" + formats::repeated(".a", 200'000) + "]\n");
  EXPECT_EQ(verdicts({"a", "b"}), (Names{"a READY: node", "b READY: rust"}));
  EXPECT_THAT(detect().text(), testing::HasSubstr("a/package.json are not known: it is not a JSON object"));
}

TEST_F(Detection, EachKindOfConditionHoldsOnlyWhereItShould) {
  project.write("package.json", R"({"dependencies": {"outer": "1"}})");
  project.write("app/package.json", R"({"dependencies": {"@ui/kit": "1"}})");
  project.write("app/config/site.yml", "\nmode: ssr\n");
  project.write("app/.env", "mode: secret\n");
  project.write("app/src/Main.TS", "import {\n a\n} from \"lodash/fp\";\n");
  for (const char* activation :
       {"fileExtension: ts", "fileGlob: 'src/*'", "fileGlob: 'app/**'",
        "fileMatch: {glob: 'M*', extensions: [.ts]}", "manifestFile: package.json",
        "owningDependency: '@ui/*'", "contentPattern: {glob: '*', contains: lodash}",
        "owningContentPattern: {glob: 'config/*.yml', contains: 'mode: ssr'}",
        "sourceImport: {module: lodash, extensions: .ts}",
        "allOf: [{fileExtension: .ts}, {anyOf: [{fileExtension: .go}, {fileGlob: 'M*'}]}]"}) {
    EXPECT_TRUE(holds(activation, "app/src")) << activation;
  }
  for (const char* activation :
       {"fileExtension: .yml", "fileMatch: {glob: 'M*', extensions: .js}", "manifestFile: site.yml",
        "owningDependency: outer", "contentPattern: {glob: '*', contains: ssr}",
        "owningContentPattern: {glob: '*', contains: secret}", "sourceImport: {module: lod, extensions: .ts}",
        "allOf: [{fileExtension: .ts}, {fileExtension: .go}]"}) {
    EXPECT_FALSE(holds(activation, "app/src")) << activation;
  }
  EXPECT_FALSE(holds("owningDependency: outer, fileExtension: .ts"));
}

TEST_F(Detection, AMissingRequiredSkillOrAnExclusiveTieBlocks) {
  use_registry(R"(skills:
- {skill: a, activation: {fileGlob: a}, selection: exclusive, exclusiveGroup: g, priority: 1}
- {skill: b, activation: {fileGlob: b}, selection: exclusive, exclusiveGroup: g, priority: 2}
- {skill: c, activation: {fileGlob: c}, selection: exclusive, exclusiveGroup: g, priority: 2}
---
skills:
- {skill: r, activation: {fileGlob: r}, requiredWhenDetected: true, companions: [s]}
- {skill: s, activation: {fileGlob: s}, companions: [t, r]}
)");
  project.sh("mkdir wins ties needs && touch wins/{a,b,c} ties/{b,c} needs/r");
  for (const char* name : {"r", "s"}) add_skill(name);
  EXPECT_EQ(verdicts({"wins", "ties", "needs"}),
            (Names{"wins READY: a", "ties BLOCKED: ", "needs BLOCKED: r s t"}));
  const support::Reply reply = detect({"wins", "ties", "needs"});
  EXPECT_EQ(reply.str("status"), "BLOCKED");
  EXPECT_EQ(reply.str("results/1/blockers/0"), "b and c tie at priority 2 in the exclusive group g.");
  EXPECT_EQ(reply.str("results/2/blockers/0"),
            "The required skill t is not in the catalog, or is manual-only.");
  add_skill("t");
  call("skill_refresh");
  EXPECT_EQ(detect({"needs"}).str("status"), "READY");
}

TEST_F(Detection, AMistakeInTheRegistryIsNamedByItsLine) {
  for (const auto& [rules, cause] :
       {std::pair("", "line 1: The file needs `skills`"),
        {"skills:\n- skill: a\n", "line 2: An entry needs"},
        {"skills:\n- skill: a\n  activation: {fileExt: .c}\n", "line 3: There is no condition `fileExt`"},
        {"skills:\n- skill: a\n  activation: {anyOf: []}\n", "line 3: `anyOf` needs a list"},
        {"skills:\n- skill: a\n  activation: {sourceImport: {module: m}}\n", "needs `extensions`"},
        {"skills:\n- {skill: a, activation: {fileGlob: x},\n  priority: high}\n", "line 3: `priority`"},
        {"skills:\n- &a {skill: a, activation: {fileGlob: x}}\n- *a\n", "has an entry already"}}) {
    use_registry(rules);
    expect_error(detect(), "INVALID_ARGUMENT", cause);
  }
  use_registry("skills:\n- {skill: a, activation: {fileGlob: x}, priorty: 1}\n");
  EXPECT_THAT(detect().str("warnings/0"), testing::HasSubstr("`priorty` has no effect"));
}

}  // namespace
}  // namespace cordon::ops
