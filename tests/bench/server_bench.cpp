#include <atomic>
#include <mutex>
#include <stdexcept>
#include <thread>

#include <fmt/core.h>

#include "http_client/client.h"
#include "subjects.h"
#include "support/machine.h"
#include "support/processes.h"

namespace cordon::bench {
namespace {

using namespace std::chrono_literals;

void measure_many_clients() {
  constexpr int clients = 200;
  constexpr auto duration = 10s;
  const support::Project project;
  make_real_repository(project);
  write_log_file(project, "ten.txt", 10'000);
  const std::string expected = project.read("ten.txt");
  const support::Child server({support::cordon_program(), "--port", "0"}, project.environment,
                              project.workspace);
  if (!support::eventually([&] { return http_client::port_in(server.errors()) != 0; }))
    throw std::runtime_error("the server did not start: " + server.errors());
  const uint16_t port = http_client::port_in(server.errors());

  const std::string request = http_client::post_text(
      R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read_file","arguments":{"path":"ten.txt"}}})");
  const http_client::Response first = http_client::Client(port).exchange(request);
  if (first.at("result/structuredContent/content").as_string() != expected)
    throw std::runtime_error("a wrong answer");

  std::mutex mutex;
  std::vector<double> times;
  std::atomic<int> failures = 0;
  const auto end = std::chrono::steady_clock::now() + duration;
  const auto keep_calling = [&] {
    std::vector<double> own;
    try {
      http_client::Client client(port);
      while (std::chrono::steady_clock::now() < end)
        own.push_back(
            milliseconds_of([&] { failures += client.exchange(request).body == first.body ? 0 : 1; }));
    } catch (const std::exception&) {
      ++failures;
    }
    const std::scoped_lock lock(mutex);
    times.insert(times.end(), own.begin(), own.end());
  };
  const double took = milliseconds_of([&] {
    std::vector<std::jthread> threads(clients);
    for (std::jthread& thread : threads) thread = std::jthread(keep_calling);
  });
  fmt::print(
      "\n{} HTTP clients reading 10 KB for 10 s\n  {:.0f} requests a second   p50 {:.1f} ms   p99 {:.1f} ms  "
      " {} failed\n",
      clients, static_cast<double>(times.size()) * 1000 / took, percentile(times, 50), percentile(times, 99),
      failures.load());
  if (failures > 0) throw std::runtime_error("requests failed");
}

void measure_ping_under_load() {
  const support::Project project;
  project.sh("cp -r /usr/src/googletest/googletest/. .");
  project.write(
      "compile.sh",
      "for core in $(seq $(nproc)); do\n"
      "  for round in 1 2 3 4 5; do g++ -O2 -I. -Iinclude -c src/gtest-all.cc -o /dev/null; done &\n"
      "done; wait\n");
  support::Daemon daemon(project);
  const std::string id = daemon.exec("bash compile.sh", {{"yield_time_ms", 1000}}).str("command_id");
  std::vector<double> times(1000);
  for (double& time : times) {
    std::this_thread::sleep_for(10ms);
    time = milliseconds_of([&] { daemon.receive(daemon.send("ping")).at("result"); });
  }
  if (daemon.call("write_stdin", {{"command_id", id}, {"yield_time_ms", 0}}).str("status") != "running")
    throw std::runtime_error("the compilers stopped early");
  fmt::print("\nping while every core compiles in the sandbox\n  p50 {:.3f} ms\n", percentile(times, 50));
  expect_at_most("ping beside compilers, p99 in ms", percentile(times, 99), 20);
}

/// Init cannot be traced, which for any user but root also closes its smaps. Its RSS then stands in, and is
/// never less.
double proportional_memory(pid_t pid) {
  double total = ::access(fmt::format("/proc/{}/environ", pid).c_str(), R_OK) == 0
                     ? megabytes_in(pid, "smaps_rollup", "Pss")
                     : megabytes_in(pid, "status", "VmRSS");
  for (const pid_t child : support::children_of(pid)) total += proportional_memory(child);
  return total;
}

void measure_idle_memory() {
  const support::Project project;
  make_real_repository(project);
  support::Daemon daemon(project);
  for (const support::Reply& reply :
       {daemon.exec("ls"), daemon.call("git_status"), daemon.call("search_text", {{"query", "Landlock"}}),
        daemon.call("read_file", {{"path", "README.md"}}),
        daemon.call("apply_patch", {{"patch", "*** Begin Patch\n*** Add File: new\n+x\n*** End Patch\n"}})}) {
    if (!reply.ok()) throw std::runtime_error(reply.text());
  }
  std::this_thread::sleep_for(1s);
  fmt::print("\nidle after a command, a git tool, a search, a read and a patch\n");
  expect_at_most("idle memory with helpers, MB of PSS", proportional_memory(daemon.process().pid()), 30);
}

const Group http_group("http", measure_many_clients);
const Group ping_group("ping", measure_ping_under_load);
const Group memory_group("memory", measure_idle_memory);

}  // namespace
}  // namespace cordon::bench
