#pragma once

#include <sys/resource.h>
#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include "../server/http_daemon.h"
#include "base/io.h"
#include "base/text.h"
#include "support/processes.h"
#include "support/sanitizer.h"

namespace cordon {

using support::eventually;
using support::Reply;
using testing::HasSubstr;

inline boost::json::object patch_of(std::string_view blocks) {
  return {{"patch", fmt::format("*** Begin Patch\n{}*** End Patch\n", blocks)}};
}

inline boost::json::object adding(std::string_view path) {
  return patch_of(fmt::format("*** Add File: {}\n+new\n", path));
}

/// A field of /proc/PID/status that counts kB.
inline size_t status_bytes(pid_t pid, std::string_view field) {
  const std::string text = support::proc_file(pid, "status");
  return std::stoul(text.substr(text.find(fmt::format("\n{}:", field))).substr(field.size() + 2)) * kib;
}

inline size_t descriptors_of(pid_t pid) {
  const std::string folder = fmt::format("/proc/{}/fd", pid);
  // Since Linux 6.2 the folder's size is the count, which needs no right to list it.
  struct stat status{};
  if (::stat(folder.c_str(), &status) == 0 && status.st_size > 0) return status.st_size;
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

using support::descendants_of;
using support::has_ended;

/// Waits until a process has used no CPU time for a moment.
inline void wait_until_quiet(pid_t pid) {
  const auto ticks = [&] {
    const std::string status = support::proc_file(pid, "stat");
    const auto fields = split(std::string_view(status).substr(status.rfind(')')), ' ');
    return fmt::format("{} {}", fields.at(12), fields.at(13));
  };
  eventually([&] {
    const std::string before = ticks();
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    return ticks() == before;
  });
}

/// Sets a process's soft limit, and gives the one before.
inline rlim_t set_soft_limit(pid_t pid, decltype(RLIMIT_NOFILE) resource, rlim_t value) {
  rlimit limit{};
  EXPECT_EQ(::prlimit(pid, resource, nullptr, &limit), 0);
  const rlim_t before = std::exchange(limit.rlim_cur, std::min(value, limit.rlim_max));
  EXPECT_EQ(::prlimit(pid, resource, &limit, nullptr), 0);
  return before;
}

inline const bool memory_is_measurable = support::sanitized_programs() == nullptr;

/// Prints the most memory that a daemon has held, which must be below `ceiling`.
inline void expect_peak_below(pid_t pid, size_t ceiling) {
  const size_t peak = status_bytes(pid, "VmHWM");
  fmt::print("The daemon's peak memory: {} MiB\n", peak / mib);
  EXPECT_TRUE(!memory_is_measurable || peak < ceiling) << "the ceiling is " << ceiling / mib << " MiB";
}

/// A repository with one commit, and a daemon for it.
class Fault : public testing::Test {
 protected:
  Fault() {
    project.write("src/a.txt", "alpha\n");
    project.commit_all();
  }

  Reply call(std::string_view tool, boost::json::object arguments = {}) {
    return served().call(tool, std::move(arguments));
  }
  Reply exec(std::string_view cmd, boost::json::object more = {}) {
    return served().exec(cmd, std::move(more));
  }
  pid_t pid() { return served().process().pid(); }
  support::Daemon& served() { return daemon ? *daemon : daemon.emplace(project); }

  /// Gives the id of a command that stays.
  std::string start_sleeper() {
    return exec("echo ready; exec sleep 600", {{"wait_for", "ready"}}).str("command_id");
  }

  /// A command, a patch, a read, a search and a git tool all work, and on the same folder.
  void expect_all_works() {
    const std::string name = fmt::format("proof{}", ++proofs_);
    const Reply patched = call("apply_patch", adding(name));
    ASSERT_TRUE(patched.ok()) << patched;
    EXPECT_EQ(project.read(name), "new\n");
    EXPECT_EQ(exec("cat " + name).str("stdout"), "new\n");
    EXPECT_EQ(call("read_file", {{"path", name}}).str("content"), "new\n");
    EXPECT_EQ(call("search_text", {{"query", "new"}, {"glob", name}}).number("total_matches"), 1);
    EXPECT_THAT(call("git_status").each("entries", "path"), testing::Contains(name));
  }

  static void expect_refusal(const Reply& reply, std::string_view code, const std::string& cause) {
    EXPECT_EQ(reply.code(), code) << reply;
    EXPECT_THAT(reply.text(), HasSubstr(cause));
  }

  support::Project project;
  std::optional<support::Daemon> daemon;

 private:
  int proofs_ = 0;
};

}  // namespace cordon
