// What the history records of commands, and what the agent is told.
#include <csignal>

#include "fixture.h"

namespace cordon::history_tests {
namespace {

TEST_F(Recorded, OneUndoBringsBackContentsModesFoldersAndSymlinksInEveryTier) {
  for (const char* tier : {"full", "landlock", "off"}) {
    SCOPED_TRACE(tier);
    flags = {"--permission-mode", "dangerous", "--sandbox", tier};
    restart();
    project.sh(
        R"(mkdir -p d/e empty turned; echo a >a; echo b >d/e/b; echo r >run; echo t >turned/t; echo f >file; seq 400000 >large
                  ln -sfn a link; chmod 750 run; chmod 700 d; printf 'x\r\n' >$'odd\n\xff name')");
    const std::string before = tree();
    exec(
        R"(echo x >a; rm -r d empty turned file odd*; echo now >turned; mkdir -p file/inner new; chmod 600 run; ln -sfn run link; echo >large)");
    const std::string after = tree();
    cordon({"undo"});
    EXPECT_EQ(tree(), before);
    cordon({"undo", std::string(entries().at(0).at("patch_id").as_string())});
    EXPECT_EQ(tree(), after);
    cordon({"undo"});
  }
}

TEST_F(Recorded, ChangesAnywhereInALargeFolderAreRecordedExactly) {
  project.sh("mkdir d; cd d; for n in $(seq 1000 1999); do echo $n > $n; done");
  std::vector<std::string> trees;
  for (const auto& [line, count] :
       std::vector<std::pair<const char*, int>>{{"echo x > 1500", 1},
                                                {"touch 0 zz", 2},
                                                {"rm 1[234]*", 300},
                                                {"seq -f 1300.%g 600 | xargs touch", 600},
                                                {"echo y | tee 1000 1300.9 1999", 3},
                                                {"touch CACHEDIR.TAG", 1}}) {
    trees.push_back(tree());
    EXPECT_EQ(exec(line, {{"workdir", "d"}}).number("changed_files_count"), count) << line;
  }
  restart();
  EXPECT_FALSE(exec("true").has("changed_files"));
  for (; !trees.empty(); trees.pop_back()) {
    cordon({"undo"});
    EXPECT_EQ(tree(), trees.back());
  }
}

TEST_F(Recorded, TheResultListsWhatChanged) {
  project.sh("echo a >a; echo b >b");
  const Reply reply = exec("echo x >a; rm b; mkdir -p d/e empty; touch d/e/f");
  EXPECT_THAT(reply.each("changed_files", "path"),
              testing::UnorderedElementsAre("a", "b", "d/e/f", "empty/"));
  EXPECT_THAT(reply.each("changed_files", "change"),
              testing::UnorderedElementsAre("modified", "deleted", "added", "added"));
  EXPECT_EQ(reply.number("changed_files_count"), 4);
  EXPECT_EQ(reply.str("history_id"), "1");
  EXPECT_THAT(reply.text(),
              testing::AllOf(HasSubstr("Changed while it ran (history 1): "), HasSubstr("D b")));

  const Reply many = exec("seq 500 | xargs touch");
  EXPECT_EQ(many.each("changed_files", "path").size(), 20U);
  EXPECT_EQ(many.number("changed_files_count"), 500);
}

TEST_F(Recorded, ACommandThatChangesNothingAddsNothing) {
  project.write("a", "a\n");
  project.commit_all();
  for (const char* cmd : {"cat a", "touch a; git status", "echo a >a", "echo b >b; rm b",
                          "mkdir -p node_modules/x; touch node_modules/x/y"}) {
    const Reply reply = exec(cmd);
    EXPECT_FALSE(reply.has("changed_files") || reply.has("history_id")) << cmd << reply;
    project.write("users", cmd);
  }
  EXPECT_TRUE(entries().empty());
}

TEST_F(Recorded, IgnoredFilesAreKeptUnlessTheyCanBeRebuilt) {
  project.sh(
      R"(printf '.env\nlocal.db\ndata\nbuild\ndist\nnode_modules\n' >.gitignore; mkdir data build dist node_modules; git init -q
                for f in .env local.db data/a build/a dist/a dist/tracked node_modules/a; do echo "$f" >$f; done; git add -f dist/tracked)");
  exec("rm -rf .env local.db data build dist node_modules",
       {{"permissions", boost::json::array{"secret_files"}}});
  cordon({"undo"});
  EXPECT_EQ(project.sh("cat .env local.db data/a dist/a; ls"),
            ".env\nlocal.db\ndata/a\ndist/a\ndata\ndist\nlocal.db\n");
  EXPECT_EQ(project.sh("stat -c %a " + store()), "700\n");
  EXPECT_NE(exec("ls " + store()).number("exit_code"), 0);
}

TEST_F(Recorded, MarkingAFolderAsACacheLosesNothing) {
  project.write("data/a", "precious\n");
  exec("echo 'Signature: 8a477f597d28d172789f06886806bc55' >data/CACHEDIR.TAG");
  exec("rm -rf data");
  cordon({"undo"});
  EXPECT_EQ(project.read("data/a"), "precious\n");
}

TEST_F(Recorded, AFolderIsCoveredFromWhenGitTracksSomethingInIt) {
  project.sh("git init -q; mkdir -p node_modules/own; echo mine >node_modules/own/a");
  exec("true");
  project.sh("git add node_modules; echo edited >node_modules/own/a");
  exec("rm -rf node_modules");
  cordon({"undo"});
  EXPECT_EQ(project.read("node_modules/own/a"), "edited\n");
}

TEST_F(Recorded, OnlyARebuildableFolderIsDeletedUnasked) {
  flags.clear();
  project.sh("git init -q; printf 'data\\nbuild\\n' >.gitignore; mkdir data build node_modules");
  EXPECT_EQ(daemon().exec("rm -rf data").code(), "PERMISSION_REQUIRED");
  EXPECT_EQ(exec("rm -rf build node_modules").number("exit_code"), 0);
}

TEST_F(Recorded, WritesThatLeaveLittleTraceAreSeen) {
  project.sh("mkdir d; echo aaaa >mapped; echo aaaa >d/linked; ln d/linked twin; echo aaaa >quick");
  const std::string before = tree();
  project.write("../outside/map.py",
                "import mmap\nwith open('mapped', 'r+b') as f: mmap.mmap(f.fileno(), 0)[0] = 98\n");
  EXPECT_EQ(exec("python3 -", {{"stdin", support::read_file(project.outside() + "/map.py")}})
                .number("changed_files_count"),
            1);
  EXPECT_EQ(exec("echo bbbb >twin").number("changed_files_count"), 2);
  for (int i = 0; i < 20; ++i)
    EXPECT_TRUE(exec(fmt::format("echo {:04} >quick; touch -r twin quick", i)).has("history_id")) << i;
  cordon({"undo", "--since", "1"});
  EXPECT_EQ(tree(), before);
}

TEST_F(Recorded, MoreEventsThanTheKernelQueuesLoseNothing) {
  project.write("d/a", "a\n");
  exec("true");
  const Reply reply = exec(
      "for i in $(seq $(cat /proc/sys/fs/inotify/max_queued_events) | head -n 70000); do : >x; : >y; done; "
      "rm x y; echo b >d/a");
  EXPECT_THAT(reply.each("changed_files", "path"), ElementsAre("d/a"));
}

TEST_F(Recorded, ARunningCommandGetsEntriesAsItGoes) {
  const std::string id =
      exec("echo 1 >first; echo ready; read -r; echo 2 >second", {{"wait_for", "ready"}}).str("command_id");
  EXPECT_TRUE(support::eventually([&] {
    return daemon().call("write_stdin", {{"command_id", id}, {"yield_time_ms", 50}}).has("history_id");
  }));
  const Reply ended =
      daemon().call("write_stdin", {{"command_id", id}, {"chars", "\n"}, {"yield_time_ms", 45000}});
  EXPECT_THAT(ended.each("changed_files", "path"), ElementsAre("second"));
  EXPECT_EQ(entries().size(), 2U);
  cordon({"undo"});
  EXPECT_EQ(tree(), "");
}

TEST_F(Recorded, APatchBesideARunningCommandIsAnEntryOfItsOwn) {
  project.write("a", "1\n2\n3\n4\n5\n");
  const std::string id =
      exec("sed -i s/1/one/ a; echo ready; read -r", {{"wait_for", "ready"}}).str("command_id");
  EXPECT_EQ(
      daemon().call("apply_patch", {{"path", "a"}, {"old_text", "5"}, {"new_text", "five"}}).str("patch_id"),
      "2");
  daemon().call("write_stdin", {{"command_id", id}, {"chars", "\n"}, {"yield_time_ms", 45000}});
  EXPECT_EQ(entries().size(), 2U);
  cordon({"undo", "1"});
  EXPECT_EQ(project.read("a"), "1\n2\n3\n4\nfive\n");
}

TEST_F(Recorded, WhatACommandDidBeforeItsDaemonWasKilledIsRecorded) {
  project.write("a", "a\n");
  exec("rm a; echo ready; sleep 600", {{"wait_for", "ready"}});
  ::kill(daemon().process().pid(), SIGKILL);
  daemon().process().wait();
  project.sh("sleep 1; echo mine >notes");
  EXPECT_THAT(cordon({"history"}),
              testing::AllOf(HasSubstr("$ rm a"), HasSubstr("Changed after a daemon was killed")));
  cordon({"undo"});
  EXPECT_EQ(project.sh("cat a notes"), "a\nmine\n");
}

TEST_F(Recorded, BesideAServerAPlainUndoTakesBackTheCommandThatEnded) {
  project.write("a", "a\n");
  exec("echo up >dev.log; echo ready; sleep 600", {{"wait_for", "ready"}});
  exec("echo oops >a; echo more >>dev.log");
  project.sh("echo mine >notes; echo more >>dev.log");
  EXPECT_THAT(cordon({"undo"}), HasSubstr("echo oops"));
  EXPECT_EQ(project.sh("cat a notes dev.log"), "a\nmine\nup\nmore\nmore\n");
}

TEST_F(Recorded, TheHistoryFollowsAWorkspaceThatIsRenamed) {
  project.write("a", "a\n");
  exec("rm a");
  restart();
  project.sh("mv ../work ../renamed");
  project.workspace = project.outside() + "/../renamed";
  cordon({"gc"});
  cordon({"undo"});
  EXPECT_EQ(project.read("a"), "a\n");
}

TEST_F(Recorded, DaemonsAndCordonRunShareOneHistory) {
  project.write("a", "0\n");
  support::Daemon other(project, flags);
  exec("echo 1 >a");
  other.exec("echo 2 >a");
  cordon({"run", "--", "cp", "/dev/null", "a"});
  exec("echo 4 >a");
  ASSERT_EQ(entries().size(), 4U);
  EXPECT_EQ(entries().at(1).at("caller"), "user");
  for (const char* left : {"", "2\n", "1\n", "0\n"}) {
    cordon({"undo"});
    EXPECT_EQ(project.read("a"), left);
  }
}

TEST_F(Recorded, TheNextResultSaysThatTheUserUndidSomething) {
  exec("echo x >a");
  cordon({"undo"});
  EXPECT_THAT(daemon().call("read_file", {{"path", "a"}}).text(),
              testing::AllOf(HasSubstr("The user undid"), HasSubstr("D a")));
  EXPECT_THAT(exec("true").text(), Not(HasSubstr("undid")));
  restart();
  EXPECT_THAT(exec("true").text(), Not(HasSubstr("undid")));
}

TEST_F(Recorded, ItGoesOnAfterItsStoreIsDeleted) {
  project.write("a", "a\n");
  exec("true");
  project.sh("rm -r " + store());
  exec("rm a");
  cordon({"undo"});
  EXPECT_EQ(project.read("a"), "a\n");
}

TEST_F(Recorded, AFolderThatWasMadeReadOnlyIsUndoneToo) {
  project.sh("mkdir -p d/e; echo a >d/e/a; echo b >d/b");
  const std::string before = tree();
  exec("echo x >d/e/a; touch d/new; chmod 0 d/b; chmod -R a-w d");
  cordon({"undo"});
  EXPECT_EQ(tree(), before);
}

TEST_F(Recorded, WithTheHistoryOffOnlyPatchesAreRecorded) {
  flags = {"--history", "off"};
  EXPECT_FALSE(exec("touch a").has("history_id"));
  EXPECT_EQ(daemon().call("apply_patch", {{"path", "b"}, {"new_text", ""}}).str("patch_id"), "1");
}

}  // namespace
}  // namespace cordon::history_tests
