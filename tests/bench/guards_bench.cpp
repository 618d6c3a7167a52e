#include <thread>

#include <fmt/core.h>

#include "subjects.h"
#include "support/machine.h"

namespace cordon::bench {
namespace {

constexpr std::chrono::milliseconds pause_between_commits{20};

void compare_commits(int folders_of_refs) {
  const std::string cmd = "git commit -q --allow-empty -m x";
  support::Project ours;
  support::Project theirs;
  for (support::Project* project : {&ours, &theirs}) {
    project->environment["SHELL"] = "/bin/bash";
    project->write("README.md", "A small repository, in which git itself is quick.\n");
    project->commit_all();
    project->sh(
        fmt::format("seq {} | sed 's,.*,create refs/heads/t&/x HEAD,' | git update-ref --stdin; sync -f .",
                    folders_of_refs));
  }
  support::Daemon daemon(ours);
  const std::string work = fmt::format("git commit, with {} folders of refs", folders_of_refs);
  const auto medians =
      compare({.work = work,
               .sides = {command_in("cordon", daemon, cmd),
                         {"bare bash", [&] { return spawn_and_wait({"/bin/bash", "-c", cmd}, theirs); }}},
               .rounds = 100,
               .pause = pause_between_commits});
  expect_at_most(work + " ÷ (1.3 × git + 3 ms)", medians[0] / ((1.3 * medians[1]) + 3), 1);
}

/// Cordon cannot tell this process's file from a command's.
void time_holds() {
  const support::Project project;
  make_real_repository(project);
  support::Daemon daemon(project);
  daemon.exec("echo ready; sleep 600", {{"wait_for", "ready"}});
  int round = 0;
  const auto write_and_wait = [&](std::string_view name, bool until_gone) {
    const std::string path = fmt::format("p{}/{}", round, name);
    project.write(path, "{}");
    while (until_gone && support::exists(project.path(path))) std::this_thread::yield();
    return std::string();
  };
  std::vector<Side> sides{{"until it is held", [&] { return write_and_wait(".mcp.json", true); }},
                          {"writing a file", [&] { return write_and_wait("plain.json", false); }}};
  for (Side& side : sides) side.prepare = [&] { project.write(fmt::format("p{}/first", ++round), ""); };
  compare({.work = "a new .mcp.json beside a running command",
           .sides = sides,
           .rounds = 100,
           .pause = std::chrono::milliseconds(60)});
}

const Group guards_group("guards", [] {
  compare_commits(0);
  compare_commits(5000);
  time_holds();
});

}  // namespace
}  // namespace cordon::bench
