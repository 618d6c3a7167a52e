// Many daemons on one machine, each with a workspace of its own. `./dev density` runs it, and prints what
// they cost. Only a failed call fails it.

#include <algorithm>
#include <atomic>
#include <csignal>
#include <list>

#include "fixture.h"
#include "soak_client.h"

namespace cordon {
namespace {

using DensityClock = std::chrono::steady_clock;

double seconds_since(DensityClock::time_point start) {
  return std::chrono::duration<double>(DensityClock::now() - start).count();
}

/// The number after "`field`:" at the start of a line. 0 where there is none, as for a process that has
/// ended.
double field_in(const std::string& text, std::string_view field) {
  const size_t start = text.find(fmt::format("\n{}:", field));
  return start == std::string::npos ? 0 : std::stod(text.substr(start + field.size() + 2));
}

double megabytes_in(const std::string& text, std::string_view field) {
  return field_in(text, field) * kib / 1e6;
}

/// What the whole machine's kernel holds and cannot give back. Namespaces and mounts are part of it.
double kernel_megabytes() {
  const std::string text = support::read_file("/proc/meminfo");
  double sum = 0;
  for (const char* field : {"SUnreclaim", "KernelStack", "PageTables", "Percpu"})
    sum += megabytes_in(text, field);
  return sum;
}

/// A copy of `model`, with a daemon once it is started.
struct DenseWorkspace {
  explicit DenseWorkspace(const support::Project& model) {
    project.sh(fmt::format("cp -a '{}/.' .; git update-index -q --refresh", model.workspace));
  }

