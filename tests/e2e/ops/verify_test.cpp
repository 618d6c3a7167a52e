#include <gmock/gmock.h>

#include "base/text.h"
#include "support/daemon.h"

namespace cordon::ops {
namespace {

class Verification : public testing::Test {
 protected:
  using Findings = std::vector<std::string>;
  using List = boost::json::array;

  support::Reply call(std::string_view tool, boost::json::object arguments = {}) {
    if (!daemon) daemon.emplace(project, std::vector<std::string>{"--toolset", "ops"});
    return daemon->call(tool, std::move(arguments));
  }
  support::Reply links(boost::json::object arguments = {}) {
    return call("verify_markdown_links", std::move(arguments));
  }
  support::Reply yaml(const Findings& paths) {
    return call("verify_yaml", {{"paths", List(paths.begin(), paths.end())}});
  }
  std::string checkpoint(boost::json::object arguments = {}) {
    return call("capture_repository_state", std::move(arguments)).str("checkpoint_id");
  }

  /// "PATH:LINE CODE" for each. The text must start a line with the same.
  static Findings found(const support::Reply& reply) {
    Findings all;
    for (const boost::json::value& finding : reply.at("findings").as_array()) {
      std::string place(finding.at("path").as_string());
      if (const auto* line = finding.at("line").if_int64()) place += fmt::format(":{}", *line);
      const std::string code(finding.at("code").as_string());
      EXPECT_THAT(reply.text(), testing::HasSubstr("\n" + visible(place) + ": " + code + ": "));
      all.push_back(place + " " + code);
    }
    EXPECT_EQ(reply.flag("valid"), all.empty());
    return all;
  }

  /// One link is broken from the start.
  void write_linked_pages() {
    project.write("index.md",
                  "[a](a.md)\n[b](b.md#kept)\n[b](b.md#old)\n![c](img/c.png)\n[d](img)\n[e](never.md)\n");
    project.write("a.md", "# A\n");
    project.write("b.md", "# Kept\n# Old\n");
    project.write("img/c.png", "png");
    project.write("apart.md", "[x](never.md) [b](b.md)\n");
  }
  void break_linked_pages(const std::string& folder = ".") {
    project.sh("cd " + folder +
               " && mv a.md z.md && rm -r img && sed -i s/Old/New/ b.md && echo '[n](no)' > new.md");
  }
  static Findings broken_by_the_change(const std::string& in = "") {
    return {in + "index.md:1 LINK_TARGET_MISSING", in + "index.md:3 LINK_ANCHOR_MISSING",
            in + "index.md:4 LINK_TARGET_MISSING", in + "index.md:5 LINK_TARGET_MISSING",
            in + "new.md:1 LINK_TARGET_MISSING"};
  }

