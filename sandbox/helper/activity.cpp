#include "activity.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "base/text.h"
#include "tree.h"

namespace cordon::sandbox {
namespace {

/// More descriptors than this in one wait belong to a server, not to a prompt.
constexpr size_t max_watched = 1024;

struct TaskStatus {
  char state = 'X';
  pid_t group = 0;
  pid_t session = 0;

  bool is_gone() const { return state == 'Z' || state == 'X'; }
  bool is_busy() const { return state == 'R' || state == 'D'; }
};

TaskStatus read_status(pid_t task) {
  // "pid (name) state parent group session ...". The name may hold anything.
  const std::string text = read_task_file(task, "stat");
  const size_t name_end = text.rfind(") ");
  if (name_end == std::string::npos) return {};
  const auto fields = split(std::string_view(text).substr(name_end + 2), ' ');
  if (fields.size() < 4 || fields[0].empty()) return {};
  return {fields[0][0], parse_integer<pid_t>(fields[2]).value_or(0),
          parse_integer<pid_t>(fields[3]).value_or(0)};
}

/// Decides from one sleeping thread's system call whether it waits for the command's stdin.
class Sleeper {
 public:
  Sleeper(pid_t task, const struct stat& input) : task_(task), input_(input) {}

  /// Nothing if the thread has woken meanwhile.
  std::optional<InputWait> input_wait() {
    // "number arg1 ... arg6 stack counter", with the arguments in hex, or "running": proc(5).
    const std::string text = read_task_file(task_, "syscall");
    if (text.starts_with("running")) return std::nullopt;
    const auto fields = split(text, ' ');
    if (fields.size() <= arguments_.size()) return InputWait::none;
    for (size_t i = 0; i < arguments_.size(); ++i) {
      const std::string_view hex = fields[i + 1].substr(std::min<size_t>(2, fields[i + 1].size()));
      arguments_.at(i) = parse_integer<uint64_t>(hex, 16).value_or(0);
    }
    return judge(parse_integer<long>(fields[0]).value_or(-1));
  }

 private:
  static InputWait verdict(bool on_input, bool without_timeout) {
    if (!on_input) return InputWait::none;
    return without_timeout ? InputWait::blocked : InputWait::polling;
  }

  int int_argument(size_t index) const { return static_cast<int>(arguments_.at(index)); }

  InputWait judge(long call) const {
    switch (call) {
      case SYS_read:
      case SYS_readv:
      case SYS_splice:
        return verdict(is_input(int_argument(0)), true);
      case SYS_ppoll:
        return verdict(polls_input(), arguments_[2] == 0);
#ifdef SYS_poll
      case SYS_poll:
        return verdict(polls_input(), int_argument(2) < 0);
      case SYS_select:
#endif
      case SYS_pselect6:
        return verdict(selects_input(), arguments_[4] == 0);
#ifdef SYS_epoll_wait
      case SYS_epoll_wait:
#endif
      case SYS_epoll_pwait:
        return verdict(epolls_input(), int_argument(3) < 0);
      case SYS_epoll_pwait2:
        return verdict(epolls_input(), arguments_[3] == 0);
      default:
        return InputWait::none;
    }
  }

  bool is_input(int fd) const {
    struct stat status{};
    if (::stat(fmt::format("/proc/{}/fd/{}", task_, fd).c_str(), &status) != 0) return false;
    const bool is_dev_tty = S_ISCHR(status.st_mode) && status.st_rdev == makedev(5, 0);
    return (status.st_dev == input_.st_dev && status.st_ino == input_.st_ino) ||
           (is_dev_tty && S_ISCHR(input_.st_mode));
  }

  template <class T>
  std::vector<T> read_memory(uint64_t address, size_t count) const {
    std::vector<T> items(count);
    const iovec local{items.data(), count * sizeof(T)};
    const iovec remote{std::bit_cast<void*>(address), local.iov_len};
    if (::process_vm_readv(task_, &local, 1, &remote, 1, 0) != static_cast<ssize_t>(local.iov_len))
      items.clear();
    return items;
  }

  bool polls_input() const {
    const auto watched = read_memory<pollfd>(
        arguments_[0], std::min<size_t>(static_cast<unsigned>(arguments_[1]), max_watched));
    return std::ranges::any_of(
        watched, [&](const pollfd& each) { return (each.events & POLLIN) != 0 && is_input(each.fd); });
  }

  bool selects_input() const {
    const size_t count = std::min<size_t>(static_cast<unsigned>(arguments_[0]), max_watched);
    const auto words = read_memory<uint64_t>(arguments_[1], (count + 63) / 64);
    for (size_t fd = 0; fd < count && !words.empty(); ++fd) {
      if ((words[fd / 64] >> fd % 64 & 1) != 0 && is_input(static_cast<int>(fd))) return true;
    }
    return false;
  }

  bool epolls_input() const {
    // One line for each watched descriptor: "tfd: 5 events: 19 data: ...".
    const std::string text = read_task_file(task_, fmt::format("fdinfo/{}", int_argument(0)));
    return std::ranges::any_of(split(text, '\n'), [&](std::string_view line) {
      auto words = split(line, ' ');
      std::erase(words, "");
      return words.size() >= 4 && words[0] == "tfd:" &&
             (parse_integer<uint32_t>(words[3], 16).value_or(0) & EPOLLIN) != 0 &&
             is_input(parse_integer<int>(words[1]).value_or(-1));
    });
  }

  pid_t task_;
  const struct stat& input_;
  std::array<uint64_t, 6> arguments_{};
};

InputWait find_input_wait(int input) {
  // Polling a terminal also pushes through input that the kernel has yet to deliver, and wakes its reader.
  pollfd unread{.fd = input, .events = POLLIN};
  struct stat identity{};
  if (::poll(&unread, 1, 0) != 0 || ::fstat(input, &identity) != 0) return InputWait::none;

  const pid_t foreground = ::tcgetpgrp(input);
  std::vector<pid_t> tasks;
  for (const pid_t process : tree_processes()) {
    // A shell's background job has no bearing on whether its prompt is ready.
    const TaskStatus status = read_status(process);
    if (foreground > 0 && status.session == ::getpid() && status.group != foreground) continue;
    std::ranges::copy(threads_of(process), std::back_inserter(tasks));
  }

  InputWait strongest = InputWait::none;
  for (const pid_t task : tasks) {
    const auto wait = Sleeper(task, identity).input_wait();
    if (!wait) return InputWait::none;
    strongest = std::max(strongest, *wait);
  }
  // Checked last, since a thread that was seen asleep may since have been handed work by another.
  const auto is_busy = [](pid_t task) { return read_status(task).is_busy(); };
  return strongest == InputWait::none || std::ranges::any_of(tasks, is_busy) ? InputWait::none : strongest;
}

}  // namespace

int count_processes() {
  return static_cast<int>(
      std::ranges::count_if(tree_processes(), [](pid_t process) { return !read_status(process).is_gone(); }));
}

Activity observe_activity(int input) {
  return {.input_wait = find_input_wait(input), .processes = count_processes()};
}

}  // namespace cordon::sandbox
