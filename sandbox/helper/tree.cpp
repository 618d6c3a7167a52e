#include "tree.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <csignal>

#include "base/io.h"
#include "base/text.h"

namespace cordon::sandbox {
namespace {

std::vector<pid_t> numbers_in(const std::string& folder) {
  const Fd fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  std::vector<pid_t> numbers;
  for (const std::string& name : list_names(fd.get()).value_or(std::vector<std::string>())) {
    if (const auto number = parse_integer<pid_t>(name)) numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace

Result<> adopt_orphans() {
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0) return fail_errno("cannot adopt orphans");
  if (::access("/proc/thread-self/children", R_OK) != 0)
    return fail_errno("cannot list a process's children");
  return {};
}

bool has_children() {
  siginfo_t ignored{};
  return ::waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 || errno != ECHILD;
}

Result<Fd> watch_signals(std::initializer_list<int> signals) {
  sigset_t awaited;
  ::sigemptyset(&awaited);
  for (const int signal : signals) ::sigaddset(&awaited, signal);
  Fd watch(::signalfd(-1, &awaited, SFD_CLOEXEC));
  if (!watch) return fail_errno("cannot watch for signals");
  return watch;
}

Result<int> take_signal(int watch) {
  signalfd_siginfo received{};
  if (::read(watch, &received, sizeof received) < 0) return fail_errno("cannot watch for signals");
  return static_cast<int>(received.ssi_signo);
}

std::vector<pid_t> tree_processes() {
  return descendants_of(::getpid());
}

std::vector<pid_t> descendants_of(pid_t ancestor) {
  std::vector<pid_t> found = children_of(ancestor);
  // A tree that forks faster than it is read would keep the walk going for ever.
  constexpr size_t max_processes = 65'536;
  for (size_t next = 0; next < found.size() && next < max_processes; ++next) {
    const std::vector<pid_t> children = children_of(found[next]);
    found.insert(found.end(), children.begin(), children.end());
  }
  return found;
}

std::vector<pid_t> children_of(pid_t process) {
  std::vector<pid_t> found;
  for (const pid_t thread : threads_of(process)) {
    const std::string children = read_task_file(thread, "children");
    for (const std::string_view child : split(children, ' ')) {
      if (const auto pid = parse_integer<pid_t>(child)) found.push_back(*pid);
    }
  }
  return found;
}

std::vector<pid_t> all_processes() {
  return numbers_in("/proc");
}

std::vector<pid_t> threads_of(pid_t process) {
  return numbers_in(fmt::format("/proc/{}/task", process));
}

std::string read_task_file(pid_t task, std::string_view name) {
  return read_file_at(AT_FDCWD, fmt::format("/proc/{0}/task/{0}/{1}", task, name), mib).value_or("");
}

void signal_tree(int signal) {
  for (const pid_t process : tree_processes()) ::kill(process, signal);
}

void end_tree() {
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
