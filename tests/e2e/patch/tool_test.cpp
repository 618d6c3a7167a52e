#include <sys/stat.h>

#include <thread>

#include <boost/json/serialize.hpp>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/crypto.h"
#include "base/text.h"
#include "support/daemon.h"

namespace cordon {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

class ApplyPatch : public testing::Test {
 protected:
  static support::Reply send(support::Daemon& to, std::string_view blocks, boost::json::object more = {}) {
    more["patch"] = fmt::format("*** Begin Patch\n{}*** End Patch\n", blocks);
    return to.call("apply_patch", std::move(more));
  }
  support::Reply apply(std::string_view blocks, boost::json::object more = {}) {
    return send(daemon, blocks, std::move(more));
  }
  std::string listing() const { return project.sh("find . -mindepth 1 | LC_ALL=C sort | tr '\\n' ' '"); }

  support::Project project;
  support::Daemon daemon{project};
};

TEST_F(ApplyPatch, AddsUpdatesMovesAndDeletesInOneCall) {
  project.write("app.py", "def main():\n    return 1\n", 0750);
  project.write("old.txt", "gone\n");
  project.write("notes.txt", "one\ntwo\nthree\n");
  const auto reply = apply(
      "*** Add File: docs/new.md\n+first line\n"
      "*** Update File: app.py\n*** Move to: src/main.py\n@@ def main():\n-    return 1\n+    return 2\n"
      "*** Update File: notes.txt\n@@\n one\n-two\n+2\n+2.5\n"
      "*** Delete File: old.txt\n");
  ASSERT_TRUE(reply.ok()) << reply;
  EXPECT_EQ(listing(), "./docs ./docs/new.md ./notes.txt ./src ./src/main.py ");
  EXPECT_EQ(project.read("src/main.py"), "def main():\n    return 2\n");
  EXPECT_EQ(project.sh("stat -c %a src/main.py"), "750\n");
  EXPECT_THAT(reply.each("affected_files", "operation"), ElementsAre("add", "move", "update", "delete"));
  EXPECT_EQ(reply.str("affected_files/1/old_path"), "app.py");
  EXPECT_EQ(reply.str("affected_files/2/sha256"), sha256_hex("one\n2\n2.5\nthree\n"));
  EXPECT_EQ(boost::json::serialize(reply.at("affected_files/2/changed_ranges")),
            R"([{"start_line":2,"end_line":3,"removed_lines":1}])");
  EXPECT_EQ(reply.str("summary"), "A docs/new.md\nR app.py -> src/main.py\nM notes.txt\nD old.txt");
  EXPECT_EQ(reply.str("patch_id"), "1");
  EXPECT_EQ(reply.number("additions"), 4);
  EXPECT_TRUE(reply.flag("clean"));
  EXPECT_THAT(reply.text(), EndsWith("(+4 -3)"));
}

TEST_F(ApplyPatch, DryRunWritesNothing) {
  const auto reply = apply("*** Add File: a/b.txt\n+x\n", {{"dry_run", true}});
  EXPECT_TRUE(reply.flag("dry_run"));
  EXPECT_FALSE(reply.has("patch_id"));
  EXPECT_EQ(reply.str("affected_files/0/sha256"), sha256_hex("x\n"));
  EXPECT_EQ(listing(), "");
}

TEST_F(ApplyPatch, FailureListsEveryHunkWithWhatRepairsIt) {
  project.write("a.c", "int a() {\n\treturn 1;\n}\nint b() {\n\treturn 1;\n}\nint limit = 100;\n");
  const auto reply = apply(
      "*** Add File: new.c\n+x\n*** Update File: a.c\n"
      "@@\n-\treturn 1;\n+\treturn 2;\n@@\n-int limit = 10;\n+int limit = 20;\n");
  EXPECT_EQ(reply.code(), "PATCH_CONTEXT_AMBIGUOUS");
  EXPECT_EQ(listing(), "./a.c ");
  EXPECT_EQ(reply.str("error/details/path"), "a.c");
  EXPECT_EQ(reply.number("error/details/hunk_index"), 0);
  EXPECT_EQ(reply.number("error/details/match_count"), 2);
  EXPECT_EQ(reply.number("error/details/candidate_lines/1"), 5);
  EXPECT_THAT(reply.str("error/details/retry_hint"), HasSubstr("@@"));
  EXPECT_EQ(reply.str("error/details/failures/1/code"), "PATCH_CONTEXT_NOT_FOUND");
  EXPECT_THAT(reply.str("error/details/failures/1/nearest/text"), HasSubstr("int limit = 100;"));
  EXPECT_THAT(reply.text(), HasSubstr("fits 2 places: lines 2, 5"));
  EXPECT_THAT(reply.text(), HasSubstr("     5|\treturn 1;"));
  EXPECT_THAT(reply.text(), HasSubstr("line 7 is \"int limit = 100;\""));

  const std::string repaired =
      "*** Update File: a.c\n@@ int b() {\n-\treturn 1;\n+\treturn 2;\n@@\n-int limit = 100;\n+int limit = "
      "20;\n";
  EXPECT_TRUE(apply(repaired).ok());
  const auto again = apply(repaired);
  EXPECT_TRUE(again.flag("error/details/already_applied"));
  EXPECT_THAT(again.text(), HasSubstr("there already"));
}

TEST_F(ApplyPatch, ReplacesAFileOnlyWithItsHash) {
  project.write("a.txt", "old\r\n");
  const std::string overwrite = "*** Add File: a.txt\n+new\n";
  const auto with_hash = [&](std::string_view hash) {
    return apply(overwrite, {{"expected_sha256", boost::json::object{{"./a.txt", hash}}}}).code();
  };
  EXPECT_EQ(apply(overwrite).code(), "PATCH_FAILED");
  EXPECT_EQ(with_hash(sha256_hex("other")), "PATCH_CONFLICT");
  EXPECT_EQ(with_hash("abc"), "INVALID_ARGUMENT");
  EXPECT_EQ(project.read("a.txt"), "old\r\n");
  EXPECT_EQ(with_hash(sha256_hex("old\r\n")), "ok");
  EXPECT_EQ(project.read("a.txt"), "new\r\n");
}

TEST_F(ApplyPatch, AKeyAppliesOnceAcrossDaemons) {
  project.write("log", "start\n");
  const std::string append = "*** Update File: log\n@@\n+entry\n";
  const auto first = apply(append, {{"idempotency_key", "k"}});
  support::Daemon other(project);
  const auto second = send(other, append, {{"idempotency_key", "k"}});
  EXPECT_EQ(project.read("log"), "start\nentry\n");
  EXPECT_EQ(second.str("patch_id"), first.str("patch_id"));
  EXPECT_EQ(second.at("affected_files"), first.at("affected_files"));
  EXPECT_THAT(second.str("warnings/0"), HasSubstr("applied before"));
  EXPECT_EQ(apply("*** Delete File: log\n", {{"idempotency_key", "k"}}).code(), "INVALID_ARGUMENT");
  project.write("log", "start\n");
  EXPECT_TRUE(apply(append, {{"idempotency_key", "k2"}}).ok());
  EXPECT_EQ(project.read("log"), "start\nentry\n");
}

TEST_F(ApplyPatch, ARemovalThatIsSentTwiceDoesNotTakeItsTwin) {
  project.write("list", "a\nx\nx\nb\n");
  const std::string removal = "*** Update File: list\n@@\n a\n-x\n";
  ASSERT_TRUE(apply(removal).ok());
  EXPECT_THAT(apply(removal).text(), HasSubstr("there already"));
  EXPECT_EQ(project.read("list"), "a\nx\nb\n");
  EXPECT_TRUE(apply(removal, {{"idempotency_key", "again"}}).ok());
  EXPECT_EQ(project.read("list"), "a\nb\n");
}

TEST_F(ApplyPatch, RefusesPathsThatItMayNotWrite) {
  support::write_file(project.outside() + "/canary", "x\n");
  project.write("real/file", "x\n");
  project.write("real/other", "x\n");
  project.write(".git/config", "x\n");
  project.sh(fmt::format(
      "ln -s {0} out; ln -s {0}/canary link; ln -s real alias; ln -s .git g; ln -s loop loop; mkfifo pipe",
      project.outside()));
  const std::string before = listing();
  const std::vector<std::pair<std::string, std::string>> refused{
      {project.outside() + "/canary", "ABSOLUTE_PATH_DENIED"},
      {"../outside/canary", "PATH_OUTSIDE_WORKSPACE"},
      {"out/canary", "SYMLINK_ESCAPE"},
      {"out/new/file", "SYMLINK_ESCAPE"},
      {"link", "SYMLINK_ESCAPE"},
      {"alias/file", "SYMLINK_ESCAPE"},
      {"g/config", "SYMLINK_ESCAPE"},
      {"loop", "SYMLINK_ESCAPE"},
      {".git/config", "PERMISSION_DENIED"},
      {"sub/.GIT/hooks/x", "PERMISSION_DENIED"},
      {"pipe", "NOT_A_FILE"},
      {"real", "IS_DIRECTORY"},
      {"new/" + std::string(256, 'n'), "INVALID_ARGUMENT"}};
  for (const auto& [path, code] : refused) {
    EXPECT_EQ(apply("*** Add File: " + path + "\n+y\n").code(), code) << path;
    EXPECT_EQ(apply("*** Update File: " + path + "\n-x\n+y\n").code(), code) << path;
    if (path != "link" && path != "loop") {
      EXPECT_EQ(apply("*** Delete File: " + path + "\n").code(), code) << path;
    }
    EXPECT_NE(apply("*** Update File: real/file\n*** Move to: " + path + "\n").code(), "ok") << path;
  }
  EXPECT_EQ(apply("*** Add File: real/file/below\n+y\n").code(), "NOT_A_DIRECTORY");
  EXPECT_THAT(apply("*** Add File: alias/new\n+y\n").text(), HasSubstr("Use \"real/new\""));
  EXPECT_EQ(listing(), before);
  EXPECT_EQ(project.sh("cat ../outside/* .git/config real/file"), "x\nx\nx\n");
}

TEST_F(ApplyPatch, RollsBackWhenAFolderIsReadOnly) {
  if (::geteuid() == 0) GTEST_SKIP() << "root may write any folder; the ordinary user's run covers this";
  project.write("a", "1\n");
  project.write("locked/b", "1\n");
  project.sh("chmod 555 locked");
  EXPECT_EQ(apply("*** Update File: a\n-1\n+2\n*** Delete File: locked/b\n").code(), "PERMISSION_DENIED");
  EXPECT_EQ(listing(), "./a ./locked ./locked/b ");
  EXPECT_EQ(project.read("a"), "1\n");
}

TEST_F(ApplyPatch, TwoDaemonsNeverLoseAnUpdate) {
  constexpr int rounds = 25;
  for (const char* name : {"first", "second"}) project.write(name, "a 0\nshared 0\nb 0\n");
  std::atomic<int> shared_updates = 0;
  const auto work = [&](support::Daemon& through, char own) {
    const auto bump = [&](std::string_view counter, int from) {
      const std::string hunk = fmt::format("-{0} {1}\n+{0} {2}\n", counter, from, from + 1);
      return send(through, "*** Update File: first\n" + hunk + "*** Update File: second\n" + hunk).code();
    };
    for (int i = 0; i < rounds; ++i) {
      EXPECT_EQ(bump(std::string(1, own), i), "ok");
      if (bump("shared", shared_updates) == "ok") ++shared_updates;
    }
  };
  support::Daemon other(project);
  std::jthread racer([&] { work(other, 'b'); });
  work(daemon, 'a');
  racer.join();
  EXPECT_GT(shared_updates, 0);
  const std::string expected = fmt::format("a {0}\nshared {1}\nb {0}\n", rounds, shared_updates.load());
  EXPECT_EQ(project.read("first"), expected);
  EXPECT_EQ(project.read("second"), expected);
  EXPECT_EQ(listing(), "./first ./second ");
}

TEST_F(ApplyPatch, ItsCatalogEntryFitsItsShare) {
  const auto response = daemon.receive(daemon.send("tools/list"));
  size_t size = 0;
  for (const auto& tool : response.at("result").at("tools").as_array()) {
    if (tool.at("name") == "apply_patch") size = boost::json::serialize(tool).size();
  }
  EXPECT_GT(size, 0U);
  EXPECT_LE(size, 2100U);
}

}  // namespace
}  // namespace cordon
