#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <set>

#include <boost/json/parse.hpp>
#include <gmock/gmock.h>

#include "base/io.h"
#include "base/text.h"
#include "support/daemon.h"
#include "support/machine.h"

namespace cordon {
namespace {

namespace json = boost::json;
using testing::HasSubstr;

const std::string ping_line = R"({"jsonrpc":"2.0","id":1,"method":"ping"})";
const std::string pong_line = R"({"jsonrpc":"2.0","id":1,"result":{}})";

std::string call_line(int id, std::string_view tool, std::string_view arguments) {
  return fmt::format(
      R"({{"jsonrpc":"2.0","id":{},"method":"tools/call","params":{{"name":"{}","arguments":{}}}}})"
      "\n",
      id, tool, arguments);
}

/// Starts the daemon with `input` and `output`, which stay shared with the test, as its stdin and stdout.
support::Child daemon_on(const support::Project& project, int input, int output) {
  const Fd in(::fcntl(input, F_DUPFD, 3));
  const Fd out(::fcntl(output, F_DUPFD, 3));
  const std::string script = fmt::format("exec \"$0\" --stdio <&{} >&{}", in.get(), out.get());
  return {{"bash", "-c", script, support::cordon_program()}, project.environment, project.workspace};
}

std::string read_until(int fd, std::string_view wanted) {
  std::string text;
  std::array<char, 64 * kib> buffer;
  support::eventually([&] {
    pollfd readable{.fd = fd, .events = POLLIN};
    while (::poll(&readable, 1, 0) == 1) {
      const ssize_t count = ::read(fd, buffer.data(), buffer.size());
      if (count <= 0) return true;
      text.append(buffer.data(), count);
    }
    return text.contains(wanted);
  });
  return text;
}

TEST(Stdio, LinesAsPeopleSaveThemAreAnswered) {
  const support::Project project;
  const support::Finished run =
      project.cordon({"--stdio"}, "\xEF\xBB\xBF" + ping_line + "\r\n\r\n \n" + ping_line + "\n" + ping_line);
  EXPECT_EQ(run.output, pong_line + "\n" + pong_line + "\n" + pong_line + "\n");
  EXPECT_EQ(run.status, 0) << run.errors;
}

TEST(Stdio, BadLinesGetClearAnswersAndTheDaemonLivesOn) {
  const support::Project project;
  support::Daemon daemon(project);
  const std::map<std::string, std::string> causes{{"{oops}", "invalid JSON"},
                                                  {std::string(5000, '7'), "out of range"},
                                                  {std::string(9999, '[') + std::string(9999, ']'), "nested"},
                                                  {"\"\xFF\"", "UTF-8"},
                                                  {R"("\ud800")", "surrogate"}};
  for (const auto& [path, cause] : causes) {
    daemon.process().write(call_line(70, "read_file", "{\"path\":" + path + "}"));
    EXPECT_THAT(daemon.receive(70).at("error").at("message").as_string().c_str(), HasSubstr(cause));
  }
  EXPECT_TRUE(daemon.receive(daemon.send("ping")).contains("result"));
}

TEST(Stdio, ALineMayFillTheLimitAndALongerOneIsRefusedByItsId) {
  const support::Project project;
  support::Daemon daemon(project);
  const auto answer_to_line_of = [&](size_t bytes) {
    const std::string start = R"({"jsonrpc":"2.0","method":"ping","padding":")";
    const std::string end = R"(","id":70})";
    daemon.process().write(start + std::string(bytes - start.size() - end.size(), 'x') + end + "\n");
    return daemon.receive(70);
  };
  EXPECT_THAT(answer_to_line_of(32 * mib + 1).at("error").at("message").as_string().c_str(),
              HasSubstr("32 MiB"));
  EXPECT_TRUE(answer_to_line_of(32 * mib).contains("result"));
}

TEST(Stdio, AScriptInAFileIsAnsweredInFullIntoAFile) {
  const support::Project project;
  project.write("a.txt", "hello\n");
  std::string script;
  for (int id = 0; id < 1000; ++id) script += call_line(id, "read_file", R"({"path":"a.txt"})");
  project.write("script", script);
  project.sh(support::cordon_program() + " --stdio <script >answers");

  const std::string answers = project.read("answers");
  std::set<int64_t> answered;
  for (const std::string_view line : split(trim(answers), '\n')) {
    const json::value answer = json::parse(line);
    ASSERT_EQ(answer.at_pointer("/result/structuredContent/content"), "hello\n");
    answered.insert(answer.at("id").as_int64());
  }
  EXPECT_EQ(answered.size(), 1000);
}

