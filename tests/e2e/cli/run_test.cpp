#include <csignal>

#include "support/sandbox_fixture.h"

namespace cordon {
namespace {

using testing::HasSubstr;

TEST(Run, PassesStreamsAndStatusThrough) {
  const support::Project project;
  const std::string bytes = std::string("a\r\n\0\xff", 5) + std::string(300'000, 'x');
  const auto finished = project.cordon({"run", "--", "sh", "-c", "cat; echo problem >&2; exit 7"}, bytes);
  EXPECT_EQ(finished.status, 7);
  EXPECT_TRUE(finished.output == bytes);
  EXPECT_EQ(finished.errors, "problem\n");
}

TEST(Run, ArgumentsStayText) {
  const support::Project project;
  EXPECT_EQ(project.cordon({"run", "--", "printf", "[%s]", "$(id)", "it's", "", "--help", "a b;*"}).output,
            "[$(id)][it's][][--help][a b;*]");
}

TEST(Run, TheDashesAreOptionalAndOnlyTheFirstCount) {
  const support::Project project;
  EXPECT_EQ(project.cordon({"run", "echo", "[a,b]", "--env", "--", "c"}).output, "[a,b] --env -- c\n");
  EXPECT_EQ(project.cordon({"run", "--", "echo", "--", "c"}).output, "-- c\n");
  EXPECT_EQ(project.cordon({"run", "--"}).status, 2);
  EXPECT_EQ(project.cordon({"run", "--mistake", "--", "true"}).status, 2);
}

TEST(Run, ReportsAsAShellDoes) {
  const support::Project project;
  EXPECT_EQ(project.cordon({"run", "--", "sh", "-c", "kill -TERM $$"}).status, 128 + SIGTERM);
  EXPECT_EQ(project.cordon({"run", "--", "no-such-program"}).status, 127);
  EXPECT_EQ(project.sh(support::cordon_program() + " run -- seq 100000000 | head -1"), "1\n");
}

TEST(Run, StartsInTheCurrentFolderAndIsConfined) {
  const support::Project project;
  project.write("sub/file", "");
  project.commit_all();
  const std::string run = fmt::format("cd sub; {} run --workspace .. ", support::cordon_program());
  EXPECT_EQ(project.sh(run + "-- ls"), "file\n");
  EXPECT_THAT(support::run_outside(project, run + "-- touch ../.git/new").errors,
              HasSubstr("Read-only file system"));
  EXPECT_EQ(project.sh(run + "--permission git_write -- touch ../.git/new; cd ..; " + run +
                       "-- git branch topic; git branch --list topic"),
            "  topic\n");
}

TEST(Run, TellsOfAHeldChangeOnce) {
  const support::Project project;
  EXPECT_EQ(project.cordon({"run", "--", "touch", ".mcp.json"}).errors,
            "cordon: warning: Held a change (.mcp.json: a new file). `cordon permissions list` shows it.\n");
}

TEST(Run, PassesSignalsOn) {
  const support::Project project;
  support::Child child({support::cordon_program(), "run", "--", "sh", "-c",
                        "trap 'echo bye; exit 9' TERM; echo ready; sleep 300 & wait"},
                       project.environment, project.workspace);
  EXPECT_EQ(child.read_line(), "ready");
  ::kill(child.pid(), SIGTERM);
  EXPECT_EQ(child.read_line(), "bye");
  EXPECT_EQ(child.wait(), 9);
}

TEST(Run, OnATerminalTheCommandGetsOneOfTheSameSizeAndCtrlC) {
  const support::Project project;
  project.write("drive.py", R"(
import fcntl, os, pty, struct, sys, termios
pid, terminal = pty.fork()
if pid == 0:
    fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 31, 97, 0, 0))
    os.execl(sys.argv[1], "cordon", "run", "--", "sh", "-c", "stty size; exec sleep 300")
seen = b""
while b"\n" not in seen:
    seen += os.read(terminal, 100)
os.write(terminal, b"\x03")
status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
print(seen.decode().strip(), status, bool(termios.tcgetattr(terminal)[3] & termios.ICANON))
)");
  EXPECT_EQ(project.sh("/usr/bin/python3 drive.py " + support::cordon_program()), "31 97 130 True\n");
}

}  // namespace
}  // namespace cordon
