#include <poll.h>
#include <sys/un.h>

#include <array>
#include <csignal>
#include <optional>
#include <thread>

#include <boost/json/serialize.hpp>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/crypto.h"
#include "http_client/client.h"
#include "port.h"
#include "support/daemon.h"
#include "support/machine.h"

namespace cordon {
namespace {

using support::eventually;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// The manager's end of NOTIFY_SOCKET.
class Notifications {
 public:
  explicit Notifications(std::string name) : socket_(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
    sockaddr_un address{.sun_family = AF_UNIX};
    if (name[0] == '@') name[0] = '\0';
    name.copy(address.sun_path, sizeof address.sun_path - 1);
    const auto size = static_cast<socklen_t>(sizeof address.sun_family + name.size());
    if (::bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), size) != 0)
      throw std::runtime_error("cannot bind the notification socket");
  }

  std::string next() const {
    pollfd readable{.fd = socket_.get(), .events = POLLIN};
    if (::poll(&readable, 1, static_cast<int>(support::patience.count()) * 1000) != 1)
      throw std::runtime_error("no notification came");
    std::array<char, 4096> text{};
    ::recv(socket_.get(), text.data(), text.size() - 1, 0);
    return text.data();
  }

  std::string next_but_heartbeats() const {
    std::string state = next();
    for (int skipped = 0; state == "WATCHDOG=1" && skipped < 10'000; ++skipped) state = next();
    return state;
  }

 private:
  Fd socket_;
};

class Activation : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_OR_SKIP(support::on_path("systemd-socket-activate"), "needs systemd"); }

  /// `before` are the activator's flags. It becomes Cordon at the first connection.
  void activate(const std::vector<std::string>& flags = {}, const std::vector<std::string>& before = {}) {
    std::vector<std::string> argv{"systemd-socket-activate", "--listen=127.0.0.1:" + port.text(),
                                  "--fdname=mcp"};
    argv.insert(argv.end(), before.begin(), before.end());
    argv.insert(argv.end(), {support::cordon_program(), "--permission-mode", "trusted"});
    argv.insert(argv.end(), flags.begin(), flags.end());
    process.emplace(argv, project.environment, project.workspace);
    ASSERT_TRUE(eventually([&] { return process->errors().contains("Listening on"); })) << process->errors();
  }

  support::Reply exec(std::string_view cmd, int yield_time_ms = 45000) const {
    const boost::json::object arguments{{"cmd", cmd}, {"yield_time_ms", yield_time_ms}};
    const boost::json::object request{{"jsonrpc", "2.0"},
                                      {"id", 1},
                                      {"method", "tools/call"},
                                      {"params", {{"name", "exec_command"}, {"arguments", arguments}}}};
    http_client::Client client(port.number());
    return support::Reply(client.post(boost::json::serialize(request), {{"Accept", "application/json"}})
                              .at("result")
                              .as_object());
  }

  /// Gives what Cordon says as it refuses to start.
  std::string refusal() {
    const http_client::Client client(port.number());
    EXPECT_EQ(process->wait(), 2);
    return process->errors();
  }

  support::Project project;
  ReservedPort port;
  std::optional<support::Child> process;
};

TEST_F(Activation, TheConnectionThatStartsTheDaemonIsServed) {
  activate();
  EXPECT_EQ(exec("echo $CORDON_SANDBOX").str("stdout"), "full\n");
  EXPECT_THAT(process->errors(), HasSubstr(fmt::format("at http://127.0.0.1:{}/mcp", port.number())));
}

TEST_F(Activation, CommandsGetNeitherTheSocketNorTheManagersVariables) {
  const Notifications manager(project.outside() + "/notify");
  activate(
      {"--sandbox", "off", "--shell-env-inherit", "all", "--env", "LISTEN_FDS", "--env", "NOTIFY_SOCKET"},
      {"--setenv=NOTIFY_SOCKET=" + project.outside() + "/notify", "--setenv=WATCHDOG_USEC=900000000",
       "--setenv=ORDINARY=yes"});
  const std::string seen = exec("env; ls -l /proc/self/fd/").str("stdout");
  EXPECT_THAT(seen, HasSubstr("ORDINARY=yes"));
  EXPECT_THAT(seen, HasSubstr(" 2 -> "));
  for (const char* leak : {"LISTEN_", "NOTIFY_SOCKET", "WATCHDOG_", "socket:"})
    EXPECT_THAT(seen, Not(HasSubstr(leak)));
}

TEST_F(Activation, AForwardCannotLeadToThePassedPort) {
  activate({"--forward", port.text()});
  EXPECT_THAT(refusal(), HasSubstr("Cordon's own"));
}

TEST_F(Activation, TwoSocketsAreRefused) {
  activate({}, {"--listen=" + project.outside() + "/second"});
  EXPECT_THAT(refusal(), HasSubstr("one ListenStream="));
}

TEST_F(Activation, ADescriptorThatDoesNotListenIsRefused) {
  const support::Finished finished = support::run(
      {"sh", "-c", R"(LISTEN_PID=$$ LISTEN_FDS=1 exec "$0" --port 0 3</dev/null)", support::cordon_program()},
      project.environment, project.workspace);
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.errors, HasSubstr("not a listening TCP socket"));
}