TEST(Stdio, SocketsAndTerminalsWorkAndKeepTheirBlockingMode) {
  const support::Project project;
  for (const bool terminal : {false, true}) {
    for (const int mode : {0, O_NONBLOCK}) {
      SCOPED_TRACE(fmt::format("terminal {}, mode {}", terminal, mode));
      std::array<int, 2> ends{};
      ASSERT_EQ(terminal ? ::openpty(&ends[0], &ends[1], nullptr, nullptr, nullptr)
                         : ::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()),
                0);
      const Fd ours(ends[0]);
      const Fd theirs(ends[1]);
      ::fcntl(ours.get(), F_SETFD, FD_CLOEXEC);
      ::fcntl(theirs.get(), F_SETFL, mode);
      support::Child daemon = daemon_on(project, theirs.get(), theirs.get());

      write_all(ours.get(), ping_line + "\n").value();
      EXPECT_THAT(read_until(ours.get(), pong_line), HasSubstr(pong_line));
      EXPECT_EQ(::fcntl(theirs.get(), F_GETFL) & O_NONBLOCK, mode);
      if (terminal) write_all(ours.get(), "\x04").value();
      if (!terminal) ::shutdown(ours.get(), SHUT_WR);
      EXPECT_EQ(daemon.wait(), 0) << daemon.errors();
    }
  }
}

TEST(Stdio, AClientThatDoesNotReadIsNotReadEitherAndCannotDelayASignal) {
  support::Project project;
  // A confined daemon's leak checker cannot stop the thread that is stuck writing, and so misses what it
  // holds.
  project.environment["LSAN_OPTIONS"] = "detect_leaks=0";
  const std::string line = R"({"jsonrpc":"2.0","method":"ping","id":")" + std::string(mib, 'x') + "\"}\n";
  std::string script;
  for (int i = 0; i < 40; ++i) script += line;
  project.write("script", script);
  const Fd input(::open(project.path("script").c_str(), O_RDONLY | O_CLOEXEC));
  const Pipe output = make_pipe().value();
  support::Child daemon = daemon_on(project, input.get(), output.write.get());

  // The offset is shared, so it shows how much the daemon has taken. Each answer is as large as its request.
  const auto taken = [&] { return static_cast<size_t>(::lseek(input.get(), 0, SEEK_CUR)); };
  ASSERT_TRUE(support::eventually([&] {
    const std::string status = support::read_file(fmt::format("/proc/{}/status", daemon.pid()));
    return taken() >= 16 * mib && status.contains("(sleeping)");
  }));
  ::kill(daemon.pid(), SIGTERM);
  EXPECT_EQ(daemon.wait(), 0);
  EXPECT_LT(taken(), 20 * mib);
}

TEST(Stdio, ClosingStdoutEndsTheDaemonAndAFullDiskIsReported) {
  const support::Project project;
  const Pipe input = make_pipe().value();
  Pipe output = make_pipe().value();
  output.read.reset();
  write_all(input.write.get(), ping_line + "\n").value();
  EXPECT_EQ(daemon_on(project, input.read.get(), output.write.get()).wait(), 0);

  const Fd full(::open("/dev/full", O_WRONLY | O_CLOEXEC));
  write_all(input.write.get(), ping_line + "\n").value();
  support::Child daemon = daemon_on(project, input.read.get(), full.get());
  EXPECT_EQ(daemon.wait(), 1);
  EXPECT_THAT(daemon.errors(), HasSubstr("cannot write to stdout"));
}

TEST(Stdio, AWaitingCallLetsAPingPassAndIsAnsweredAtEofOrASignal) {
  const support::Project project;
  for (const int signal : {0, SIGTERM, SIGINT, SIGHUP}) {
    SCOPED_TRACE(signal);
    support::Daemon daemon(project);
    const std::string marker = fmt::format("started-{}", signal);
    daemon.process().write(call_line(70, "exec_command",
                                     R"({"yield_time_ms":45000,"cmd":"touch )" + marker + R"(; sleep 30"})"));
    ASSERT_TRUE(support::eventually([&] { return support::exists(project.path(marker)); }));
    EXPECT_TRUE(daemon.receive(daemon.send("ping")).contains("result"));

    if (signal == 0) daemon.process().close_input();
    if (signal != 0) ::kill(daemon.process().pid(), signal);
    const support::Reply ended(daemon.receive(70).at("result").as_object());
    EXPECT_THAT(ended.str("status"), testing::AnyOf("terminated", "terminating"));
    EXPECT_EQ(ended.str("diagnostics/0/code"), "SERVER_STOPPING");
    EXPECT_EQ(daemon.process().wait(), 0);
  }
}

}  // namespace
}  // namespace cordon
