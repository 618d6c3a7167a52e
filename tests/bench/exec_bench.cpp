#include <boost/json/serialize.hpp>
#include <fmt/core.h>

#include "base/text.h"
#include "subjects.h"

namespace cordon::bench {
namespace {

constexpr std::chrono::milliseconds pause_between_calls{20};

/// The usual confinement with bubblewrap: every namespace, a read-only system and a writable workspace.
/// It has no terminal, no Landlock and no seccomp, so it does less than Cordon.
std::vector<std::string> in_bubblewrap(const support::Project& project, const std::string& cmd) {
  std::vector<std::string> words;
  for (const std::string_view word : split("/usr/bin/bwrap --unshare-all --die-with-parent --new-session "
                                           "--ro-bind /usr /usr --ro-bind /etc /etc "
                                           "--symlink usr/bin /bin --symlink usr/lib /lib --symlink "
                                           "usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp",
                                           ' ')) {
    words.emplace_back(word);
  }
  const std::string git = project.path(".git");
  words.insert(words.end(), {"--bind", project.workspace, project.workspace, "--ro-bind", git, git,
                             "/bin/bash", "-c", cmd});
  return words;
}

Side program(std::string name, const support::Project& project, std::vector<std::string> words) {
  return {std::move(name), [&project, words = std::move(words)] { return spawn_and_wait(words, project); }};
}

void compare_round_trips() {
  support::Project project;
  // Cordon sets it too. Without it bash looks the user up, which would slow only the peers.
  project.environment["SHELL"] = "/bin/bash";
  make_real_repository(project);
  support::Daemon daemon(project);
  const std::string cmd = "/bin/true";
  const Side ours = command_in("cordon", daemon, cmd);
  const std::vector<Side> sides{ours, program("bare bash", project, {"/bin/bash", "-c", cmd}),
                                program("bubblewrap", project, in_bubblewrap(project, cmd))};

  const auto paused = compare({.work = "exec_command /bin/true, 20 ms apart",
                               .sides = sides,
                               .rounds = 300,
                               .pause = pause_between_calls});
  expect_at_most("command, 20 ms apart ÷ bare spawn", paused[0] / paused[1], 1.1);
  const auto tight =
      compare({.work = "exec_command /bin/true, back to back", .sides = sides, .rounds = 1000, .burst = 50});
  expect_at_most("command, back to back ÷ bubblewrap", tight[0] / tight[2], 0.4);
  compare(
      {.work = "the same beside sandbox-runtime's command line",
       .sides = {ours, program("srt", project,
                               {"node", npm_peer("@anthropic-ai/sandbox-runtime/dist/cli.js"), "-c", cmd})},
       .rounds = 10,
       .burst = 5});

  const std::string line = "cd . && /bin/true";
  const auto with_bash = compare({.work = "exec_command of a line that needs bash, 20 ms apart",
                                  .sides = {command_in("cordon", daemon, line),
                                            program("bare bash", project, {"/bin/bash", "-c", line})},
                                  .rounds = 300,
                                  .pause = pause_between_calls});
  expect_at_most("line that needs bash ÷ bare spawn", with_bash[0] / with_bash[1], 1.1);

  const support::Project large;
  make_real_repository(large);
  for (int i = 0; i < 50'000; ++i)
    large.write(fmt::format("more/{}/{}/file{}.c", i % 50, i % 2500, i), "int x;\n");
  large.commit_all();
  large.sh("sync -f .");
  support::Daemon large_daemon(large);
  const auto sizes = compare({.work = "exec_command /bin/true, 20 ms apart, by the workspace's size",
                              .sides = {command_in("50,000 more files", large_daemon, cmd), ours},
                              .rounds = 200,
                              .pause = pause_between_calls});
  expect_at_most("command among 50,000 files ÷ among few", sizes[0] / sizes[1], 1.2);
}

/// GoogleTest, from the sources that Debian installs with it. Configuring starts many short programs.
void compare_builds() {
  const support::Project project;
  project.sh("cp -r /usr/src/googletest/. .");
  project.commit_all();
  support::Daemon daemon(project);
  const std::string cmd =
      "cmake -B out -G Ninja -DBUILD_GMOCK=OFF > /dev/null && ninja -C out > /dev/null && ls out/lib | cat";
  std::vector<Side> sides{command_in("cordon", daemon, cmd),
                          program("outside", project, {"/bin/bash", "-c", cmd})};
  for (Side& side : sides) side.prepare = [&] { project.sh("rm -rf out"); };
  const auto medians = compare({.work = "configuring and building GoogleTest", .sides = sides, .rounds = 11});
  expect_at_most("C++ build ÷ the same outside", medians[0] / medians[1], 1.03);
}

const Group exec_group("exec", compare_round_trips);
const Group build_group("build", compare_builds);

}  // namespace
}  // namespace cordon::bench
