#include <fmt/core.h>

#include "base/text.h"
#include "fixture.h"

namespace cordon {
namespace {

using Streams = CommandTest;

constexpr std::string_view which_are_terminals =
    "for n in 0 1 2; do [ -t $n ] && printf T || printf p; done; echo \" $TERM $(stty size </dev/tty)\"; "
    "echo e >&2";

TEST_F(Streams, ByDefaultAllAreTerminalsAndStderrStaysApart) {
  const Reply reply = daemon.exec(std::string(which_are_terminals) + "; exit 3");
  EXPECT_EQ(reply.str("stdout"), "TTT dumb 40 120\n");
  EXPECT_EQ(reply.str("stderr"), "e\n");
  EXPECT_EQ(reply.str("status"), "exited");
  EXPECT_EQ(reply.number("exit_code"), 3);
  EXPECT_TRUE(reply.ok());
  EXPECT_TRUE(reply.text().contains("exit code 3") && reply.text().contains("--- stderr ---\ne\n"))
      << reply.text();
}

TEST_F(Streams, WithTtyThereIsOneTerminalOfTheGivenSize) {
  const Reply reply = daemon.exec(which_are_terminals, {{"tty", true}, {"rows", 30}, {"cols", 100}});
  EXPECT_EQ(reply.str("stdout"), "TTT xterm-256color 30 100\ne\n");
}

TEST_F(Streams, PipesKeepEveryByteAndTerminalsAreCleaned) {
  EXPECT_EQ(daemon.exec(which_are_terminals, {{"tty", false}}).str("stdout"), "ppp dumb 40 120\n");
  const std::string_view cmd = R"(printf '1%%\r\033[31m9%%\033[m\r\n')";
  EXPECT_EQ(daemon.exec(cmd, {{"tty", false}}).str("stdout"), "1%\r\x1b[31m9%\x1b[m\r\n");
  EXPECT_EQ(daemon.exec(cmd).str("stdout"), "9%\n");
}

TEST_F(Streams, BesidePipesTheTerminalIsDrainedAndShownAsAScreen) {
  const Reply reply = daemon.exec("seq 100000 >/dev/tty; echo done", {{"tty", false}});
  EXPECT_EQ(reply.str("stdout"), "done\n");
  EXPECT_TRUE(reply.str("screen").ends_with("99999\n100000"));
}

TEST_F(Streams, TheStdinArgumentArrivesWholeAndThenEnds) {
  const std::string input = "\x03\x04\r" + std::string(3'000'000, 'x');
  for (const boost::json::value& tty : boost::json::array{nullptr, true, false}) {
    EXPECT_EQ(daemon.exec("wc -c", {{"stdin", input}, {"tty", tty}}).str("stdout"), "3000003\n");
  }
  EXPECT_EQ(daemon.exec("echo unread", {{"stdin", input}}).str("stdout"), "unread\n");
}

TEST_F(Streams, CloseStdinEndsTheInputOfEveryReader) {
  for (const boost::json::value& tty : boost::json::array{nullptr, true, false}) {
    const Reply started = daemon.exec("cat >got; cat >>got", {{"tty", tty}});
    EXPECT_TRUE(started.flag("waiting_for_input")) << started;
    EXPECT_EQ(type(started, "one\ntwo", {{"close_stdin", true}}).str("status"), "exited");
    EXPECT_EQ(project.read("got"), "one\ntwo");
    EXPECT_EQ(type(started, "more").code(), "COMMAND_CLOSED");
  }
}

TEST_F(Streams, ALineLongerThanTheTerminalsBufferArrivesWhole) {
  const Reply started = daemon.exec("cat >got");
  const std::string first = std::string(4000, 'a') + "\n" + std::string(3000, 'b');
  const std::string second = std::string(100'000, 'c') + "\n";
  type(started, first, {{"yield_time_ms", 0}});
  EXPECT_EQ(type(started, second, {{"close_stdin", true}}).str("status"), "exited");
  EXPECT_TRUE(project.read("got") == first + second) << project.read("got").size();
}

TEST_F(Streams, InputForACommandThatNeverReadsIsBoundedAndCtrlCOvertakesIt) {
  std::string lines;
  while (lines.size() < 3'000'000) lines += "a line that nobody will ever read\n";
  for (const boost::json::value& tty : boost::json::array{nullptr, false}) {
    const Reply started = daemon.exec("echo ready; exec sleep 600", {{"tty", tty}, {"wait_for", "ready"}});
    EXPECT_TRUE(type(started, lines, {{"yield_time_ms", 0}}).str("warnings/0").contains("queued"));
    EXPECT_EQ(type(started, lines).code(), "COMMAND_LIMIT_REACHED");
    EXPECT_EQ(type(started, "\x03").str("signal"), "SIGINT");
  }
}

TEST_F(Streams, CtrlCDiscardsNothingWhereAnotherKeyInterrupts) {
  const Reply started = daemon.exec(
      "stty -icanon -echo intr ^G; echo ready; until [ -e go ]; do sleep 0.01; done; head -c 2 >got",
      {{"tty", true}, {"wait_for", "ready"}});
  for (const char* key : {"\x18", "\x03"}) type(started, key, {{"yield_time_ms", 0}});
  project.write("go", "");
  EXPECT_EQ(type(started, "", {{"wait_for", "never"}}).str("status"), "exited");
  EXPECT_EQ(project.read("got"), "\x18\x03");
}

TEST_F(Streams, AProgramsQueryIsAnsweredAndItsScreenCanBeRead) {
  project.write("ui.sh", R"(stty raw -echo; printf '\033[?1049h\033[3;5H\033[6n'; read -rd R at
printf 'at %s\033[1;1Htitle' "${at#*[}"; read -rn1)");
  const Reply started = daemon.exec("bash ui.sh", {{"tty", true}, {"wait_for", "title"}});
  EXPECT_EQ(started.str("screen"), "title\n\n    at 3;5");
  EXPECT_EQ(type(started, "", {{"screen", true}, {"yield_time_ms", 0}}).str("screen"), started.str("screen"));
}

TEST_F(Streams, GitLogNeverWaitsInAPager) {
  project.write("file", "text\n");
  project.commit_all("Subject\n\n" + std::string(200, '\n') + project.sh("seq 300"));
  for (const boost::json::value& tty : boost::json::array{nullptr, true}) {
    const Reply reply = daemon.exec("git log", {{"tty", tty}});
    EXPECT_EQ(reply.str("status"), "exited");
    EXPECT_TRUE(reply.str("stdout").ends_with("    300\n"));
  }
}

TEST_F(Streams, TheWorkdirAndEnvironmentAreApplied) {
  project.write("sub/file", "");
  EXPECT_EQ(daemon.exec("ls; echo $A", {{"cwd", "sub"}, {"env", {{"A", "b c"}}}}).str("stdout"),
            "file\nb c\n");
}

TEST_F(Streams, BadArgumentsAreRefusedBeforeAnythingRuns) {
  project.write("sub/file", "");
  const auto refusal = [&](boost::json::object more) {
    return daemon.exec("touch ran", std::move(more)).code();
  };
  EXPECT_EQ(refusal({{"workdir", "missing"}}), "NOT_FOUND");
  EXPECT_EQ(refusal({{"workdir", "sub/file"}}), "NOT_A_DIRECTORY");
  EXPECT_EQ(refusal({{"workdir", ".."}}), "PATH_OUTSIDE_WORKSPACE");
  EXPECT_EQ(refusal({{"workdir", "sub"}, {"cwd", "other"}}), "INVALID_ARGUMENT");
  EXPECT_EQ(refusal({{"wait_for", "("}}), "INVALID_ARGUMENT");
  EXPECT_EQ(refusal({{"env", {{"A=B", "c"}}}}), "INVALID_ARGUMENT");
  EXPECT_EQ(refusal({{"permissions", "everything"}}), "INVALID_ARGUMENT");
  EXPECT_EQ(refusal({{"permissions", "host_network"}}), "PERMISSION_REQUIRED");
  EXPECT_EQ(daemon.exec(" \n").code(), "INVALID_ARGUMENT");
  EXPECT_FALSE(support::exists(project.path("ran")));
  EXPECT_EQ(daemon.call("write_stdin", {{"command_id", "c9"}}).code(), "COMMAND_NOT_FOUND");
  EXPECT_EQ(daemon.call("kill_command", {{"command_id", "c9"}}).code(), "COMMAND_NOT_FOUND");
  EXPECT_EQ(daemon.call("read_output", {{"output_ref", "command:c9:stdout"}}).code(), "COMMAND_NOT_FOUND");
  EXPECT_EQ(daemon.call("read_output", {{"output_ref", "command:c9:stdin"}}).code(), "INVALID_ARGUMENT");
}

}  // namespace
}  // namespace cordon
