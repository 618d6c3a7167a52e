// apply_patch with `edits`, and what it does about encodings, symlinks and a git that runs beside it.
#include <boost/json/serialize.hpp>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/crypto.h"
#include "base/text.h"
#include "support/daemon.h"

namespace cordon {
namespace {

class Edits : public testing::Test {
 protected:
  using Edit = boost::json::object;

  support::Reply edit(std::initializer_list<Edit> edits, boost::json::object more = {}) {
    more["edits"] = boost::json::array(edits.begin(), edits.end());
    return daemon.call("apply_patch", std::move(more));
  }
  static Edit text(std::string_view path, std::string_view old_text, std::string_view new_text) {
    return {{"path", path}, {"old_text", old_text}, {"new_text", new_text}};
  }
  static Edit lines(std::string_view path, int start, int end, std::string_view new_text) {
    return {{"path", path}, {"start_line", start}, {"end_line", end}, {"new_text", new_text}};
  }
  static Edit whole(std::string_view path, std::string_view new_text) {
    return {{"path", path}, {"new_text", new_text}};
  }
  static boost::json::object with_hash(std::string_view path, std::string_view hash) {
    return {{"expected_sha256", boost::json::object{{path, hash}}}};
  }
  boost::json::object as_it_is(std::string_view path) const {
    return with_hash(path, sha256_hex(project.read(path)));
  }

