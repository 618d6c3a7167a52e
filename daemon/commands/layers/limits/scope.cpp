#include "commands/layers/limits/scope.h"

#include <unistd.h>

#include <cstdlib>

#include "base/io.h"
#include "base/log.h"
#include "commands/layers/limits/subtree.h"
#include "sandbox/proxy/users_programs.h"

namespace cordon::limits {
namespace {

/// Not from PATH, which may lead into the workspace.
constexpr const char* busctl = "/usr/bin/busctl";
constexpr int max_waits_of_a_millisecond = 2000;

/// Only from a terminal's scope or a desktop application's unit. A service must be able to stop what it
/// started.
bool may_leave(const Cgroup& own) {
  const Machine machine = inspect_machine();
  const char* main_process = std::getenv("SYSTEMD_EXEC_PID");
  return (own.name().ends_with(".scope") || own.name().starts_with("app-")) &&
         (main_process == nullptr || main_process != std::to_string(::getpid())) && !has_delegated_cgroup() &&
         own.read("cpu.max").value_or("max").starts_with("max") &&
         own_share_of(machine).memory == machine.memory;
}

}  // namespace

void enter_own_scope() {
  const char* runtime = std::getenv("XDG_RUNTIME_DIR");
  const std::string folder = runtime != nullptr ? runtime : fmt::format("/run/user/{}", ::getuid());
  if (!path_exists(folder + "/systemd/private") || !may_leave(find_own_cgroup().value_or(Cgroup("/"))))
    return;
  const std::string pid = std::to_string(::getpid());
  const std::string unit = fmt::format("cordon-{}.scope", pid);
  const auto asked =
      proxy::Account{"/", {{"XDG_RUNTIME_DIR", folder}}}.run({{busctl,
                                                               "--user",
                                                               "--timeout=2",
                                                               "call",
                                                               "org.freedesktop.systemd1",
                                                               "/org/freedesktop/systemd1",
                                                               "org.freedesktop.systemd1.Manager",
                                                               "StartTransientUnit",
                                                               "ssa(sv)a(sa(sv))",
                                                               unit,
                                                               "fail",
                                                               "3",
                                                               "PIDs",
                                                               "au",
                                                               "1",
                                                               pid,
                                                               "Delegate",
                                                               "b",
                                                               "true",
                                                               "CollectMode",
                                                               "s",
                                                               "inactive-or-failed",
                                                               "0"}});
  if (!asked) return log::debug("systemd gave no scope: {}", asked.error().message);
  // The call only queues a job.
  for (int waits = 0;
       waits < max_waits_of_a_millisecond && find_own_cgroup().value_or(Cgroup("/")).name() != unit; ++waits)
    ::usleep(1000);
}

}  // namespace cordon::limits
