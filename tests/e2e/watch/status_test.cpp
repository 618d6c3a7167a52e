#include "fixture.h"

namespace cordon {
namespace {

using Status = Onlooker;

TEST_F(Status, ShowsDaemonsCommandsRequestsGrantsAndChanges) {
  EXPECT_THAT(project.cordon({"status"}).output,
              AllOf(HasSubstr("No daemon serves it"), HasSubstr("Nothing has changed")));
  serve();
  daemon->receive(
      daemon->send("initialize", {{"protocolVersion", "2025-06-18"},
                                  {"capabilities", boost::json::object()},
                                  {"clientInfo", {{"name", "my\x1b[2Jclient"}, {"version", "1"}}}}));
  const std::string id = start_server(*daemon).str("command_id");
  ASSERT_TRUE(patch_cart().ok());
  ASSERT_EQ(daemon->call("read_file", {{"path", ".env"}}).code(), "PERMISSION_REQUIRED");
  ASSERT_EQ(cordon_in("src", {"permissions", "approve", "--always"}).status, 0);
  ASSERT_EQ(daemon->exec("echo $(date)").code(), "PERMISSION_REQUIRED");

  const support::Reply status = json_of({"status"});
  EXPECT_EQ(status.str("workspace"), project.workspace);
  EXPECT_EQ(status.number("daemons/0/pid"), daemon->process().pid());
  EXPECT_EQ(status.str("daemons/0/permission_mode"), "safe");
  EXPECT_EQ(status.number("daemons/0/clients/0/calls"), 4);
  EXPECT_THAT(status.each("daemons/0/commands", "command_id"), ElementsAre(id));
  EXPECT_EQ(status.at("daemons/0/commands/0/ports"), boost::json::array{3000});
  EXPECT_THAT(status.each("requests", "tool_name"), ElementsAre("exec_command"));
  EXPECT_THAT(status.each("grants", "scope"), ElementsAre("always"));
  EXPECT_EQ(status.str("changed/files/0"), "src/cart.py");
  EXPECT_THAT(
      cordon_in("src", {"status"}).output,
      AllOf(HasSubstr("safe mode, full tier, coding tools on stdio"), HasSubstr("my\\x1b[2Jclient: 4 calls"),
            HasSubstr("on :3000: python3 server.py 3000"), HasSubstr("Run: echo $(date)"),
            HasSubstr("always   secret_files to read .env"), HasSubstr("M src/cart.py")));
}

TEST_F(Status, AStoppedOrKilledDaemonHidesNoOther) {
  serve();
  support::Daemon stopped(project);
  support::Daemon killed(project);
  for (support::Daemon* each : {&*daemon, &stopped, &killed}) ASSERT_TRUE(each->exec("true").ok());
  ::kill(killed.process().pid(), SIGKILL);
  killed.process().wait();
  const Stopped pause(stopped);

  const support::Finished status = project.cordon({"status"});
  EXPECT_EQ(status.status, 0);
  EXPECT_THAT(status.output,
              AllOf(HasSubstr(fmt::format("Daemon {}: safe mode", daemon->process().pid())),
                    HasSubstr(fmt::format("Daemon {}: It does not answer", stopped.process().pid())),
                    Not(HasSubstr(fmt::format("Daemon {}:", killed.process().pid())))));
  EXPECT_EQ(project.sh("ls -A ~/.local/state/cordon/*/daemons | wc -l"), "2\n");
  EXPECT_TRUE(daemon->exec("true").ok());
}

TEST_F(Status, WorksWithAStateFolderTooLongForASocketsName) {
  project.environment["XDG_STATE_HOME"] = project.home() + "/" + std::string(150, 's');
  serve();
  ASSERT_TRUE(daemon->exec("true").ok());
  EXPECT_TRUE(json_of({"status"}).flag("daemons/0/answers"));
  daemon.reset();
  EXPECT_EQ(json_of({"status"}).at("daemons"), boost::json::array());
}

TEST_F(Status, SubcommandsFindTheWorkspaceFromASubfolder) {
  serve();
  ASSERT_TRUE(patch_cart().ok());
  daemon.reset();
  project.sh("git init -q src/nested");
  for (const char* folder : {"src", "src/nested"})
    EXPECT_THAT(cordon_in(folder, {"history"}).output, HasSubstr("M src/cart.py")) << folder;
  EXPECT_THAT(cordon_in("src", {"diff", "--", "cart.py"}).output, HasSubstr("+total = 2"));
  EXPECT_EQ(cordon_in("src", {"undo"}).status, 0);
  EXPECT_EQ(cordon_in("src", {"run", "--", "cat", "cart.py", "../server.py"}).output, "total = 1\n");

  // A workspace that is named is taken as it is.
  EXPECT_EQ(json_of({"status", "--workspace", "."}).str("workspace"), project.path("src"));
}

class Channel : public Onlooker {
 protected:
  /// A shell line that asks the daemon for its status, and fails unless it gets one.
  std::string knock() {
    project.write("knock.py", R"(
import socket, sys
line = socket.socket(socket.AF_UNIX)
line.connect(sys.argv[1])
line.sendall(b'{"version":1,"content":{"verb":"status","command_id":"","ports":{"host_port":0,"sandbox_port":0}}}\n')
assert b"permission_mode" in line.recv(65536)
)");
    EXPECT_TRUE(daemon->exec("true").ok());
    return "python3 knock.py " + project.sh("printf %s ~/.local/state/cordon/*/daemons/*");
  }
};

TEST_F(Channel, IsOutOfEveryCommandsReach) {
  project.sh("mkdir -p ~/.local/state");
  for (const char* tier : {"full", "landlock"}) {
    for (const char* mode : {"safe", "dangerous"}) {
      SCOPED_TRACE(fmt::format("{} {}", tier, mode));
      serve({"--sandbox", tier, "--permission-mode", mode, "--allow-read", project.home() + "/.local"});
      expect_stopped(knock());
    }
  }
}

TEST_F(Channel, AnswersOnlyItsOwnUser) {
  serve();
  const std::string line = knock();
  EXPECT_EQ(support::run_outside(project, line).status, 0);
  if (::geteuid() != 0) return;
  project.sh("chmod -R a+rwX ~; chmod a+rx .. .");
  // It gets as far as the daemon, which hangs up.
  EXPECT_THAT(support::run_outside(project, as_stranger + ("env PATH=/usr/bin:/bin " + line)).errors,
              ContainsRegex("AssertionError|ConnectionResetError|BrokenPipeError"));
}

}  // namespace
}  // namespace cordon