TEST_F(Activation, VariablesMeantForAnotherProcessAreIgnored) {
  const std::string name = project.outside() + "/notify";
  const Notifications manager(name);
  project.environment.insert({{"LISTEN_PID", "1"},
                              {"LISTEN_FDS", "1"},
                              {"NOTIFY_SOCKET", name},
                              {"WATCHDOG_PID", "1"},
                              {"WATCHDOG_USEC", "3000"}});
  process.emplace(std::vector<std::string>{support::cordon_program(), "--port", port.text()},
                  project.environment, project.workspace);
  EXPECT_THAT(manager.next(), StartsWith("READY=1\n"));
  EXPECT_TRUE(exec("sleep 0.05").ok());
  ::kill(process->pid(), SIGTERM);
  EXPECT_EQ(manager.next(), "STOPPING=1");
}

TEST_F(Activation, TheManagerHearsReadyThenHeartbeatsThenStopping) {
  project.workspace += "/two\nMAINPID=1";
  project.write("file", "");
  for (const std::string& name : {project.outside() + "/notify", "@cordon-test-" + random_hex(8)}) {
    const Notifications manager(name);
    activate({}, {"--setenv=NOTIFY_SOCKET=" + name, "--setenv=WATCHDOG_USEC=150000"});
    const http_client::Client client(port.number());
    EXPECT_EQ(manager.next(),
              fmt::format("READY=1\nSTATUS=serving {}\\nMAINPID=1 in trusted mode at http://127.0.0.1:{}/mcp",
                          project.workspace.substr(0, project.workspace.find('\n')), port.number()));
    for (int beat = 0; beat < 3; ++beat) EXPECT_EQ(manager.next(), "WATCHDOG=1");
    ::kill(process->pid(), SIGTERM);
    EXPECT_EQ(manager.next_but_heartbeats(), "STOPPING=1");
    EXPECT_EQ(process->wait(), 0);
  }
}

TEST_F(Activation, ADrainLeavesNewClientsToTheNextDaemon) {
  activate({"--drain-timeout", "3600"});
  std::jthread caller([&] {
    EXPECT_EQ(exec("touch started; until test -e go; do sleep 0.02; done").str("status"), "exited");
  });
  EXPECT_TRUE(eventually([&] { return support::exists(project.path("started")); }));
  ::kill(process->pid(), SIGTERM);
  EXPECT_TRUE(eventually([&] { return process->errors().contains("stopping once"); }));
  http_client::Client late(port.number());
  late.send(http_client::post_text(R"({"jsonrpc":"2.0","id":1,"method":"tools/list"})"));
  project.write("go", "");
  caller.join();
  EXPECT_EQ(process->wait(), 0);
  // It was never accepted. A real manager would have kept the socket open for it.
  EXPECT_TRUE(late.closed_by_server());
}

TEST_F(Activation, TheIdleExitWaitsForABackgroundProcess) {
  const std::string name = project.outside() + "/notify";
  const Notifications manager(name);
  activate({"--idle-exit", "1"}, {"--setenv=NOTIFY_SOCKET=" + name, "--setenv=WATCHDOG_USEC=1500000"});
  EXPECT_EQ(exec("(until test -e go; do sleep 0.1; done; touch finished) >/dev/null 2>&1 &").str("status"),
            "exited");
  EXPECT_THAT(manager.next(), StartsWith("READY=1\n"));
  // Beats are half a second apart on the daemon's own clock.
  for (int beat = 0; beat < 6; ++beat) ASSERT_EQ(manager.next(), "WATCHDOG=1");

  project.write("go", "");
  EXPECT_EQ(manager.next_but_heartbeats(), "STOPPING=1");
  EXPECT_EQ(process->wait(), 0);
  EXPECT_TRUE(support::exists(project.path("finished")));
}

TEST(IdleExit, ABadTimeIsRefused) {
  const support::Finished finished = support::Project().cordon({"--stdio", "--idle-exit", "soon"});
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.errors, HasSubstr("--idle-exit must be"));
}

/// What Cordon logs when JOURNAL_STREAM names this file.
std::string log_with_journal_at(const support::Project& project, const std::string& stream,
                                const std::string& flags) {
  return project.sh(
      fmt::format(R"(: >../log; JOURNAL_STREAM=$(stat -c %d:%i {}) '{}' {} 2>>../log || true; cat ../log)",
                  stream, support::cordon_program(), flags));
}

TEST(Journal, LinesCarryTheirPriorityOnlyOnTheJournalsOwnStream) {
  support::Project project;
  project.workspace += "\n<0>forged";
  project.write(".git", "gitdir: /nowhere\n");
  const std::string flags = "--port 0 --idle-exit 1";
  const std::string log = log_with_journal_at(project, "../log", flags);
  EXPECT_THAT(log, testing::MatchesRegex("(<[46]>[^\n]*\n)+"));
  EXPECT_THAT(log, StartsWith("<4>"));
  EXPECT_THAT(log, HasSubstr("<6>serving "));
  EXPECT_THAT(log_with_journal_at(project, ".git", flags), StartsWith("cordon: warning: "));
}

TEST(Journal, EachLineOfAFatalErrorIsAnError) {
  EXPECT_THAT(log_with_journal_at(support::Project(), "../log", "--workspace $'no\\n<7>such'"),
              testing::MatchesRegex("<3>cannot use the workspace no\n<3><7>such: [^\n]*\n"));
}

}  // namespace
}  // namespace cordon
