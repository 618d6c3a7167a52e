// Cancelling, reverting, crashing, and several daemons.

#include <fcntl.h>

#include "fixture.h"

namespace cordon::scripted {
namespace {

class TaskLifetime : public Tasks {
 protected:
  std::string state_folder() const {
    return std::string(trim(project.sh("echo ~/.local/state/cordon/work-*")));
  }

  void change_store(const std::string& sql) const {
    project.sh(fmt::format(
        "python3 -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])' "
        "{}/tasks.db \"{}\"",
        state_folder(), sql));
  }
};

TEST_F(TaskLifetime, CancellingEndsTheRequestAndTheCommandTree) {
  const std::string asking = start({stall()});
  ASSERT_TRUE(eventually([&] { return endpoint.stalled == 1; }));
  EXPECT_EQ(ending(tool("cancel_task", {{"task_id", asking}})), "cancelled cancelled");
  EXPECT_TRUE(eventually([&] { return endpoint.stalled == 0; }));

  project.write("stay.sh", "trap '' TERM HUP; setsid flock held sh -c 'touch ready; sleep 600' & sleep 600");
  const std::string running = start({runs("sh stay.sh")});
  ASSERT_TRUE(appears("ready"));
  EXPECT_EQ(project.sh("flock -n held true || echo held"), "held\n");
  EXPECT_EQ(ending(tool("cancel_task", {{"task_id", running}})), "cancelled cancelled");
  project.sh("flock -n held true");
  EXPECT_EQ(ending(go_on(running, {says("Done")})), "completed");
  EXPECT_EQ(ending(tool("cancel_task", {{"task_id", running}})), "completed");
}

TEST_F(TaskLifetime, RevertRestoresTheBytesAllOrNothing) {
  const std::string odd = "\xEF\xBB\xBFone\r\ntwo\r\nthree\r\nfour\r\n";
  project.write("odd.sh", odd, 0755);
  project.commit_all();
  boost::json::object moving{
      {"patch", envelope("*** Update File: odd.sh\n*** Move to: deep/er/odd.sh\n-one\n+1\n")}};
  moving["expected_sha256"].emplace_object()["odd.sh"] = sha256_hex(odd);
  const std::string id =
      start({calls("workspace_patch", moving), calls("workspace_patch", replacing("src/a.txt", "old", "mid")),
             calls("workspace_patch", replacing("src/a.txt", "mid", "new")), adds("deep/b"), stall()});
  ASSERT_TRUE(eventually([&] { return endpoint.stalled == 1; }));
  project.write("src/a.txt", "the user's\n");
  const Reply refused = tool("cancel_task", {{"task_id", id}, {"revert", true}});
  EXPECT_EQ(refused.code(), "PATCH_CONFLICT");
  EXPECT_EQ(project.read("deep/b"), "new\n");
  EXPECT_EQ(wait(id).number("changed_file_count"), 4);

  project.write("src/a.txt", "new\n");
  EXPECT_EQ(project.cordon({"undo"}).status, 0);
  const Reply reverted = tool("cancel_task", {{"task_id", id}, {"revert", true}});
  EXPECT_EQ(ending(reverted), "cancelled reverted") << reverted;
  EXPECT_EQ(reverted.number("changed_file_count"), 0);
  EXPECT_EQ(project.read("odd.sh"), odd);
  EXPECT_EQ(project.sh("git status --short; ls"), "odd.sh\nsrc\ntest.sh\n");
  EXPECT_THAT(project.cordon({"undo"}).errors, HasSubstr("nothing to undo"));
  go_on(id, {says("Done")});
  EXPECT_THAT(endpoint.requests().back().last(), HasSubstr("were taken back"));
}

TEST_F(TaskLifetime, AfterASigkillItIsInterruptedAndGoesOn) {
  const std::string id = start({calls({call("workspace_patch", replacing("src/a.txt", "old", "fixed")),
                                       call("workspace_command", {{"cmd", "echo once >> ran; sleep 600"}}),
                                       call("workspace_command", {{"cmd", "touch never"}})})},
                               {{"verify_command", "sh test.sh"}});
  ASSERT_TRUE(appears("ran") && eventually([&] { return !project.read("ran").empty(); }));
  kill_daemon();
  EXPECT_EQ(ending(wait(id)), "interrupted daemon_ended");
  EXPECT_EQ(tool("get_task").each("tasks", "status"), Strings{"interrupted"});
  EXPECT_EQ(wait(id).at("other_changes"), boost::json::array{"."});
  EXPECT_EQ(ending(go_on(id, {says("Done")})), "completed");
  EXPECT_EQ(wait(id).at("other_changes"), boost::json::array{"."});
  EXPECT_THAT(endpoint.requests().back().last(3), HasSubstr("may have run in part"));
  EXPECT_THAT(endpoint.requests().back().last(2), HasSubstr("Nothing of it was done"));
  EXPECT_EQ(project.sh("cat ran; ls"), "once\nran\nsrc\ntest.sh\n");
  EXPECT_EQ(tool("cancel_task", {{"task_id", id}, {"revert", true}}).str("verification/status"), "not_run");
}

TEST_F(TaskLifetime, APatchThatACrashLeftInDoubtIsAppliedOnceOrNotAtAll) {
  // The daemon dies just before the patch, which waits for the lock.
  const std::string first = perform({adds("b"), says("Done")}).str("task_id");
  Fd holder;
  const Step patch_while_locked([&](const Request& /*request*/) {
    holder = Fd(::open((state_folder() + "/patch.lock").c_str(), O_RDWR | O_CLOEXEC));
    struct flock all{.l_type = F_WRLCK};
    EXPECT_EQ(::fcntl(holder.get(), F_OFD_SETLKW, &all), 0);
    return adds("c");
  });
  const std::string before = start({patch_while_locked});
  ASSERT_TRUE(eventually([&] {
    return project.sh(
               "python3 -c 'import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute(\"SELECT "
               "count(*) FROM "
               "patches\"))' " +
               state_folder() + "/tasks.db") == "(2,)\n";
  }));
  kill_daemon();
  holder.reset();
  EXPECT_EQ(go_on(before, {says("Done")}).number("changed_file_count"), 0);
  EXPECT_THAT(endpoint.requests().back().last(2), HasSubstr("Nothing of it was done"));

  // The store as a death just after the patch leaves it.
  change_store(
      "UPDATE patches SET patch_id = '', files = '[]'; DELETE FROM messages WHERE rowid IN (3, 4); "
      "UPDATE tasks SET task = json_set(task, '\\$.status', 'running') WHERE rowid = 1");
  EXPECT_EQ(ending(wait(first)), "interrupted daemon_ended");
  EXPECT_EQ(wait(first).each("changed_files", "path"), Strings{"b"});
  EXPECT_EQ(go_on(first, {says("Done")}).each("changed_files", "path"), Strings{"b"});
  EXPECT_THAT(endpoint.requests().back().last(2), HasSubstr("This patch was applied. Do not send it again."));
  EXPECT_THAT(project.cordon({"history"}).output, testing::StartsWith("patch 1 "));
  EXPECT_EQ(project.sh("ls"), "b\nsrc\ntest.sh\n");
}

TEST_F(TaskLifetime, ASecondDaemonSeesALiveOneAsLiveAndCanCancelIt) {
  const std::string id = start({adds("b"), stall()});
  ASSERT_TRUE(eventually([&] { return endpoint.stalled == 1; }));
  // Even while its daemon is frozen.
  ::kill(served().process().pid(), SIGSTOP);
  support::Daemon second(project, flags);
  EXPECT_EQ(second.call("get_task", {{"task_id", id}, {"wait_ms", 100}}).str("status"), "running");
  EXPECT_EQ(second.call("continue_task", {{"task_id", id}, {"instruction", "x"}}).code(), "TASK_RUNNING");
  EXPECT_THAT(project.cordon({"tasks", "list"}).output, HasSubstr(id + "  running"));
  ::kill(served().process().pid(), SIGCONT);
  EXPECT_EQ(ending(second.call("cancel_task", {{"task_id", id}, {"revert", true}})), "cancelled reverted");
  EXPECT_EQ(project.sh("git status --short"), "");
}

TEST_F(TaskLifetime, PastEightTheyQueueAndAllAreInterruptedWhenTheDaemonEnds) {
  Strings ids;
  while (ids.size() < 64) ids.push_back(start({stall()}));
  EXPECT_EQ(tool("delegate_task", {{"instruction", "Fix it"}}).code(), "TASK_LIMIT_REACHED");
  ASSERT_TRUE(eventually([&] { return endpoint.stalled == 8; }));
  const auto status = [&](size_t index) { return tool("get_task", {{"task_id", ids[index]}}).str("status"); };
  EXPECT_EQ(status(8), "queued");
  for (const size_t index : {8, 0})
    EXPECT_EQ(tool("cancel_task", {{"task_id", ids[index]}}).str("status"), "cancelled");
  EXPECT_TRUE(eventually([&] { return status(9) == "running"; }));
  EXPECT_EQ(status(10), "queued");
  served().process().close_input();
  EXPECT_EQ(served().process().wait(), 0);
  daemon.reset();
  EXPECT_EQ(status(1), "interrupted");
  EXPECT_EQ(status(63), "interrupted");
}

TEST_F(TaskLifetime, AVerificationThatIsCutShortMayTidyUpAndHasNotPassed) {
  project.write("verify.sh", "trap 'sleep 0.1; rm a.lock; exit 0' TERM; touch a.lock; sleep 600 & wait");
  const std::string id = start({says("Done")}, {{"verify_command", "exec sh verify.sh"}});
  ASSERT_TRUE(appears("a.lock"));
  served().process().close_input();
  EXPECT_EQ(served().process().wait(), 0);
  daemon.reset();
  EXPECT_EQ(ending(wait(id)), "interrupted daemon_ended");
  EXPECT_FALSE(support::exists(project.path("a.lock")));
}

TEST_F(TaskLifetime, ReadingCreatesNothingAndAnUnreadableStoreSaysWhy) {
  EXPECT_EQ(project.cordon({"tasks", "list"}).output, "No tasks.\n");
  EXPECT_THAT(project.cordon({"tasks", "show", "none"}).errors, HasSubstr("There is no task"));
  EXPECT_EQ(project.sh("find ~ -name 'tasks.*'"), "");
  perform({says("Done")});
  change_store("UPDATE tasks SET updated = updated - 31 * 86400");
  const std::string id = perform({says("Done")}).str("task_id");
  EXPECT_EQ(tool("get_task").each("tasks", "task_id"), Strings{id});
  change_store("UPDATE tasks SET task = '{}'");
  EXPECT_THAT(tool("get_task").text(), HasSubstr("tasks.db is damaged"));
  change_store("PRAGMA user_version = 2");
  EXPECT_THAT(project.cordon({"tasks", "list"}).errors, HasSubstr("has format version 2"));
}

}  // namespace
}  // namespace cordon::scripted
