// Calls as models really write them get the right answer at the first try, or one that says what to do.
#include <boost/json/parse.hpp>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/text.h"
#include "support/daemon.h"

namespace cordon {
namespace {

class FirstTry : public testing::Test {
 protected:
  /// "$W" in the JSON stands for the workspace.
  support::Reply call(std::string_view tool, std::string_view arguments) {
    if (!daemon_) daemon_.emplace(project);
    return daemon_->call(tool, boost::json::parse(replaced(arguments, "$W", project.workspace)).as_object());
  }
  std::string listed(std::string_view arguments) {
    return join(call("list_files", arguments).each("files", "path"), " ");
  }
  std::string found(std::string_view arguments) {
    return join(call("search_text", arguments).each("matches", "path"), " ");
  }
  void expect_says(std::string_view tool, std::string_view arguments, std::string_view words) {
    EXPECT_THAT(call(tool, arguments).text(), testing::HasSubstr(words)) << tool << " " << arguments;
  }

  support::Project project;

 private:
  std::optional<support::Daemon> daemon_;
};

TEST_F(FirstTry, AnAbsolutePathInsideTheWorkspaceWorksEverywhere) {
  project.write("src/a.c", "first\n");
  project.commit_all("Add a");
  expect_says("read_file", R"({"path": "$W/src/a.c"})", "first");
  expect_says("list_dir", R"({"path": "$W"})", "src");
  EXPECT_EQ(listed(R"({"glob": "$W/src/*.c"})"), "src/a.c");
  EXPECT_EQ(found(R"({"query": "first", "path": "$W/src/"})"), "src/a.c");
  expect_says("exec_command", R"({"cmd": "ls", "workdir": "$W/src"})", "a.c");
  expect_says("apply_patch", R"({"patch": "--- $W/src/a.c\n+++ $W/src/a.c\n@@ -1 +1 @@\n-first\n+second\n"})",
              "M src/a.c");
  expect_says("apply_patch",
              R"({"edits": [{"path": "$W/src/a.c", "old_text": "second", "new_text": "third"}]})",
              "M src/a.c");
  expect_says("git_status", R"({"path": "$W/src"})", "src/a.c");
  expect_says("git_diff", R"({"paths": ["$W/src/a.c"]})", "+third");
  expect_says("git_log", R"({"path": "$W/src/a.c"})", "Add a");
  expect_says("git_blame", R"({"path": "$W/src/a.c"})", "third");
  expect_says("git_show", R"({"rev": "HEAD:$W/src/a.c"})", "first");
}

TEST_F(FirstTry, AnAbsolutePathOutsideIsRefused) {
  support::write_file(project.outside() + "/a", "canary\n");
  project.sh("mkdir \"$PWD-2\"; cp ../outside/a \"$PWD-2\"; ln -s ../outside link");
  for (const std::string& path : {project.outside() + "/a", std::string("$W/../outside/a"),
                                  std::string("$W-2/a"), std::string("$W/link/a")}) {
    const support::Reply reply = call("read_file", fmt::format(R"({{"path": "{}"}})", path));
    EXPECT_THAT(reply.code(),
                testing::AnyOf("ABSOLUTE_PATH_DENIED", "PATH_OUTSIDE_WORKSPACE", "SYMLINK_ESCAPE"))
        << reply;
  }
}

TEST_F(FirstTry, OtherToolsNamesForArgumentsAreTaken) {
  project.write("a.txt", "one\ntwo\nthree\nfour\n");
  EXPECT_EQ(call("read_file", R"({"file_path": "a.txt", "offset": 2, "limit": 2})").str("content"),
            "two\nthree\n");
  EXPECT_EQ(call("exec_command", R"({"command": "echo hi", "description": "Greet"})").str("stdout"), "hi\n");
  EXPECT_EQ(call("exec_command", R"({"command": ["echo", "a  b", "$HOME"]})").str("stdout"), "a  b $HOME\n");
  EXPECT_EQ(listed(R"({"pattern": "**/*.txt"})"), "a.txt");
  EXPECT_EQ(found(R"({"pattern": "t(w|e)o", "output_mode": "content", "-n": true, "-A": 2})"), "a.txt");
  EXPECT_EQ(call("apply_patch", R"({"file_path": "new", "old_string": "", "new_string": "hi"})").code(),
            "ok");
  EXPECT_EQ(call("apply_patch", R"({"file_path": "a.txt", "old_string": "one", "new_string": "1"})").code(),
            "ok");
  EXPECT_EQ(
      call("apply_patch", R"({"file_path": "a.txt", "edits": [{"old_string": "two", "new_string": "2"}]})")
          .code(),
      "ok");
  EXPECT_EQ(project.read("a.txt"), "1\n2\nthree\nfour\n");
}

TEST_F(FirstTry, ANameThatCouldMeanTwoThingsIsRefused) {
  expect_says("exec_command", R"({"cmd": "echo a", "command": "echo b"})", "Give only `cmd`");
  expect_says("exec_command", R"({"cmd": "echo a", "timeout": 5})", "timeout_ms");
}

TEST_F(FirstTry, AGlobFindsFoldersWithBracketsInTheirNames) {
  for (const char* folder : {"[id]", "[...slug]", "[[...all]]", "(shop)", "other"})
    project.write(fmt::format("app/{}/page.tsx", folder), "x\n");
  for (const char* folder : {"[id]", "[...slug]", "[[...all]]", "(shop)"}) {
    EXPECT_EQ(listed(fmt::format(R"({{"glob": "app/{}/*.tsx"}})", folder)),
              fmt::format("app/{}/page.tsx", folder));
    EXPECT_EQ(found(fmt::format(R"({{"query": "x", "glob": "**/{}/**"}})", folder)),
              fmt::format("app/{}/page.tsx", folder));
  }
  EXPECT_EQ(listed(R"({"glob": "app/[n-p]ther/*"})"), "app/other/page.tsx");
}

TEST_F(FirstTry, SourceWithOneNulIsSearchedAndRead) {
  project.write("a.ts", std::string("const end = '\0';\nexport const needle = 1;\n", 42));
  EXPECT_EQ(call("search_text", R"({"query": "needle"})").number("matches/0/line"), 2);
  expect_says("read_file", R"({"path": "a.ts"})", "needle");
  project.write("b.ts", std::string("const ends = '\0\1'; // caf\xE9\nexport const needle = 2;\n", 52));
  EXPECT_EQ(found(R"({"query": "needle"})"), "a.ts b.ts");
}

TEST_F(FirstTry, BothFormsOfAnAccentAreFound) {
  project.write("composed", "caf\u00E9\n");
  project.write("decomposed", "cafe\u0301\n");
  project.write("re\u0301sume\u0301.md", "");
  for (const char* query : {"caf\u00E9", "CAFE\u0301"})
    EXPECT_EQ(found(fmt::format(R"({{"query": "{}"}})", query)), "composed decomposed");
  EXPECT_EQ(found(R"({"query": "^caf[\u00E8\u00E9]$", "regex": true})"), "composed decomposed");
  EXPECT_EQ(listed(R"({"glob": "r\u00E9sum*"})"), "re\u0301sume\u0301.md");
}

TEST_F(FirstTry, IgnoreRulesComeFromWhereverGitTakesThem) {
  project.sh(
      "git init -q -b main; touch a.1 a.2 a.3 a.4; cd ../outside; for n in 1 2 3 4; do echo \"*.$n\" >$n; "
      "printf '[core]\\nexcludesFile = %s\\n' $PWD/$n >$n.conf; done");
  project.environment["GIT_CONFIG_SYSTEM"] = project.outside() + "/1.conf";
  const auto expect_agreement = [&](std::string_view left) {
    EXPECT_EQ(project.sh("git ls-files -o --exclude-standard | xargs"), fmt::format("{}\n", left));
    // The daemon reads the user's own configuration when it starts.
    EXPECT_EQ(join(support::Daemon(project).call("list_files").each("files", "path"), " "), left);
  };
  expect_agreement("a.2 a.3 a.4");
  project.sh("git config --global include.path ../outside/2.conf");
  expect_agreement("a.1 a.3 a.4");
  project.sh(
      "git config --global \"includeIf.gitdir:$PWD/.path\" ../outside/3.conf; git config --global "
      "includeIf.gitdir:/other/.path ../outside/1.conf");
  expect_agreement("a.1 a.2 a.4");
  project.sh("git config includeIf.onbranch:main.path ../../outside/4.conf");
  expect_agreement("a.1 a.2 a.3");
}

TEST_F(FirstTry, AnEmptyResultSaysWhatWasPassedOver) {
  project.write(".gitignore", "dist/\n");
  project.write("dist/out.js", "needle\n");
  project.write("src/deep/b.js", "hay\n");
  project.write("blob.bin", std::string(100, '\0') + "needle");
  project.sh("git init -q; ln -s dist linked");
  for (const char* words : {"dist/", "include_ignored", "blob.bin", "grep -a", "linked", "symlinks"})
    expect_says("search_text", R"({"query": "needle"})", words);
  expect_says("search_text", R"({"query": "hay", "exclude_globs": ["src"]})", "excludes them: src/");
  expect_says("search_text", R"({"query": "h\\w+"})", "Set regex");
  expect_says("list_files", R"({"glob": "out.js"})", "include_ignored");
  expect_says("list_files", R"({"glob": "src/*.js"})", "src/deep/b.js");
  expect_says("list_files", R"({"glob": "scr/**/*.js"})", "\"src\"");
  expect_says("list_files", R"({"glob": "dist/*.js", "path": "src"})", "outside `path`");
  EXPECT_THAT(call("search_text", R"({"query": "hay"})").text(),
              testing::Not(testing::HasSubstr("include_ignored")));
}

TEST_F(FirstTry, NotFoundNamesTheClosestPath) {
  project.write("src/utils/parser.py", "x\n");
  project.commit_all();
  for (const char* path : {"src/util/parser.py", "src/utils/Parser.py", "parser.py", "src/utils/parser.js"}) {
    expect_says("read_file", fmt::format(R"({{"path": "{}"}})", path), "src/utils/parser.py");
    expect_says("apply_patch", fmt::format(R"({{"path": "{}", "old_text": "x", "new_text": "y"}})", path),
                "src/utils/parser.py");
  }
  expect_says("list_dir", R"({"path": "src/util"})", "src/utils");
  expect_says("exec_command", R"({"cmd": "true", "workdir": "src/util"})", "src/utils");
}

}  // namespace
}  // namespace cordon
