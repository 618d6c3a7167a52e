// The disk space and the watches that the history takes.
#include "fixture.h"
#include "support/machine.h"

namespace cordon::history_tests {
namespace {

TEST_F(Recorded, TheOldestEntriesGoWhenTheQuotaIsReached) {
  flags.insert(flags.end(), {"--history-quota", "4M"});
  for (int i = 0; i < 40; ++i) exec("head -c 300000 /dev/urandom >a");
  restart();
  EXPECT_THAT(entries().size(), testing::AllOf(testing::Ge(8U), testing::Le(15U)));
  EXPECT_LT(std::stoi(project.sh("du -sk " + store())), 4600);
  cordon({"undo", "--since", "1h"});
  EXPECT_THAT(cordon({"gc", "--history-quota", "1M"}), HasSubstr("old entries"));
  EXPECT_LT(std::stoi(project.sh("du -sk " + store())), 1200);
}

TEST_F(Recorded, AFileThatIsTooLargeIsNamedAndNeverDeletedByAnUndo) {
  flags.insert(flags.end(), {"--history-quota", "10M"});
  project.sh("head -c 2000000 /dev/urandom >big; echo a >a");
  const Reply reply = exec("mv big moved; rm a");
  EXPECT_EQ(reply.str("diagnostics/0/code"), "FILE_NOT_KEPT");
  EXPECT_THAT(reply.text(), HasSubstr("big, moved"));
  EXPECT_THAT(cordon({"undo"}),
              testing::AllOf(HasSubstr("big is not brought back"), HasSubstr("moved stays")));
  EXPECT_EQ(project.sh("ls"), "a\nmoved\n");
}

TEST_F(Recorded, DeletingAFileThatIsTooLargeAsks) {
  flags = {"--history-quota", "10M"};
  project.sh("mkdir node_modules; truncate -s 2M local.db node_modules/big; echo a >a");
  EXPECT_THAT(daemon().exec("rm local.db").text(), HasSubstr("too large for the history"));
  exec("rm node_modules/big; truncate -s 2M a");
  EXPECT_THAT(refusal_of({"undo"}), HasSubstr("a is now too large"));
  cordon({"undo", "--force"});
  EXPECT_EQ(project.read("a"), "a\n");
}

TEST_F(Recorded, ACommandDoesNotRunIfItsBeforeCannotBeStored) {
  flags.insert(flags.end(), {"--history-quota", "1M"});
  project.sh("mkdir data; for i in $(seq 20); do head -c 100000 /dev/urandom >data/$i; done");
  const Reply refused = daemon().exec("rm -r data");
  EXPECT_THAT(refused.text(), testing::AllOf(HasSubstr("Nothing was run"), HasSubstr("--history-quota")));
  project.write(".gitignore", "data\n");
  EXPECT_EQ(exec("ls data | wc -l").str("stdout"), "20\n");
}

TEST_F(Recorded, GcFreesTheFoldersOfWorkspacesThatHaveGone) {
  exec("echo x >~/in-home; touch a");
  const std::string gone = std::exchange(project.workspace, project.outside());
  cordon({"run", "--", "touch", "b"});
  project.sh("mv " + gone + " moved");
  EXPECT_THAT(cordon({"gc"}), HasSubstr("a daemon still uses it"));
  restart();
  EXPECT_THAT(cordon({"gc", "--dry-run"}), HasSubstr("would be removed"));
  EXPECT_THAT(cordon({"gc"}), HasSubstr(": removed"));
  EXPECT_EQ(project.sh("find ~ -name 'work-*' -o -name in-home"), "");
  cordon({"undo"});
  EXPECT_EQ(project.sh("ls"), "moved\n");
}

/// The daemon runs in a user namespace that only this test has, with limits and mounts of its own.
class Cramped : public Recorded {
 protected:
  void enter(const std::string& set_up) {
    holder_.emplace(
        std::vector<std::string>{"unshare", "-Urm", "sh", "-c", set_up + " && echo ready && exec cat"},
        project.environment, project.workspace);
    ASSERT_EQ(holder_->read_line(), "ready");
  }
  std::vector<std::string> inside(std::vector<std::string> words) const {
    words.insert(words.begin(), {"nsenter", "-U", "-m", "--preserve-credentials", "-t",
                                 std::to_string(holder_->pid()), "env", "-C", project.workspace});
    return words;
  }
  support::Finished run_inside(std::vector<std::string> words) const {
    return support::run(inside(std::move(words)), project.environment, "/");
  }

 private:
  std::optional<support::Child> holder_;
};

TEST_F(Cramped, DependencyFoldersTakeNoWatchesAndNoneAreNeeded) {
  project.sh(
      "git init -q; echo node_modules >.gitignore; mkdir -p node_modules/p{1..400}/lib src; echo a >src/a");
  enter("echo 320 >/proc/sys/user/max_inotify_watches");
  const auto doctor = [&] { return run_inside({support::cordon_program(), "doctor"}).output; };
  EXPECT_THAT(doctor(), Not(HasSubstr("no inotify watch")));

  ASSERT_EQ(run_inside({"sh", "-c", "echo 0 >/proc/sys/user/max_inotify_watches"}).status, 0);
  EXPECT_THAT(doctor(), HasSubstr("no inotify watch"));
  support::Daemon daemon(project, flags, inside({support::cordon_program()}));
  daemon.exec("true");
  project.write("src/a", "edited\n");
  EXPECT_THAT(daemon.exec("echo x >src/a").each("changed_files", "path"), ElementsAre("src/a"));
  cordon({"undo"});
  EXPECT_EQ(project.read("src/a"), "edited\n");
}

TEST_F(Cramped, AFullDiskLeavesAWayOut) {
  const std::string disk = project.outside();
  enter(fmt::format("mount -t tmpfs -o size=24m none {0} && mkdir {0}/work && echo precious >{0}/work/a",
                    disk));
  project.environment["XDG_STATE_HOME"] = disk + "/state";
  flags.insert(flags.end(),
               {"--workspace", disk + "/work", "--audit-log", disk + "/state/cordon/audit.jsonl"});
  support::Daemon daemon(project, flags, inside({support::cordon_program()}));
  daemon.exec("true");

  for (const char* fills :
       {"head -c 30000000 /dev/urandom >full/a", "head -c 30000000 /dev/urandom | split -b 50000 - full/"}) {
    SCOPED_TRACE(fills);
    const Reply filler = daemon.exec(
        fmt::format("echo spoilt >a; mkdir full; {}; echo ready; sleep 600", fills), {{"wait_for", "ready"}});
    ASSERT_TRUE(filler.ok()) << filler;
    EXPECT_EQ(daemon.call("kill_command", {{"command_id", filler.str("command_id")}}).code(), "ok");
    const support::Finished undone =
        run_inside({support::cordon_program(), "undo", "--workspace", disk + "/work", "--", "a"});
    EXPECT_EQ(undone.status, 0) << undone.errors;
    EXPECT_EQ(daemon.exec("rm -r full; cat a").str("stdout"), "precious\n");
  }
}

}  // namespace
}  // namespace cordon::history_tests