  support::Project project;
  std::optional<support::Daemon> daemon;
};

TEST_F(Verification, YamlIsChosenByFileFolderOrGlob) {
  project.write("ci/good.yml", "a: 1\r\n---\r\na: 2\r\n");
  project.write("ci/deep/twice.YAML", "a: 1\na: 2\n");
  project.write("ci/notes.txt", "[");
  project.write("[id].conf", "a: [\n");
  project.write("build/made.yml", "{");
  project.write(".gitignore", "build\n");
  project.commit_all();
  const Findings twice{"ci/deep/twice.YAML:2 YAML_DUPLICATE_KEY"};
  for (const Findings& paths :
       std::vector<Findings>{{"."}, {"ci/"}, {"ci/**"}, {"*.{yml,YAML}", "./ci/good.yml"}}) {
    const support::Reply reply = yaml(paths);
    EXPECT_EQ(found(reply), twice) << paths[0];
    EXPECT_EQ(reply.number("checked_files"), 2) << paths[0];
  }
  EXPECT_EQ(yaml({"ci/*"}).text(), "Valid: checked 1 file, with no findings.");
  EXPECT_EQ(found(yaml({"ci", "!deep"})), Findings());
  EXPECT_EQ(
      found(yaml({"[id].conf", "build/*.yml", "*.txt"})),
      Findings({"[id].conf:1 YAML_SYNTAX", "build/made.yml:1 YAML_SYNTAX", "ci/notes.txt:1 YAML_SYNTAX"}));
}

TEST_F(Verification, AMissingPathAndAnEmptyGlobAreFindings) {
  project.write("a.yml", "a: 1\n");
  project.write("src/a.txt", "");
  EXPECT_EQ(found(yaml({"a.yml", "b.yml", "*.yaml", "none/*.yml", "a.yml/*", "src"})),
            Findings({"*.yaml NO_FILES_MATCHED", "a.yml/* NO_FILES_MATCHED", "b.yml PATH_NOT_FOUND",
                      "none/*.yml NO_FILES_MATCHED", "src NO_FILES_MATCHED"}));
  EXPECT_THAT(yaml({"src/a.yml"}).text(), testing::HasSubstr("closest existing path is"));
  EXPECT_EQ(found(links()), Findings{"**/*.md NO_FILES_MATCHED"});
  EXPECT_EQ(yaml({}).code(), "INVALID_ARGUMENT");
  EXPECT_EQ(yaml({"[a"}).code(), "INVALID_ARGUMENT");
}

TEST_F(Verification, NothingOutsideTheWorkspaceAndNoSecretIsRead) {
  const std::string twice = "canary: 1\ncanary: 2\n";
  support::write_file(project.outside() + "/x.yml", twice);
  support::write_file(project.outside() + "/x.md", "# X\n");
  project.write("plain.yml", twice);
  project.write(".env.yml", twice);
  project.write(".env.md", "# Canary\n");
  project.write(
      "a.md",
      "[a](out/x.md#x)\n[b](out/none.md)\n[c](../outside/x.md)\n[d](.env.md#canary)\n[e](.git/HEAD)\n");
  project.sh("git init -q && ln -s " + project.outside() + " out");
  EXPECT_EQ(yaml({"out/x.yml"}).code(), "SYMLINK_ESCAPE");
  EXPECT_EQ(yaml({"out/*.yml"}).code(), "SYMLINK_ESCAPE");
  EXPECT_EQ(yaml({"../outside/*.yml"}).code(), "PATH_OUTSIDE_WORKSPACE");
  EXPECT_EQ(yaml({".git/config"}).code(), "PERMISSION_DENIED");
  EXPECT_EQ(found(yaml({".env.yml"})), Findings{".env.yml SECRET_FILE"});
  const support::Reply all = yaml({"."});
  EXPECT_EQ(found(all), Findings{"plain.yml:2 YAML_DUPLICATE_KEY"});
  EXPECT_EQ(all.str("warnings/0"), "Skipped .env.yml: it is a secret file.");
  EXPECT_EQ(found(links()), Findings({"a.md:1 LINK_OUTSIDE_REPOSITORY", "a.md:2 LINK_OUTSIDE_REPOSITORY",
                                      "a.md:3 LINK_OUTSIDE_REPOSITORY", "a.md:4 LINK_NOT_CHECKED",
                                      "a.md:5 LINK_TARGET_MISSING"}));
}

TEST_F(Verification, AFileThatCannotBeCheckedDoesNotHideTheOthers) {
  project.write("deep.yml", std::string(100'000, '['));
  project.write("huge.yml", std::string(5'000'000, '#'));
  project.write("odd\nname.yml", std::string("\0", 1));
  project.write("z.yml", "a: 1\na: 2\n");
  project.sh("mkfifo pipe.yml");
  EXPECT_EQ(found(yaml({"."})), Findings({"deep.yml:1 YAML_TOO_DEEP", "huge.yml FILE_TOO_LARGE",
                                          "odd\nname.yml NOT_TEXT", "z.yml:2 YAML_DUPLICATE_KEY"}));
  EXPECT_EQ(yaml({"pipe.yml"}).code(), "NOT_A_FILE");
}

TEST_F(Verification, LinksLeadWhereTheyDoOnGitHub) {
  project.write("docs/README.md", "# Über uns\n# Twice\n# Twice\n<a name=\"Old\"></a>\n");
  project.write("docs/two words.md",
                "[up](../src/a.c#L3) [top](/docs/) [own](#top) [issues](../../../issues)\n");
  project.write("src/a.c", "");
  project.sh("ln -s docs/README.md alias.md");
  project.write(
      "a.md",
      "[a](docs/two%20words.md) [b](docs#%C3%BCber-uns) [c](alias.md#twice-1) [d](docs/README.md#old)\n"
      "[e](https://example.invalid/none) [f](./) [g](#) `[h](none)` [i](src/a.c#any)\n"
      "[wrong case](docs/readme.md)\n"
      "[third](docs/README.md#twice-2)\n"
      "[own](#twice)\n"
      "[folder][r]\n"
      "[nul](src%00)\n"
      "\n[r]: docs/#none\n");
  const Findings broken{"a.md:3 LINK_TARGET_MISSING", "a.md:4 LINK_ANCHOR_MISSING",
                        "a.md:5 LINK_ANCHOR_MISSING", "a.md:6 LINK_ANCHOR_MISSING",
                        "a.md:7 LINK_TARGET_MISSING"};
  const support::Reply all = links();
  EXPECT_EQ(found(all), broken);
  EXPECT_EQ(all.number("checked_files"), 3);
  EXPECT_EQ(all.str("findings/1/message"), "docs/README.md has no heading or anchor \"#twice-2\".");
  const support::Reply one = links({{"patterns", List{"a.md"}}});
  EXPECT_EQ(found(one), broken);
  EXPECT_EQ(one.number("checked_files"), 1);
}

TEST_F(Verification, ANearMissNamesTheAnchorToUse) {
  project.write("a.md", "# ⚙\uFE0F Set up\n# Node.js & C++\n[a](#set-up)\n[b](#node.js-c++)\n[c](#other)\n");
  const support::Reply reply = links();
  EXPECT_THAT(reply.str("findings/0/message"), testing::EndsWith("Did you mean \"#%EF%B8%8F-set-up\"?"));
  EXPECT_THAT(reply.str("findings/1/message"), testing::EndsWith("Did you mean \"#nodejs--c\"?"));
  EXPECT_THAT(reply.str("findings/2/message"), testing::EndsWith("\"#other\"."));
  project.write("b.md", "[a](a.md#%EF%B8%8F-set-up) [b](a.md#nodejs--c)\n");
  EXPECT_EQ(found(links({{"patterns", List{"b.md"}}})), Findings());
}

TEST_F(Verification, InASubfolderOfARepositoryLinksStartFromItsTop) {
  project.write("pkg/a.md",
                "[a](/pkg/a.md) [b](../pkg/a.md) [c](../other.md)\n[d](/pkg/none.md)\n[e](../../x)\n");
  project.commit_all();
  project.workspace += "/pkg";
  const support::Reply reply = links();
  EXPECT_EQ(found(reply), Findings({"a.md:2 LINK_TARGET_MISSING", "a.md:3 LINK_OUTSIDE_REPOSITORY"}));
  EXPECT_THAT(reply.str("warnings/0"), testing::HasSubstr("outside the workspace"));
  project.write("b.md", "[a](none)\n");
  EXPECT_EQ(found(links({{"scope", "git_changed"}})), Findings{"b.md:1 LINK_TARGET_MISSING"});
}

TEST_F(Verification, PagesGiveEveryFindingOnceAndInOrder) {
  Findings expected;
  for (int file = 10; file < 50; ++file) {
    project.write(fmt::format("{}.md", file), "[a](none)\n[b](#none)\n");
    expected.push_back(fmt::format("{}.md:1 LINK_TARGET_MISSING", file));
    expected.push_back(fmt::format("{}.md:2 LINK_ANCHOR_MISSING", file));
  }
  support::Reply page = links({{"max_findings", 7}});
  Findings all = found(page);
  EXPECT_EQ(all.size(), 7U);
  while (page.flag("truncated")) {
    page = daemon->follow(page);
    EXPECT_EQ(page.number("total_findings"), 80);
    std::ranges::copy(found(page), std::back_inserter(all));
  }
  EXPECT_EQ(all, expected);
}

TEST_F(Verification, EveryFindingInAYamlFileIsCountedAndOnSomePage) {
  std::string keys;
  std::string documents;
  for (int i = 0; i <= 20'000; ++i) keys += "a:\n";
  for (int i = 0; i < 1'500; ++i) documents += "--- [\n";
  project.write("documents.yaml", documents);
  project.write("keys.yaml", keys);
  const support::Reply page = call("verify_yaml", {{"paths", List{"*.yaml"}}, {"skip", 21'498}});
  EXPECT_EQ(page.number("total_findings"), 21'500);
  EXPECT_EQ(found(page),
            (Findings{"keys.yaml:20000 YAML_DUPLICATE_KEY", "keys.yaml:20001 YAML_DUPLICATE_KEY"}));
  EXPECT_FALSE(page.flag("truncated"));
}

TEST_F(Verification, GitChangedChecksWhatChangedAndWhatLinksToIt) {
  write_linked_pages();
  EXPECT_EQ(links({{"scope", "git_changed"}}).code(), "GIT_ERROR");
  project.commit_all();
  EXPECT_EQ(links({{"scope", "git_changed"}}).number("checked_files"), 0);
  break_linked_pages();
  for (const char* step : {"true", "git add -A"}) {
    project.sh(step);
    const support::Reply reply = links({{"scope", "git_changed"}});
    EXPECT_EQ(found(reply), broken_by_the_change()) << step;
    EXPECT_EQ(reply.number("checked_files"), 4) << step;
  }
  daemon.emplace(project, std::vector<std::string>{"--toolset", "ops", "--git", "hidden"});
  EXPECT_EQ(links({{"scope", "git_changed"}}).code(), "PERMISSION_DENIED");
}

TEST_F(Verification, ACheckpointOutlivesTheDaemonAndACommit) {
  write_linked_pages();
  const support::Reply captured = call("capture_repository_state");
  EXPECT_EQ(captured.number("captured_files"), 5);
  const boost::json::object since{{"scope", "changed_since_checkpoint"},
                                  {"checkpoint_id", captured.str("checkpoint_id")}};
  project.sh("touch index.md");
  EXPECT_EQ(links(since).number("checked_files"), 0);
  EXPECT_EQ(checkpoint(), captured.str("checkpoint_id"));
  break_linked_pages();
  project.commit_all();
  daemon.reset();
  EXPECT_EQ(found(links(since)), broken_by_the_change());
  EXPECT_EQ(links({{"scope", "changed_since_checkpoint"}}).code(), "INVALID_ARGUMENT");
  EXPECT_EQ(links({{"scope", "all"}, {"checkpoint_id", "x"}}).code(), "INVALID_ARGUMENT");
}

TEST_F(Verification, OnlyTheLatestCheckpointsAreKept) {
  project.write("a.md", "");
  EXPECT_EQ(links({{"checkpoint_id", "none"}}).code(), "NOT_FOUND");
  Findings ids;
  for (int count = 0; count <= 64; ++count) {
    project.write("a.md", std::to_string(count));
    ids.push_back(checkpoint());
  }
  EXPECT_EQ(links({{"checkpoint_id", ids[0]}}).code(), "NOT_FOUND");
  EXPECT_EQ(links({{"checkpoint_id", ids[1]}}).number("checked_files"), 1);
}

TEST_F(Verification, AWorktreeIsCheckedOnItsOwn) {
  write_linked_pages();
  project.write("root.md", "[a](/img/c.png)\n");
  project.commit_all();
  project.sh(
      "echo .worktrees >> .git/info/exclude && git worktree add -q .worktrees/w && echo '[m](no)' > main.md");
  const std::string id = checkpoint({{"repository", ".worktrees/w"}});
  break_linked_pages(".worktrees/w");
  Findings broken = broken_by_the_change(".worktrees/w/");
  broken.emplace_back(".worktrees/w/root.md:1 LINK_TARGET_MISSING");
  const support::Reply by_git = links({{"repository", ".worktrees/w"}, {"scope", "git_changed"}});
  EXPECT_EQ(found(by_git), broken);
  EXPECT_FALSE(by_git.has("warnings")) << by_git;
  EXPECT_EQ(found(links({{"repository", ".worktrees/w"}, {"checkpoint_id", id}})), broken);
  for (const char* path : {"new.md", ".worktrees/w/new.md"}) {
    EXPECT_EQ(found(links({{"repository", ".worktrees/w"}, {"patterns", List{path}}})),
              Findings{".worktrees/w/new.md:1 LINK_TARGET_MISSING"});
  }
  // Paths into the worktree choose it.
  EXPECT_EQ(found(links({{"patterns", List{".worktrees/w"}}, {"scope", "git_changed"}})), broken);
  EXPECT_EQ(found(links({{"patterns", List{".worktrees/w/**/*.md"}}, {"checkpoint_id", id}})), broken);
  EXPECT_EQ(found(links({{"patterns", List{".worktrees/w/root.md"}}})), Findings{broken.back()});
  EXPECT_EQ(
      links({{"patterns", List{".worktrees/w/ro*.md", "!.worktrees/w/root.md"}}}).each("findings", "path"),
      Findings{".worktrees/w/ro*.md"});
  EXPECT_EQ(links({{"patterns", List{"main.md", ".worktrees/w"}}}).code(), "INVALID_ARGUMENT");
  EXPECT_EQ(links({{"checkpoint_id", id}}).code(), "INVALID_ARGUMENT");
  EXPECT_EQ(found(links({{"scope", "git_changed"}})), Findings{"main.md:1 LINK_TARGET_MISSING"});
}

}  // namespace
}  // namespace cordon::ops
