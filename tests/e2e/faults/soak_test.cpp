// 32 clients share one daemon. `./dev soak` runs HeavySoak, and `./dev test` one round of the same work.

#include <algorithm>
#include <functional>
#include <list>
#include <thread>

#include "fixture.h"
#include "soak_client.h"

namespace cordon {
namespace {

using SoakClock = std::chrono::steady_clock;

/// What a daemon holds while no call is under way.
struct Holdings {
  size_t memory = 0;
  /// Without the one for each spare, since their number varies.
  size_t descriptors = 0;
  /// The daemon's and the helper's.
  size_t mounts = 0;
  /// With the reaper.
  size_t spares = 0;
  /// Below the spares or beside the helper.
  size_t strays = 0;
};

Holdings holdings_of(pid_t daemon) {
  const pid_t broker = support::children_of(daemon).at(0);
  const pid_t helper = support::children_of(broker).at(0);
  Holdings held{.spares = support::children_of(helper).size()};
  held.strays = std::max(descendants_of(daemon).size(), 2 + held.spares) - 2 - held.spares;
  held.descriptors = descriptors_of(daemon) + descriptors_of(broker) + descriptors_of(helper) - held.spares;
  for (const pid_t pid : {daemon, broker, helper}) {
    held.memory += status_bytes(pid, "RssAnon");
    held.mounts += std::ranges::count(support::proc_file(pid, "mountinfo"), '\n');
  }
  return held;
}

/// The names of what has grown.
std::vector<std::string> leaks_between(const Holdings& first, const Holdings& last) {
  constexpr size_t max_spares = 9;
  // The allocator has an arena for each thread, and their sum wanders by some 5 MiB.
  constexpr size_t memory_slack = 8 * mib;
  std::vector<std::string> leaks;
  if (memory_is_measurable && last.memory > first.memory + memory_slack) leaks.emplace_back("memory");
  if (last.descriptors > first.descriptors) leaks.emplace_back("descriptors");
  if (last.mounts > first.mounts) leaks.emplace_back("mounts");
  if (last.spares > max_spares || last.strays > 0) leaks.emplace_back("processes");
  return leaks;
}

class Soak : public testing::Test {
 protected:
  static constexpr int client_count = 32;

  Soak() {
    for (int number = 0; number < client_count; ++number) SoakClient::furnish(project, number);
    project.commit_all();
    server.emplace(project);
    for (int number = 0; number < client_count; ++number) clients.emplace_back(server->port, number);
  }

  void together(const std::function<void(SoakClient&)>& work) {
    std::vector<std::jthread> threads;
    threads.reserve(clients.size());
    for (SoakClient& client : clients) {
      threads.emplace_back([&] {
        try {
          work(client);
        } catch (const std::exception& failure) {
          ADD_FAILURE() << failure.what();
        }
      });
    }
  }

  /// The daemon reuses its proxy sockets, so it holds as many as it has had commands at once.
  void fill_port_pool() {
    std::vector<std::string> ids(size_t{2} * client_count);
    for (std::string& id : ids)
      id = server->call("", "exec_command", {{"cmd", "exec sleep 600"}, {"yield_time_ms", 0}})
               .str("command_id");
    for (const std::string& id : ids) server->call("", "kill_command", {{"command_id", id}});
  }

  /// Finished commands are kept by design, up to 2,048. Only when that store is full can the counts be flat.
  void work_until_a_command_is_forgotten() {
    const std::string oldest = server->call("", "exec_command", {{"cmd", "true"}}).str("command_id");
    for (int round = 0; server->call("", "write_stdin", {{"command_id", oldest}}).ok(); ++round) {
      ASSERT_LT(round, 32) << "a command is still kept after some 4,500 more";
      together([](SoakClient& client) {
        for (int step = 0; step < 8; ++step) client.random_step();
      });
    }
  }

  /// A command's init and a closed connection take a moment to go.
  Holdings settled() {
    Holdings last;
    eventually([&] {
      const Holdings before = holdings_of(server->process.pid());
      std::this_thread::sleep_for(std::chrono::milliseconds(250));
      last = holdings_of(server->process.pid());
      return last.descriptors == before.descriptors && last.spares == before.spares &&
             last.strays == before.strays;
    });
    return last;
  }

  Holdings report(std::string_view when) {
    const Holdings held = settled();
    int64_t calls = 0;
    for (const SoakClient& client : clients) calls += client.calls();
    fmt::print("{:>10}: {:6} calls, {:5.1f} MiB, {} descriptors, {} mounts, {} spares, {} other processes\n",
               when, calls, static_cast<double>(held.memory) / mib, held.descriptors, held.mounts,
               held.spares, held.strays);
    std::fflush(stdout);
    return held;
  }

  support::Project project;
  std::optional<HttpDaemon> server;
  std::list<SoakClient> clients;
};
using HeavySoak = Soak;

TEST_F(Soak, OneRoundOfEveryStepLeavesNoProcess) {
  together([](SoakClient& client) {
    for (size_t kind = 0; kind < SoakClient::kinds_of_step; ++kind) client.step(kind);
  });
  EXPECT_TRUE(eventually([&] {
    const Holdings held = settled();
    return leaks_between(held, held).empty();
  }));
}

TEST_F(Soak, ItsCheckNoticesWhatACommandStillHolds) {
  clients.front().step(0);
  const Holdings first = settled();
  server->call(
      "", "exec_command",
      {{"cmd", "echo ready; exec sleep 600"}, {"wait_for", "ready"}, {"stdin", std::string(16 * mib, 'x')}});
  std::vector<std::string> expected{"descriptors", "processes"};
  if (memory_is_measurable) expected.insert(expected.begin(), "memory");
  EXPECT_EQ(leaks_between(first, settled()), expected);
}

TEST_F(HeavySoak, NoCallFailsAndNothingGrows) {
  const char* asked = std::getenv("CORDON_SOAK_MINUTES");
  const int minutes = parse_integer<int>(asked != nullptr ? asked : "10").value_or(0);
  ASSERT_GT(minutes, 0) << "the minutes must be a whole number above 0";

  fill_port_pool();
  // The first turnover fills the store of finished commands, and the second lets the heap settle around it.
  for (int turnover = 0; turnover < 2; ++turnover)
    ASSERT_NO_FATAL_FAILURE(work_until_a_command_is_forgotten());
  const Holdings first = report("warmed up");

  for (int minute = 1; minute <= minutes && !HasFailure(); ++minute) {
    together([end = SoakClock::now() + std::chrono::minutes(1)](SoakClient& client) {
      // All step on the same beat, so that calls overlap although the machine is mostly idle.
      for (auto beat = end - std::chrono::minutes(1); SoakClock::now() < end;) {
        client.random_step();
        std::this_thread::sleep_until(beat += std::chrono::seconds(1));
      }
    });
    EXPECT_THAT(leaks_between(first, report(fmt::format("minute {}", minute))), testing::IsEmpty());
  }
  expect_peak_below(server->process.pid(), 128 * mib);
  const std::vector<pid_t> tree = descendants_of(server->process.pid());
  server.reset();
  EXPECT_TRUE(eventually([&] { return std::ranges::all_of(tree, has_ended); }));
}

}  // namespace
}  // namespace cordon
