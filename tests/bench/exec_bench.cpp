#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <stdexcept>

#include <fmt/core.h>

#include "base/io.h"
#include "base/text.h"
#include "harness.h"
#include "support/daemon.h"
#include "support/machine.h"

namespace cordon::bench {
namespace {

/// The least that any caller must do: spawn, read the output to its end, and wait.
std::string spawn_and_wait(std::vector<std::string> words, const support::Project& project) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : project.environment) variables.push_back(name + "=" + value);
  const auto pointers = [](std::vector<std::string>& strings) {
    std::vector<char*> list(strings.size() + 1, nullptr);
    std::ranges::transform(strings, list.begin(), [](std::string& text) { return text.data(); });
    return list;
  };
  Pipe output = make_pipe().value();
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_adddup2(&actions, output.write.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_addchdir_np(&actions, project.workspace.c_str());
  pid_t pid = 0;
  const int error = ::posix_spawn(&pid, words[0].c_str(), &actions, nullptr, pointers(words).data(),
                                  pointers(variables).data());
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::runtime_error("cannot start " + words[0]);
  output.write.reset();
  const std::string text = read_all(output.read.get(), mib).value();
  int status = 0;
  ::waitpid(pid, &status, 0);
  return fmt::format("{} {}", WEXITSTATUS(status), text);
}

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

void compare_round_trips() {
  const support::Project project;
  for (int i = 0; i < 200; ++i) project.write(fmt::format("src/part{}/file{}.c", i % 10, i), "int x;\n");
  project.commit_all();
  support::Daemon daemon(project);

  const std::string cmd = "/bin/true";
  const std::string user = ::geteuid() == 0 ? "root" : "an ordinary user";
  const std::vector<Side> sides{
      {"cordon",
       [&] {
         const support::Reply reply = daemon.call("exec_command", {{"cmd", cmd}});
         return fmt::format("{} {}", reply.number("exit_code"), reply.str("stdout"));
       }},
      {"bare bash", [&] { return spawn_and_wait({"/bin/bash", "-c", cmd}, project); }},
      {"bubblewrap", [&] { return spawn_and_wait(in_bubblewrap(project, cmd), project); }}};

  const auto paused = compare({.work = "exec_command /bin/true, 20 ms apart, as " + user,
                               .sides = sides,
                               .rounds = 200,
                               .pause = std::chrono::milliseconds(20)});
  expect_ratio("against bubblewrap", paused[0] / paused[2], 1);
  const auto tight = compare({.work = "exec_command /bin/true, back to back, as " + user,
                              .sides = sides,
                              .rounds = 500,
                              .burst = 50});
  expect_ratio("against bubblewrap", tight[0] / tight[2], 1);
}

const Group exec_group("exec", compare_round_trips);

}  // namespace
}  // namespace cordon::bench
