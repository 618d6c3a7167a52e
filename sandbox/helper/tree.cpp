#include "tree.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "base/io.h"
#include "base/text.h"

namespace cordon::sandbox {
namespace {

bool has_own_pid_namespace() {
  return ::getpid() == 1;
}

std::vector<pid_t> numbers_in(const std::string& folder) {
  const Fd fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  std::vector<pid_t> numbers;
  for (const std::string& name : list_names(fd.get()).value_or(std::vector<std::string>())) {
    if (const auto number = parse_integer<pid_t>(name)) numbers.push_back(*number);
  }
  return numbers;
}

std::vector<pid_t> descendants() {
  std::vector<pid_t> found{::getpid()};
  for (size_t next = 0; next < found.size(); ++next) {
    for (const pid_t thread : threads_of(found[next])) {
      const std::string children = read_task_file(thread, "children");
      for (const std::string_view child : split(children, ' ')) {
        if (const auto pid = parse_integer<pid_t>(child)) found.push_back(*pid);
      }
    }
  }
  return found;
}

}  // namespace

Result<> adopt_orphans() {
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0) return fail_errno("cannot adopt orphans");
  if (::access("/proc/thread-self/children", R_OK) != 0)
    return fail_errno("cannot list a process's children");
  return {};
}

std::vector<pid_t> tree_processes() {
  std::vector<pid_t> processes = has_own_pid_namespace() ? numbers_in("/proc") : descendants();
  std::erase(processes, ::getpid());
  return processes;
}

std::vector<pid_t> threads_of(pid_t process) {
  return numbers_in(fmt::format("/proc/{}/task", process));
}

std::string read_task_file(pid_t task, std::string_view name) {
  return read_file_at(AT_FDCWD, fmt::format("/proc/{0}/task/{0}/{1}", task, name), mib).value_or("");
}

void signal_tree(int signal) {
  if (has_own_pid_namespace()) {
    // From PID 1, -1 means every other process of its namespace.
    ::kill(-1, signal);
    return;
  }
  for (const pid_t process : tree_processes()) ::kill(process, signal);
}

void end_tree() {
  if (has_own_pid_namespace()) return;
  // A process that forks meanwhile leaves an orphan, which the next round finds.
  for (;;) {
    signal_tree(SIGKILL);
    pid_t reaped = 0;
    while ((reaped = ::waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) {
    }
    if (reaped < 0) return;
    ::usleep(500);
  }
}

}  // namespace cordon::sandbox
