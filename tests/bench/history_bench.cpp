// What the history costs, beside a daemon that has it off.
#include <cstdlib>
#include <memory>

#include <fmt/core.h>

#include "base/text.h"
#include "harness.h"
#include "subjects.h"
#include "support/machine.h"

namespace cordon::bench {
namespace {

/// Two daemons in two equal workspaces, so that neither sees the other's work.
struct OnAndOff {
  explicit OnAndOff(const std::function<void(const support::Project&)>& fill) {
    for (const support::Project* project : {&with, &without}) fill(*project);
    with.sh("sync -f .");
    on.emplace(with, std::vector<std::string>{"--permission-mode", "trusted"});
    off.emplace(without, std::vector<std::string>{"--permission-mode", "trusted", "--history", "off"});
  }

  /// Gives the two medians.
  std::vector<double> time(const std::string& work, const std::string& cmd, int rounds,
                           const std::string& untimed = "") {
    std::vector<Side> sides{command_in("history on", *on, cmd), command_in("off", *off, cmd)};
    if (!untimed.empty()) {
      sides[0].prepare = [&] { on->exec(untimed); };
      sides[1].prepare = [&] { off->exec(untimed); };
    }
    return compare({.work = work, .sides = sides, .rounds = rounds, .pause = std::chrono::milliseconds(20)});
  }

  support::Project with;
  support::Project without;
  std::optional<support::Daemon> on;
  std::optional<support::Daemon> off;
};

void compare_commands_among(int files) {
  OnAndOff pair([&](const support::Project& project) {
    for (int i = 0; i < files; ++i)
      project.write(fmt::format("src/{}/{}/file{}.c", i / 2000, i / 20, i),
                    fmt::format("int x{};\n", i % 1000));
    project.sh(
        "git init -q; git config gc.auto 0; git -c core.bigFileThreshold=1 add -A; git commit -qm Start");
  });
  const auto idle = pair.time(fmt::format("/bin/true among {} files", files), "/bin/true", 400);
  expect_at_most("ms that the history adds to a command that changes nothing", idle[0] - idle[1], 0.2);
  const auto busy = pair.time(fmt::format("changing 10 of {} files", files),
                              "for i in {0..9}; do seq $RANDOM 33000 | tail -n 800 >src/0/$i/file$((i * "
                              "20)).c; echo $$ $RANDOM >>src/0/$i/file$((i * 20)).c; done",
                              100);
  expect_at_most("ms that the history adds to a command that changes 10 files", busy[0] - busy[1], 5);
  expect_at_most("MB of the daemon's peak memory", megabytes_in(pair.on->process().pid(), "status", "VmHWM"),
                 100);
}

void compare_builds_with_history() {
  OnAndOff pair([](const support::Project& project) {
    project.sh("cp -r /usr/src/googletest/. .");
    project.commit_all();
  });
  const auto medians = pair.time(
      "configuring and building GoogleTest",
      "cmake -B out -G Ninja -DBUILD_GMOCK=OFF >/dev/null && ninja -C out >/dev/null", 7, "rm -rf out");
  expect_at_most("C++ build with the history ÷ without", medians[0] / medians[1], 1.03);
}

/// The packages of the interop tests, from a cache in the workspace.
void compare_npm_with_history() {
  const std::string cache(
      trim(support::run({"npm", "config", "get", "cache"},
                        {{"PATH", std::getenv("PATH")}, {"HOME", std::getenv("HOME")}}, "/")
               .output));
  OnAndOff pair([&](const support::Project& project) {
    project.sh(
        fmt::format("cp {}/tests/bench/peers/package*.json .; mkdir .cache; cp -r {}/_cacache .cache; printf "
                    "'node_modules\\n.cache\\n' >.gitignore",
                    support::source_folder(), cache));
    project.commit_all();
  });
  const auto medians = pair.time(
      "npm ci", "npm ci --offline --cache .cache --ignore-scripts --no-audit --no-fund --silent", 15);
  expect_at_most("npm ci with the history ÷ without", medians[0] / medians[1], 1.03);
}

void measure_first_command() {
  const support::Project project;
  // Git then writes one pack, as a server would send it, and not 80,000 loose objects.
  project.sh(
      fmt::format("git init -q ../outside; git -C ../outside -c core.compression=1 -c "
                  "core.bigFileThreshold=1 --work-tree='{}' add -Af",
                  std::getenv("CORDON_BENCH_LINUX")));
  project.sh(
      "git -C ../outside -c gc.auto=0 commit -qm Linux; git -c pack.window=0 clone -q --no-local ../outside "
      ".");
  project.sh("sync -f .");
  std::optional<support::Daemon> daemon;
  const auto first_command = [&](std::string name, std::vector<std::string> flags) {
    return Side{.name = std::move(name),
                .run =
                    [&, flags = std::move(flags)] {
                      return daemon.emplace(project, flags).exec("echo ran").str("stdout");
                    },
                .prepare =
                    [&] {
                      daemon.reset();
                      project.sh("rm -rf ~/.local/state/cordon");
                    }};
  };
  const auto medians =
      compare({.work = "the first command in a clone of Linux",
               .sides = {first_command("history on", {}), first_command("off", {"--history", "off"})},
               .rounds = 5});
  expect_at_most("ms until the first command has run", medians[0], 1000);

  daemon.emplace(project).exec("true");
  // A file that has another name takes no new space.
  const double store = std::stod(project.sh(
      "find ~/.local/state/cordon -links 1 -printf '%k\\n' | awk '{ sum += $1 } END { print sum }'"));
  expect_at_most("% of the tree that the store takes",
                 100 * store / std::stod(project.sh("du -sk --exclude=.git .")), 1);
}

void compare_patches_by_entries() {
  const support::Project full;
  const support::Project empty;
  support::Daemon full_daemon(full);
  support::Daemon empty_daemon(empty);
  size_t count = 0;
  const auto patching = [&](std::string name, support::Daemon& daemon) {
    return Side{std::move(name), [&] {
                  return daemon
                      .call("apply_patch", {{"path", fmt::format("d/{}", ++count)}, {"new_text", "x\n"}})
                      .code();
                }};
  };
  patching("", full_daemon).run();
  full.sh(R"(python3 - ~/.local/state/cordon/*/history/history.db <<'END'
import sqlite3, sys
sqlite3.connect(sys.argv[1]).executescript("""
  WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 50000)
  INSERT INTO entries SELECT i, kind, time, caller, i, 0, i, i, fields FROM n, entries;
  INSERT INTO changes SELECT id, path, changes.fields FROM entries, changes WHERE id > 1;""")
END)");
  const auto medians =
      compare({.work = "a patch, by the length of the history",
               .sides = {patching("50,000 entries", full_daemon), patching("none", empty_daemon)},
               .rounds = 200});
  expect_at_most("patch at 50,000 entries ÷ at none", medians[0] / medians[1], 1.1);
}

const Group history_group("history", [] {
  compare_commands_among(1000);
  compare_patches_by_entries();
});
const Group large_history_group("history-large", [] {
  measure_first_command();
  compare_commands_among(300'000);
});
const Group history_builds_group("history-builds", [] {
  compare_builds_with_history();
  compare_npm_with_history();
});

}  // namespace
}  // namespace cordon::bench
