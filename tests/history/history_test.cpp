// Undo, retention, attributes and the lock. The changes are made with patches.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>
#include <atomic>
#include <thread>

#include <gmock/gmock.h>

#include "../patch/scratch_workspace.h"
#include "support/machine.h"
#include "workspace/root/patch_lock.h"

namespace cordon::patch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string replace_line(std::string_view from, std::string_view to) {
  return envelope(fmt::format("*** Update File: f\n-{}\n+{}\n", from, to));
}

std::vector<std::string> history_ids(ScratchWorkspace& scratch) {
  const std::vector<history::Entry> entries = scratch.history.latest(100).value();
  std::vector<std::string> ids(entries.size());
  std::ranges::transform(entries, ids.begin(),
                         [](const history::Entry& entry) { return std::to_string(entry.id); });
  return ids;
}

TEST(Undo, KeepsLaterEditsElsewhereAndRefusesThoseThatTouch) {
  ScratchWorkspace scratch(Snapshot{{"f", "a\nb\nc\nd\n"}});
  ASSERT_TRUE(scratch.apply(envelope("*** Update File: f\n-d\n+D\n*** Add File: g\n+new\n")));
  scratch.project.write("f", "a\nb\nC\nD\n");
  scratch.project.write("g", "edited\n");
  const Snapshot edited = scratch.tree();
  EXPECT_THAT(render(scratch.undo(1)),
              testing::StartsWith("PATCH_CONFLICT: Nothing was undone.\nf has been edited in the same lines, "
                                  "or those next to them, since entry 1.\n"
                                  "  The undo would change:\n    @@ line 4 @@\n    -D\n    +d\n  But since "
                                  "then:\n    @@ line 3 @@\n    -c\n    +C\n"
                                  "g has been edited since entry 1.\nTo go on"));
  EXPECT_EQ(scratch.tree(), edited);

  scratch.project.write("f", "top\na\nb\nc\nD\n");
  scratch.project.write("g", "new\n");
  EXPECT_EQ(code_of(scratch.undo(1)), "ok");
  EXPECT_EQ(scratch.tree(), (Snapshot{{"f", "top\na\nb\nc\nd\n"}}));
}

TEST(Undo, CanItselfBeUndone) {
  ScratchWorkspace scratch(Snapshot{{"f", "a\n"}});
  ASSERT_TRUE(scratch.apply(replace_line("a", "b")));
  ASSERT_TRUE(scratch.undo());
  EXPECT_THAT(render(scratch.undo(1)), HasSubstr("already undone, by entry 2"));
  EXPECT_EQ(code_of(scratch.undo(2)), "ok");
  EXPECT_EQ(scratch.project.read("f"), "b\n");
  EXPECT_EQ(scratch.undo()->undoes, "1");
  EXPECT_EQ(code_of(scratch.undo(9)), "NOT_FOUND");
}

TEST(Undo, IsToldToARetryWithTheSameKey) {
  ScratchWorkspace scratch;
  const std::string text = envelope("*** Add File: f\n+x\n");
  const auto send = [&] {
    return render(patch::apply(scratch.history, {.text = text, .idempotency_key = "k"}));
  };
  send();
  EXPECT_THAT(send(), testing::Not(testing::HasSubstr("undone")));
  ASSERT_EQ(code_of(scratch.undo()), "ok");
  EXPECT_THAT(send(), testing::HasSubstr("undone, by entry 2"));
  EXPECT_EQ(scratch.tree(), Snapshot());
}

TEST(Undo, BringsBackAPrivateFolderAsPrivate) {
  ScratchWorkspace scratch(Snapshot{{"emptied/f", "a\n"}, {"replaced/f", "a\n"}});
  scratch.project.sh("chmod 700 emptied replaced");
  ASSERT_EQ(code_of(scratch.apply("--- a/emptied/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n")), "ok");
  ASSERT_EQ(code_of(scratch.apply(envelope("*** Delete File: replaced/f\n*** Add File: replaced\n"))), "ok");
  ASSERT_EQ(scratch.tree(), (Snapshot{{"replaced", ""}}));
  EXPECT_EQ(code_of(scratch.undo()), "ok");
  EXPECT_EQ(code_of(scratch.undo()), "ok");
  EXPECT_EQ(scratch.project.sh("stat -c %a emptied replaced"), "700\n700\n");
}

TEST(Undo, NamesTheWorkspaceWhenItHasNoHistory) {
  ScratchWorkspace scratch;
  EXPECT_THAT(render(scratch.undo()), testing::HasSubstr(scratch.workspace.path()));
}

TEST(Undo, RemovesOnlyTheFoldersThatThePatchMade) {
  ScratchWorkspace scratch(Snapshot{{"empty/", ""}});
  ASSERT_TRUE(scratch.apply(envelope("*** Add File: empty/a\n*** Add File: x/y/b\n*** Add File: z/c\n")));
  scratch.project.write("z/mine", "");
  ASSERT_TRUE(scratch.undo());
  EXPECT_EQ(scratch.tree(), (Snapshot{{"empty/", ""}, {"z/", ""}, {"z/mine", ""}}));
}

void change_database(const ScratchWorkspace& scratch, const std::string& sql) {
  scratch.project.sh(
      fmt::format("python3 -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])' "
                  "{}/history/history.db \"{}\"",
                  scratch.workspace.state_folder(), sql));
}