  /// Gives the seconds from starting the daemon to the result of its first command.
  double start() {
    const DensityClock::time_point began = DensityClock::now();
    // Linux shares the processor among sessions first. In the test's own, all daemons together would get as
    // much as one of their commands, whereas a service or a pod has a share to itself.
    const Reply first =
        daemon.emplace(project, std::vector<std::string>(), "setsid")
            .call("", "exec_command", {{"cmd", "echo $CORDON_SANDBOX"}, {"yield_time_ms", 45'000}});
    EXPECT_EQ(first.str("stdout"), "full\n");
    return seconds_since(began);
  }

  support::Project project;
  std::optional<HttpDaemon> daemon;
};

/// The mean over some daemons, each with its helpers and spares.
struct DensityCost {
  explicit DensityCost(const std::list<DenseWorkspace>& workspaces) {
    for (const DenseWorkspace& workspace : workspaces) {
      const pid_t daemon = workspace.daemon->process.pid();
      add(daemon, 1 / static_cast<double>(workspaces.size()));
      for (const pid_t pid : descendants_of(daemon)) add(pid, 1 / static_cast<double>(workspaces.size()));
    }
  }

  void add(pid_t pid, double weight) {
    processes += weight;
    threads += weight * field_in(support::proc_file(pid, "status"), "Threads");
    megabytes += weight * megabytes_in(support::proc_file(pid, "smaps_rollup"), "Pss");
    std::error_code has_gone;
    for (const auto& fd : std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", pid), has_gone))
      inotify_instances += std::filesystem::read_symlink(fd, has_gone) == "anon_inode:inotify" ? weight : 0;
    // Its first number is the thread's nanoseconds on a processor.
    for (const auto& task :
         std::filesystem::directory_iterator(fmt::format("/proc/{}/task", pid), has_gone)) {
      const std::string times =
          support::proc_file(pid, fmt::format("task/{}/schedstat", task.path().filename().string()));
      cpu_seconds += times.empty() ? 0 : weight * std::stod(times) / 1e9;
    }
  }

  double processes = 0;
  double threads = 0;
  double megabytes = 0;
  double inotify_instances = 0;
  double cpu_seconds = 0;
};

void report_idle_cost(std::string_view when, const std::list<DenseWorkspace>& workspaces,
                      double kernel_before) {
  std::this_thread::sleep_for(std::chrono::seconds(5));
  const DensityClock::time_point began = DensityClock::now();
  const DensityCost before(workspaces);
  std::this_thread::sleep_until(began + std::chrono::seconds(10));
  const double seconds = seconds_since(began);
  const DensityCost cost(workspaces);
  ASSERT_TRUE(cost.megabytes > 0 && cost.threads > 0 && cost.cpu_seconds > 0) << "/proc gave no figures";
  fmt::print(
      "Each idle workspace {}: {:.1f} MB of PSS, {:.1f} MB in the kernel, {:.1f} processes, {:.1f} threads, "
      "{:.1f} inotify instances, {:.3f}% of a core\n",
      when, cost.megabytes, (kernel_megabytes() - kernel_before) / static_cast<double>(workspaces.size()),
      cost.processes, cost.threads, cost.inotify_instances,
      100 * (cost.cpu_seconds - before.cpu_seconds) / seconds);
  std::fflush(stdout);
}

/// Each agent takes every kind of step once, as fast as the answers come. They start with different kinds, as
/// real ones would.
void work_in_all_at_once(std::list<DenseWorkspace>& workspaces) {
  std::atomic<int64_t> calls = 0;
  std::atomic<size_t> finished = 0;
  const DensityClock::time_point began = DensityClock::now();
  std::list<std::jthread> threads;
  for (DenseWorkspace& workspace : workspaces) {
    threads.emplace_back([&, number = threads.size()] {
      try {
        SoakClient client(workspace.daemon->port, 0);
        for (size_t step = 0; step < SoakClient::kinds_of_step; ++step)
          client.step((number + step) % SoakClient::kinds_of_step);
        calls += client.calls();
        ++finished;
      } catch (const std::exception& failure) {
        ADD_FAILURE() << failure.what() << "\n" << workspace.daemon->process.errors();
      }
    });
  }
  threads.clear();
  fmt::print("All at work: {} of {} finished, with {} right answers in {:.1f} s\n", finished.load(),
             workspaces.size(), calls.load(), seconds_since(began));
}

TEST(HeavyDensity, EveryDaemonWorksWhileAllTheOthersDo) {
  ASSERT_EQ(::geteuid(), 0) << "Only root can read the memory and descriptors of a confined daemon";
  const char* asked = std::getenv("CORDON_DENSITY_DAEMONS");
  const size_t count = parse_integer<size_t>(asked != nullptr ? asked : "200").value_or(0);
  ASSERT_TRUE(count >= 1 && count <= 1000) << "The number of daemons must be from 1 to 1000, not " << asked;
  set_soft_limit(0, RLIMIT_NOFILE, 8192);

  const support::Project model;
  model.sh(fmt::format("git config --global safe.directory '*'; git clone -q --depth 1 'file://{}' .",
                       support::source_folder()));
  SoakClient::furnish(model, 0);
  model.commit_all();
  std::list<DenseWorkspace> workspaces;
  while (workspaces.size() < count) workspaces.emplace_back(model);
  // Otherwise the first daemons' writes would wait for all those copies.
  model.sh("sync --file-system .");

  const double kernel_before = kernel_megabytes();
  std::vector<double> starts;
  starts.reserve(count);
  for (DenseWorkspace& workspace : workspaces) starts.push_back(workspace.start());
  std::ranges::sort(starts);
  fmt::print("From start to the first confined command's result: median {:.0f} ms, slowest {:.0f} ms\n",
             1000 * starts[count / 2], 1000 * starts.back());
  report_idle_cost("after one command", workspaces, kernel_before);
  work_in_all_at_once(workspaces);
  report_idle_cost("after that work", workspaces, kernel_before);

  for (const DenseWorkspace& workspace : workspaces) EXPECT_EQ(workspace.daemon->get("/readyz").status, 200);
  for (const DenseWorkspace& workspace : workspaces) ::kill(workspace.daemon->process.pid(), SIGTERM);
  for (DenseWorkspace& workspace : workspaces) EXPECT_EQ(workspace.daemon->process.wait(), 0);
}

}  // namespace
}  // namespace cordon