  support::Project project;
  support::Daemon daemon{project};
};

TEST_F(Edits, OldTextMustBeUniqueUnlessAllAreReplaced) {
  project.write("a.py", "x = 1\ny = 1\n");
  const auto refused = edit({text("a.py", "= 1", "= 2")});
  EXPECT_EQ(refused.code(), "PATCH_CONTEXT_AMBIGUOUS");
  EXPECT_THAT(refused.text(),
              testing::AllOf(testing::HasSubstr("lines 1, 2"), testing::HasSubstr("replace_all")));
  Edit all = text("a.py", "= 1", "= 2");
  all["replace_all"] = true;
  ASSERT_EQ(edit({all}).code(), "ok");
  EXPECT_EQ(project.read("a.py"), "x = 2\ny = 2\n");
}

TEST_F(Edits, TextWithLfEditsAFileHoweverItWasSaved) {
  for (const std::string mark : {"", "\xEF\xBB\xBF"}) {
    for (const std::string_view ending : {"\n", "\r\n", "\r"}) {
      project.write("a.txt", mark + replaced("one\ntwo\nthree", "\n", ending));
      ASSERT_EQ(edit({text("a.txt", "one\ntwo\n", "1\n2\n2.5\n")}).code(), "ok");
      EXPECT_EQ(project.read("a.txt"), mark + replaced("1\n2\n2.5\nthree", "\n", ending));
    }
  }
}

TEST_F(Edits, LineEndingsChangeWhenThatIsAllThatIsAsked) {
  for (Edit asked : {text("a.sh", "\r\n", "\n"), text("a.sh", "\r", ""), whole("a.sh", "a\nb\n")}) {
    project.write("a.sh", "a\r\nb\r\n");
    if (asked.contains("old_text")) asked["replace_all"] = true;
    ASSERT_EQ(edit({asked}, as_it_is("a.sh")).code(), "ok");
    EXPECT_EQ(project.read("a.sh"), "a\nb\n");
  }
}

TEST_F(Edits, TextThatLacksIndentationAddsNoLineWithTooLittle) {
  project.write("a.py", "if x:\n    if y:\n        z = 2\n");
  EXPECT_THAT(edit({text("a.py", "    z = 2\n", "    z = 2\n    w = 3\n")}).text(),
              testing::HasSubstr("indented too little"));
  EXPECT_THAT(edit({text("a.py", "z = 2", "z = 2\nw = 3")}).text(),
              testing::HasSubstr("indented too little"));
  ASSERT_EQ(edit({text("a.py", "z = 2", "z = 2\n        w = (3\n\nend()")}).code(), "ok");
  ASSERT_EQ(edit({text("a.py", "(3", "(3)"), text("a.py", "end(", "end()")}).code(), "ok");
  EXPECT_EQ(project.read("a.py"), "if x:\n    if y:\n        z = 2\n        w = (3)\n\nend())\n");
}

TEST_F(Edits, APathThatIsNoRelativeOneMakesNoFolders) {
  for (const char* path : {"~/x.md", "file:///x.md"})
    EXPECT_EQ(edit({whole(path, "x\n")}).code(), "INVALID_ARGUMENT");
  const std::string diff =
      fmt::format("--- /dev/null\n+++ b{}\n@@ -0,0 +1 @@\n+new\n", project.path("NEW.md"));
  EXPECT_EQ(daemon.call("apply_patch", {{"patch", diff}}).code(), "ok");
  EXPECT_EQ(project.sh("ls"), "NEW.md\n");
}

TEST_F(Edits, AllLineNumbersReferToTheVersionThatWasRead) {
  project.write("a.txt", "1\n2\n3\n4\n");
  EXPECT_THAT(edit({lines("a.txt", 1, 1, "x\n")}).text(), testing::HasSubstr("Add expected_sha256"));
  const auto reply = edit({lines("a.txt", 1, 0, "top\nof it\n"), lines("a.txt", 2, 3, ""),
                           lines("a.txt", 4, 4, "four"), lines("a.txt", 5, 4, "end\n")},
                          as_it_is("a.txt"));
  ASSERT_TRUE(reply.ok()) << reply;
  EXPECT_EQ(project.read("a.txt"), "top\nof it\n1\nfour\nend\n");
  EXPECT_EQ(edit({lines("a.txt", 1, 1, "x\n")}, with_hash("a.txt", sha256_hex("1\n2\n3\n4\n"))).code(),
            "PATCH_CONFLICT");
  EXPECT_EQ(edit({lines("a.txt", 1, 2, "x\n"), lines("a.txt", 2, 3, "y\n")}, as_it_is("a.txt")).code(),
            "PATCH_HUNKS_OVERLAP");
  EXPECT_THAT(edit({lines("a.txt", 6, 6, "x\n")}, as_it_is("a.txt")).text(),
              testing::HasSubstr("the file has 5"));
}

TEST_F(Edits, OneFollowsAnotherWithoutARead) {
  const auto created = edit({whole("src/new.txt", "a\nb\nc\n")});
  const auto changed = edit({lines("src/new.txt", 2, 2, "B\nB2\n")},
                            with_hash("src/new.txt", created.str("affected_files/0/sha256")));
  ASSERT_TRUE(changed.ok()) << changed;
  EXPECT_EQ(changed.number("affected_files/0/changed_ranges/0/end_line"), 3);
  EXPECT_THAT(changed.text(),
              testing::AllOf(testing::HasSubstr(sha256_hex("a\nB\nB2\nc\n")), testing::HasSubstr("2-3")));
}

TEST_F(Edits, OverwritingNeedsTheHash) {
  project.write("run.sh", "old\n", 0750);
  EXPECT_THAT(edit({whole("run.sh", "new\n")}).text(), testing::HasSubstr("give its sha256"));
  ASSERT_EQ(edit({whole("run.sh", "new\n")}, as_it_is("run.sh")).code(), "ok");
  EXPECT_EQ(project.sh("stat -c %a run.sh; cat run.sh"), "750\nnew\n");
}

TEST_F(Edits, AListAppliesWholeOrNotAtAllAndIsUndoneAsOne) {
  project.write("a.txt", "a\n");
  EXPECT_EQ(edit({whole("b.txt", "b\n"), text("a.txt", "a", "A"), text("a.txt", "missing", "x")}).code(),
            "PATCH_CONTEXT_NOT_FOUND");
  EXPECT_EQ(project.sh("tail -v *"), "==> a.txt <==\na\n");
  ASSERT_EQ(edit({whole("b.txt", "b\n"), text("a.txt", "a", "A"), text("a.txt", "A", "AA")}).code(), "ok");
  EXPECT_EQ(project.sh("cat *"), "AA\nb\n");
  EXPECT_EQ(project.cordon({"undo"}).status, 0);
  EXPECT_EQ(project.sh("tail -v *"), "==> a.txt <==\na\n");
}

TEST_F(Edits, OneThatIsSentTwiceAppliesOnce) {
  project.write("a.py", "import a\n");
  ASSERT_EQ(edit({text("a.py", "import a\n", "import a\nimport b\n")}).code(), "ok");
  EXPECT_THAT(edit({text("a.py", "import a\n", "import a\nimport b\n")}).text(),
              testing::HasSubstr("there already"));
  EXPECT_EQ(project.read("a.py"), "import a\nimport b\n");
}

TEST_F(Edits, TheyMeetTheSameGuardsAsAPatch) {
  project.write(".env", "TOKEN=made-up\n");
  project.sh("git init -q");
  const auto secret = edit({text(".env", "TOKEN=x", "TOKEN=y")});
  EXPECT_EQ(secret.code(), "PERMISSION_REQUIRED");
  EXPECT_THAT(boost::json::serialize(secret.result()), testing::Not(testing::HasSubstr("made-up")));
  EXPECT_EQ(edit({whole(".git/hooks/pre-commit", "x\n")}).code(), "PERMISSION_DENIED");
  EXPECT_EQ(edit({whole(project.outside() + "/a", "x\n")}).code(), "ABSOLUTE_PATH_DENIED");
  EXPECT_EQ(project.sh("ls ../outside"), "");
}

TEST_F(Edits, OneThatMixesTheFormsIsRefused) {
  project.write("a.txt", "a\n");
  Edit mixed = lines("a.txt", 1, 1, "b\n");
  mixed["old_text"] = "a";
  EXPECT_THAT(edit({mixed}, as_it_is("a.txt")).text(), testing::HasSubstr("both old_text and line numbers"));
  EXPECT_THAT(edit({text("a.txt", "", "b")}).text(), testing::HasSubstr("empty old_text"));
  EXPECT_THAT(edit({text("a.txt", "a", "b")}, {{"patch", "x"}}).text(),
              testing::HasSubstr("either `patch` or `edits`"));
  EXPECT_THAT(edit({{{"path", "a.txt"}, {"old_text", "a"}}}).text(), testing::HasSubstr("new_text"));
  EXPECT_EQ(project.read("a.txt"), "a\n");
}

TEST_F(Edits, AFileInAnotherEncodingIsReadSearchedAndChangedOnceThatIsNamed) {
  const std::string gbk = "int a;\n// \xCE\xC2\xB6\xC8\n";
  project.write("a.c", gbk);
  const auto unnamed = daemon.call("read_file", {{"path", "a.c"}});
  EXPECT_THAT(unnamed.str("content"), testing::HasSubstr("\uFFFD"));
  EXPECT_THAT(unnamed.str("warnings/0"),
              testing::AllOf(testing::HasSubstr("ine 2"), testing::HasSubstr("`encoding`")));
  EXPECT_EQ(daemon.call("read_file", {{"path", "a.c"}, {"encoding", "GBK"}}).str("content"),
            "int a;\n// 温度\n");
  EXPECT_THAT(daemon.call("search_text", {{"query", "温度"}}).text(), testing::HasSubstr("Set `encoding`"));
  EXPECT_EQ(daemon.call("search_text", {{"query", "温度"}, {"encoding", "gbk"}}).number("matches/0/line"), 2);

  EXPECT_EQ(edit({text("a.c", "int a;", "int a; // 25°C")}).code(), "UNSUPPORTED_ENCODING");
  EXPECT_EQ(project.read("a.c"), gbk);
  ASSERT_EQ(edit({text("a.c", "int a;", "int a; // 25°C")}, {{"encoding", "gbk"}}).code(), "ok");
  EXPECT_EQ(project.read("a.c"),
            "int a; // 25\xA1\xE3"
            "C\n// \xCE\xC2\xB6\xC8\n");
  EXPECT_THAT(edit({whole("new.md", "温")}, {{"encoding", "gbk"}}).text(),
              testing::HasSubstr("new.md is now in gbk"));
  EXPECT_THAT(edit({text("a.c", "int", "long")}, {{"encoding", "klingon"}}).text(),
              testing::HasSubstr("klingon"));
}

TEST_F(Edits, DeletingASymlinkLeavesItsTargetAndCanBeUndone) {
  project.write("NOTES.md", "notes\n");
  project.sh("ln -s NOTES.md LINK.md; ln -s ../outside away");
  const auto reply = daemon.call(
      "apply_patch",
      {{"patch", "*** Begin Patch\n*** Delete File: LINK.md\n*** Delete File: away\n*** End Patch\n"}});
  ASSERT_TRUE(reply.ok()) << reply;
  EXPECT_EQ(project.sh("ls; cat NOTES.md; ls -d ../outside"), "NOTES.md\nnotes\n../outside\n");
  EXPECT_EQ(project.cordon({"undo"}).status, 0);
  EXPECT_EQ(project.sh("readlink LINK.md away"), "NOTES.md\n../outside\n");
}

TEST_F(Edits, AGitThatRunsMeanwhileSeesNoTemporaryFile) {
  constexpr int files = 20;
  for (int i = 0; i < files; ++i) project.write(fmt::format("d{}/f{}", i % 3, i), "0\n");
  // No ignore rule could hide them from this repository.
  project.write(".gitignore", "!*\n");
  project.commit_all();
  support::Child git({"bash", "-c",
                      "for i in $(seq 3000); do [ -e ../outside/stop ] && break; git add -A -v; git status "
                      "-suall; done >../outside/seen 2>&1"},
                     project.environment, project.workspace);
  for (int round = 0; round < 30; ++round) {
    boost::json::array edits;
    for (int i = 0; i < files; ++i)
      edits.push_back(
          text(fmt::format("d{}/f{}", i % 3, i), std::to_string(round), std::to_string(round + 1)));
    ASSERT_EQ(daemon.call("apply_patch", {{"edits", edits}}).code(), "ok");
  }
  support::write_file(project.outside() + "/stop", "");
  git.wait();
  EXPECT_EQ(project.sh("grep -c -m1 d0/f0 ../outside/seen"), "1\n");
  EXPECT_EQ(project.sh("grep -v '^warning: could not open dir' ../outside/seen | grep cordon- || true"), "");
}

}  // namespace
}  // namespace cordon