TEST(History, IsPrunedByAge) {
  ScratchWorkspace scratch(Snapshot{{"f", "0\n"}});
  ASSERT_TRUE(scratch.apply(replace_line("0", "1")));
  ASSERT_TRUE(scratch.apply(replace_line("1", "2")));
  change_database(scratch, "UPDATE entries SET time = time - (33 - 2 * id) * 86400");
  ASSERT_TRUE(scratch.apply(replace_line("2", "3")));
  EXPECT_THAT(history_ids(scratch), ElementsAre("3", "2"));
  ASSERT_TRUE(scratch.undo() && scratch.undo());
  EXPECT_EQ(scratch.project.read("f"), "1\n");
}

TEST(History, ADamagedOrNewerRecordIsNeverUsed) {
  ScratchWorkspace scratch(Snapshot{{"f", "before\n"}});
  ASSERT_TRUE(scratch.apply(replace_line("before", "after")));
  change_database(scratch, "UPDATE contents SET frame = replace(frame, 'before', 'b3fore')");
  EXPECT_THAT(render(scratch.undo()), HasSubstr("damaged"));
  change_database(scratch, "PRAGMA user_version = 3");
  EXPECT_THAT(render(scratch.undo()), HasSubstr("Upgrade Cordon"));
  change_database(scratch, "PRAGMA user_version = 2");

  support::write_file(scratch.journal() + "/staging", "cordon-patch 3\nanything");
  EXPECT_THAT(render(scratch.apply(replace_line("after", "x"))), HasSubstr("newer version"));
  support::write_file(scratch.journal() + "/staging", "cordon-patch 1\n00000");
  EXPECT_TRUE(scratch.history.recover());
  support::write_file(scratch.journal() + "/swapping", "cordon-patch 1\n00000");
  EXPECT_THAT(render(scratch.apply(replace_line("after", "x"))), HasSubstr("swapping: it is damaged"));
  EXPECT_EQ(scratch.project.read("f"), "after\n");
}

TEST(History, RecoveryWithNothingToDoCreatesNothing) {
  ScratchWorkspace scratch;
  EXPECT_TRUE(scratch.history.recover());
  EXPECT_FALSE(support::exists(scratch.workspace.state_folder()));
}

TEST(Attributes, ModeOwnerAndExtendedAttributesSurviveEditMoveAndUndo) {
  ScratchWorkspace scratch(Snapshot{{"f", "a\n"}});
  REQUIRE_OR_SKIP(::setxattr(scratch.project.path("f").c_str(), "user.note", "a\0b", 3, 0) == 0,
                  "the temporary folder's filesystem has no extended attributes");
  scratch.project.sh(::geteuid() == 0 ? "chmod 444 f; chown 1234:5678 f" : "chmod 444 f");
  const auto attributes = [&](const std::string& path) {
    std::array<char, 8> value{};
    const ssize_t size =
        ::getxattr(scratch.project.path(path).c_str(), "user.note", value.data(), value.size());
    return scratch.project.sh("stat -c '%a %u %g' " + path) +
           std::string(value.data(), std::max<ssize_t>(size, 0));
  };
  const std::string original = attributes("f");
  EXPECT_EQ(code_of(scratch.apply(envelope("*** Update File: f\n*** Move to: d/g\n-a\n+b\n"))), "ok");
  EXPECT_EQ(attributes("d/g"), original);
  EXPECT_EQ(code_of(scratch.apply(envelope("*** Delete File: d/g\n"))), "ok");
  ASSERT_TRUE(scratch.undo());
  ASSERT_TRUE(scratch.undo());
  EXPECT_EQ(attributes("f"), original);
}

TEST(Attributes, OtherHardLinksAndSetuidStayWithTheOldContents) {
  ScratchWorkspace scratch(Snapshot{{"f", "a\n"}});
  scratch.project.sh("ln f ../outside/twin; chmod 4755 f");
  EXPECT_THAT(scratch.apply(replace_line("a", "b"))->warnings,
              ElementsAre(HasSubstr("hard links"), HasSubstr("setuid")));
  EXPECT_EQ(scratch.project.sh("cat f ../outside/twin; stat -c %a f"), "b\na\n755\n");
}

TEST(Lock, ReadersNeverSeeHalfAPatchAndCannotStarveOne) {
  ScratchWorkspace scratch(Snapshot{{"f", "0\n"}, {"g", "0\n"}});
  std::atomic<int> reads = 0;
  const auto read = [&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const auto lock = workspace::PatchLock::shared(scratch.workspace);
      const std::string first = scratch.project.read("f");
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      EXPECT_EQ(scratch.project.read("g"), first);
      ++reads;
    }
  };
  const std::array<std::jthread, 3> readers{std::jthread(read), std::jthread(read), std::jthread(read)};
  for (int i = 0; i < 10; ++i) {
    ASSERT_TRUE(support::eventually([&, seen = reads.load()] { return reads > seen; }));
    EXPECT_EQ(code_of(scratch.apply(envelope(fmt::format(
                  "*** Update File: f\n-{0}\n+{1}\n*** Update File: g\n-{0}\n+{1}\n", i, i + 1)))),
              "ok");
  }
}

}  // namespace
}  // namespace cordon::patch
