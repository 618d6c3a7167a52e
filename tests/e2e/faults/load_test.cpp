// One command, call or client never stalls another.

#include <fcntl.h>

#include <csignal>
#include <list>

#include "fixture.h"

namespace cordon {
namespace {

class Load : public Fault {};

TEST_F(Load, AFloodOfCostlySequencesSlowsOnlyItsOwnTerminal) {
  // Drawing what one terminal holds of these takes minutes, so without turns the calls below would not
  // return.
  for (const char* flood : {R"(\e[H\e[2J)", R"(\e[H\e[L)", R"(\ec\e[6n)"}) {
    const boost::json::object huge{
        {"tty", true}, {"rows", 200}, {"cols", 500}, {"yield_time_ms", 0}, {"timeout_ms", 500}};
    const std::string id = exec(fmt::format(R"(yes $'{}' | tr -d '\n')", flood), huge).str("command_id");
    EXPECT_EQ(exec("echo beside").str("stdout"), "beside\n");
    EXPECT_TRUE(eventually([&] {
      return call("write_stdin", {{"command_id", id}, {"yield_time_ms", 45'000}}).str("status") == "timeout";
    }));
  }
  expect_peak_below(pid(), 128 * mib);
}

TEST_F(Load, AResultWaitsForTheLastFrame) {
  const Reply drawn =
      exec(R"(printf '\e[?1049h'; printf '\e[H\e[2Jframe %s' {1..1000}; printf '\e[H\e[2Jthe end')",
           {{"tty", true}, {"rows", 200}, {"cols", 500}});
  EXPECT_EQ(drawn.str("screen"), "the end");
}

TEST_F(Load, ATimeoutFiresWhileTheDaemonIsStopped) {
  const std::string id =
      exec("echo ready; exec sleep 601", {{"wait_for", "ready"}, {"timeout_ms", 1500}}).str("command_id");
  std::vector<pid_t> sleepers = descendants_of(pid());
  ASSERT_EQ(::kill(pid(), SIGSTOP), 0);
  std::erase_if(sleepers, [](pid_t one) { return !support::proc_file(one, "cmdline").contains("601"); });
  EXPECT_TRUE(eventually([&] { return std::ranges::all_of(sleepers, has_ended); }));
  ASSERT_EQ(::kill(pid(), SIGCONT), 0);
  const Reply ended = call("write_stdin", {{"command_id", id}, {"yield_time_ms", 45'000}});
  EXPECT_EQ(ended.str("status"), "timeout");
  EXPECT_THAT(ended.text(), testing::Not(HasSubstr("SANDBOX_KILLED")));
}

TEST_F(Load, AHelperThatIsStoppedIsContinued) {
  exec("true");
  for (const pid_t broker : support::children_of(pid())) {
    for (const pid_t helper : support::children_of(broker)) ASSERT_EQ(::kill(helper, SIGSTOP), 0);
  }
  // No spare has a terminal of this size.
  EXPECT_EQ(exec("sleep 600", {{"timeout_ms", 100}, {"rows", 33}}).str("status"), "timeout");
}

TEST_F(Load, LogLinesThatNobodyReadsAreDroppedAndCounted) {
  project.sh("mkfifo ../log");
  const std::string fifo = project.path("../log");
  const Fd reader(::open(fifo.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  ASSERT_GT(::fcntl(reader.get(), F_SETPIPE_SZ, 4096), 0);
  daemon.emplace(
      project, std::vector<std::string>{"--log-level", "debug"},
      std::vector<std::string>{"sh", "-c", R"(exec "$0" "$@" 2> ../log)", support::cordon_program()});
  for (int i = 0; i < 200; ++i) ASSERT_TRUE(call("read_file", {{"path", "src/a.txt"}}).ok());
  const auto take = [&] {
    std::string text(64 * kib, '\0');
    text.resize(std::max<ssize_t>(::read(reader.get(), text.data(), text.size()), 0));
    return text;
  };
  take();
  call("server_info");
  EXPECT_THAT(take(), testing::ContainsRegex("[0-9]+ log lines were dropped"));
}

TEST_F(Load, TheOutputThatADroppedCallWaitedForIsInTheNextPoll) {
  const HttpDaemon server(project);
  const std::string id =
      server
          .call("", "exec_command",
                {{"cmd", "until test -e go; do sleep 0.02; done; echo failed; exit 3"}, {"yield_time_ms", 0}})
          .str("command_id");
  const boost::json::object poll{{"command_id", id}, {"yield_time_ms", 45'000}};
  const size_t before = descriptors_of(server.process.pid());
  http_client::Client dropped(server.port);
  dropped.send(http_client::post_text(tool_call_text("write_stdin", poll)));
  dropped.hang_up();
  ASSERT_EQ(server.ping(""), 200);
  ASSERT_TRUE(eventually([&] { return descriptors_of(server.process.pid()) <= before; }));
  project.write("go", "");
  const Reply next = server.call("", "write_stdin", poll);
  EXPECT_EQ(next.str("stdout"), "failed\n");
  EXPECT_EQ(next.number("exit_code"), 3);
}

TEST_F(Load, ClientsThatDoNotReadWaitAloneAndLoseNothing) {
  // Each answer is 13 MiB, since JSON spells the character in six.
  project.write("large", std::string(mib - 1, '\x01') + "\n");
  const HttpDaemon server(project);
  const boost::json::object read{{"path", "large"}, {"max_bytes", mib}};
  std::list<http_client::Client> deaf;
  for (int i = 0; i < 16; ++i)
    deaf.emplace_back(server.port).send(http_client::post_text(tool_call_text("read_file", read)));
  // It is in the same lane, so it is answered among the last.
  const Reply other = server.call("", "read_file", read);
  ASSERT_TRUE(other.ok());
  wait_until_quiet(server.process.pid());
  EXPECT_TRUE(server.call("", "read_file", {{"path", "src/a.txt"}}).ok());
  expect_peak_below(server.process.pid(), 200 * mib);
  EXPECT_TRUE(deaf.back().receive().at("result/structuredContent/content").as_string() ==
              other.str("content"));
}

TEST_F(Load, SlowCallsHoldUpNoOtherKindAndThoseOfClientsThatHaveGoneAreDropped) {
  const HttpDaemon server(project);
  const std::string id =
      server.call("", "exec_command", {{"cmd", "sleep 600"}, {"yield_time_ms", 0}}).str("command_id");
  // git waits for ever to read this.
  project.sh("mkfifo .mailmap");
  std::list<http_client::Client> clients;
  for (int i = 0; i < 40; ++i)
    clients.emplace_back(server.port)
        .send(http_client::post_text(tool_call_text("git_blame", {{"path", "src/a.txt"}})));
  const auto blaming = [&] {
    return std::ranges::count_if(descendants_of(server.process.pid()), [](pid_t one) {
      return support::proc_file(one, "cmdline").contains("blame");
    });
  };
  ASSERT_TRUE(eventually([&] { return blaming() == 8; }));
  EXPECT_TRUE(server.call("", "kill_command", {{"command_id", id}}).ok());
  EXPECT_TRUE(server.call("", "read_file", {{"path", "src/a.txt"}}).ok());
  EXPECT_EQ(server.call("", "exec_command", {{"cmd", "echo beside"}}).str("stdout"), "beside\n");
  EXPECT_EQ(blaming(), 8);
  clients.clear();
  EXPECT_TRUE(eventually([&] { return blaming() == 0; }));
  project.sh("rm .mailmap");
  EXPECT_TRUE(server.call("", "git_blame", {{"path", "src/a.txt"}}).ok());
}

}  // namespace
}  // namespace cordon
