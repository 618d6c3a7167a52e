#include "command.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>

#include "base/io.h"
#include "landlock.h"

namespace cordon::sandbox {
namespace {

/// The arguments of execve.
struct Invocation {
  const char* program = nullptr;
  std::vector<char*> argv;
  std::vector<char*> environment;
};

/// Shared with the child, which runs in init's memory until it executes.
struct Spawn {
  const Execution& execution;
  const OpenStreams& streams;
  LaunchDescriptors descriptors;
  int ruleset;
  Invocation shortcut;
  Invocation regular;

  const char* failed_step = nullptr;
  int error = 0;
};

std::vector<char*> null_terminated(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

bool is_executable_file(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && !S_ISDIR(status.st_mode) &&
         ::faccessat(AT_FDCWD, path.c_str(), X_OK, AT_EACCESS) == 0;
}

/// Has no program if there is no shortcut to take. Points into `added`.
Invocation shortcut_invocation(const Execution& execution, std::vector<std::string>& added) {
  const auto program = std::ranges::find_if(execution.shortcut.places, is_executable_file);
  std::array<char, PATH_MAX> folder;
  if (program == execution.shortcut.places.end() || ::getcwd(folder.data(), folder.size()) == nullptr)
    return {};
  added = {fmt::format("PWD={}", folder.data()), "SHLVL=0", "_=" + *program};
  Invocation call{program->c_str(), null_terminated(execution.shortcut.argv),
                  null_terminated(execution.environment)};
  for (std::string& entry : added) call.environment.insert(call.environment.end() - 1, entry.data());
  return call;
}

/// Returns only on failure, with the step that failed.
const char* execute(const Spawn& spawn) {
  if (spawn.descriptors.cgroup >= 0 && ::write(spawn.descriptors.cgroup, "0", 1) != 1)
    return "join the cgroup";
  const rlimit processes{spawn.execution.max_processes, spawn.execution.max_processes};
  if (processes.rlim_max != 0 && ::setrlimit(RLIMIT_NPROC, &processes) != 0) return "limit the processes";
  if (spawn.execution.niceness > 0 &&
      ::setpriority(PRIO_PROCESS, 0, ::getpriority(PRIO_PROCESS, 0) + spawn.execution.niceness) != 0) {
    return "lower the priority";
  }
  if (::setpgid(0, 0) != 0) return "start a process group";
  // Every signal is still blocked, so SIGTTOU cannot stop this.
  const Fd& terminal = spawn.streams.terminal;
  if (terminal && ::tcsetpgrp(terminal.get(), ::getpid()) != 0) return "take the terminal's foreground";
  for (int fd = 0; fd < 3; ++fd) {
    if (::dup2(spawn.streams.standard[fd].get(), fd) < 0) return "connect the standard streams";
  }
  if (::close_range(3, ~0U, CLOSE_RANGE_CLOEXEC) != 0) return "close init's descriptors";
  if (spawn.ruleset >= 0 && !enter_domain(spawn.ruleset)) return "enter the Landlock domain";

  sigset_t none;
  ::sigemptyset(&none);
  if (::sigprocmask(SIG_SETMASK, &none, nullptr) != 0) return "unblock signals";
  if (spawn.descriptors.program >= 0) {
    ::execveat(spawn.descriptors.program, "", spawn.regular.argv.data(), spawn.regular.environment.data(),
               AT_EMPTY_PATH);
    return "execute the program";
  }
  for (const Invocation* call : {&spawn.shortcut, &spawn.regular}) {
    if (call->program != nullptr) ::execve(call->program, call->argv.data(), call->environment.data());
  }
  return "execute the program";
}

int child_main(void* argument) {
  Spawn& spawn = *static_cast<Spawn*>(argument);
  spawn.failed_step = execute(spawn);
  spawn.error = errno;
  ::_exit(127);
}

}  // namespace

Result<pid_t> spawn_command(const Execution& execution, const LaunchDescriptors& descriptors,
                            const OpenStreams& streams, int ruleset) {
  if (::chdir(execution.workdir.c_str()) != 0) return fail_errno("cannot enter {}", execution.workdir);
  std::vector<std::string> added;
  Spawn spawn{
      execution,
      streams,
      descriptors,
      ruleset,
      shortcut_invocation(execution, added),
      {execution.program.c_str(), null_terminated(execution.argv), null_terminated(execution.environment)}};
  alignas(64) static std::array<char, 64 * kib> stack;
  const pid_t pid =
      ::clone(child_main, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &spawn);
  if (pid < 0) return fail_errno("cannot fork the command");
  if (spawn.failed_step != nullptr) {
    return std::unexpected(system_error(spawn.error, fmt::format("cannot {}", spawn.failed_step)));
  }
  return pid;
}

}  // namespace cordon::sandbox
