#include <csignal>

#include "support/processes.h"
#include "support/sandbox_fixture.h"

namespace cordon {
namespace {

TEST_F(Sandbox, CommandsShareTmpAndHomeAndOnlyHomeLasts) {
  expect_works("echo scratch > /tmp/note; echo kept > ~/note");
  EXPECT_EQ(expect_works("cat /tmp/note ~/note"), "scratch\nkept\n");
  EXPECT_FALSE(support::exists(project.home() + "/note"));
  serve();
  EXPECT_EQ(expect_works("test ! -e /tmp/note; cat ~/note"), "kept\n");
}

TEST_F(Sandbox, APackageCacheIsCopyOnWriteAndItsCredentialsStayOut) {
  project.sh(
      "mkdir -p ~/.cargo/bin ~/.cargo/registry/cache; cd ~/.cargo; ln -s /bin/true bin/cargo; "
      "echo crate > registry/cache/old; echo token > credentials.toml");
  project.environment["PATH"] = project.home() + "/.cargo/bin:/usr/bin:/bin";
  EXPECT_EQ(
      expect_works("cargo; cd ~/.cargo/registry/cache; cat old; echo changed > old; echo new > new; cat old"),
      "crate\nchanged\n");
  EXPECT_EQ(project.sh("cd ~/.cargo/registry/cache; ls; cat old"), "old\ncrate\n");
  expect_stopped("grep token ~/.cargo/credentials.toml");
  expect_stopped("touch ~/.cargo/bin/planted");

  support::Daemon second(project);
  EXPECT_EQ(support::run_inside(project, second, "cat ~/.cargo/registry/cache/old").output, "crate\n");
}

TEST_F(Sandbox, ASymlinkPlantedAtAMountPointRedirectsNothing) {
  expect_works(fmt::format("ln -s {} ~/tools", project.outside()));
  support::write_file(project.home() + "/tools/bin/hello", "#!/bin/sh\necho hello\n", 0755);
  project.environment["PATH"] = project.home() + "/tools/bin:/usr/bin:/bin";
  serve();
  EXPECT_EQ(expect_works("hello"), "hello\n");
  EXPECT_EQ(project.sh("ls -A " + project.outside()), "");
}

TEST_F(Sandbox, APathEntryThatACommandCouldRedirectIsIgnored) {
  support::write_file(project.outside() + "/canary", "alive\n");
  project.sh(fmt::format("ln -s {} bin", project.outside()));
  project.environment["PATH"] = project.path("bin") + ":/usr/bin:/bin";
  expect_stopped("cat bin/canary");
}

TEST_F(Sandbox, TheNextCommandWorksAfterTheHelperIsKilled) {
  expect_works("true");
  const pid_t broker = support::children_of(daemon->process().pid()).at(0);
  ASSERT_EQ(::kill(support::children_of(broker).at(0), SIGKILL), 0);
  ASSERT_TRUE(support::eventually([&] { return support::children_of(broker).empty(); }));
  EXPECT_EQ(expect_works("echo again"), "again\n");
}

TEST_F(Sandbox, TheNextCommandWorksAfterTheCacheFolderIsDeleted) {
  expect_works("true");
  project.sh("rm -r " + project.home() + "/.cache/cordon");
  EXPECT_EQ(expect_works("echo again > ~/note; cat ~/note"), "again\n");
  expect_works("printf '*** Begin Patch\\n*** Add File: new\\n+a\\n*** End Patch\\n' | apply_patch");
}

TEST_F(Sandbox, AnAllowedFolderMayComeAndGoWhileCommandsRun) {
  const std::string folder = project.outside() + "/out";
  project.sh("mkdir " + folder);
  serve({"--allow-write", folder});
  const std::string id = daemon->exec("read line; echo got $line").str("command_id");
  project.sh("rmdir " + folder);
  expect_works("test ! -e " + folder);
  project.sh("mkdir " + folder);
  expect_works(fmt::format("touch {}/made", folder));
  EXPECT_TRUE(support::exists(folder + "/made"));
  EXPECT_EQ(daemon->call("write_stdin", {{"command_id", id}, {"chars", "it\n"}}).str("stdout"), "got it\n");
}

TEST_F(Sandbox, WithoutUserNamespacesNothingRuns) {
  // A user namespace of the test's own, in which the limit on further ones is 0.
  const support::Finished refused = support::run_outside(
      project,
      fmt::format("unshare -Ur sh -c 'echo 0 > /proc/sys/user/max_user_namespaces; {} run -- touch ran'",
                  support::cordon_program()));
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.errors, testing::HasSubstr("user.max_user_namespaces"));
  EXPECT_FALSE(support::exists(project.path("ran")));
}

TEST_F(Sandbox, ALongCommandRunsWhole) {
  serve();
  const std::string text(300'000, 'x');
  EXPECT_EQ(daemon->exec("cat > long <<'END'\n" + text + "\nEND\necho $#").str("stdout"), "0\n");
  EXPECT_EQ(project.read("long"), text + "\n");
  EXPECT_EQ(daemon->exec("echo " + std::string(2'000'000, 'x')).code(), "INVALID_ARGUMENT");
}

TEST_F(Sandbox, TheReportsDescribeARealRun) {
  serve({"--permission-mode", "trusted"});
  const support::Reply check = daemon->call("check_exec_environment");
  EXPECT_EQ(check.str("tier"), "full");
  EXPECT_GE(check.number("landlock_abi"), 1);
  EXPECT_EQ(check.str("home") + "\n", expect_works("echo $HOME"));

  const std::string id = daemon->exec("sleep 300", {{"yield_time_ms", 0}}).str("command_id");
  const support::Reply info = daemon->call("server_info");
  EXPECT_EQ(info.number("tool_count"), 18);
  EXPECT_EQ(info.str("permission_mode"), "trusted");
  EXPECT_THAT(info.each("commands", "command_id"), testing::ElementsAre(id));
  EXPECT_THAT(info.text(), testing::HasSubstr(id));
}

}  // namespace
}  // namespace cordon
