#include "supervise.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <optional>
#include <tuple>

#include "activity.h"
#include "base/io.h"
#include "connections.h"
#include "sandbox/channel.h"
#include "sandbox/messages.h"
#include "tree.h"

namespace cordon::sandbox {
namespace {

/// Reaps every child that has ended. Gives false when none is left.
Result<bool> reap(int channel, pid_t command) {
  std::optional<Exited> exited;
  pid_t pid = 0;
  for (int status = 0; (pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
    if (pid != command) continue;
    // No shell stands behind the command to bring it back from Ctrl-Z.
    if (WIFSTOPPED(status) && WSTOPSIG(status) == SIGTSTP) ::kill(-command, SIGCONT);
    if (WIFEXITED(status)) exited = Exited{.code = WEXITSTATUS(status)};
    if (WIFSIGNALED(status)) exited = Exited{.signal = WTERMSIG(status)};
  }
  const bool children_left = pid == 0;
  if (exited) {
    exited->background_processes = children_left ? std::max(1, count_processes()) : 0;
    TRY(send_packet(channel, encode(Report{.kind = Report::Kind::exited, .exited = *exited})));
  }
  return children_left;
}

using Clock = MemoryWatch::Clock;

Result<> obey(int channel, int input, Clock::time_point& deadline) {
  const Packet packet = TRY(receive_packet(channel));
  const Order order = TRY(decode<Order>(packet.bytes));
  if (order.kind == Order::Kind::end_after) {
    deadline = Clock::now() + std::chrono::milliseconds(std::clamp<int64_t>(order.milliseconds, 0, INT_MAX));
    return {};
  }
  if (order.kind == Order::Kind::report_activity) {
    return send_packet(channel,
                       encode(Report{.kind = Report::Kind::activity, .activity = observe_activity(input)}));
  }
  if (order.kind == Order::Kind::recognize_connection || order.kind == Order::Kind::list_ports) {
    const std::string answer = order.kind == Order::Kind::list_ports
                                   ? encode(listening_ports())
                                   : encode(command_holds(order.connection));
    // The asker may have given up.
    for (const Fd& asker : packet.fds) std::ignore = send_packet(asker.get(), answer, {}, MSG_DONTWAIT);
    return {};
  }
  signal_tree(order.signal);
  // A stopped process must run to handle the signal.
  signal_tree(SIGCONT);
  return {};
}

}  // namespace

Result<> supervise(Tier tier, int channel, pid_t command, int input, const RootCalls& root_calls,
                   MemoryWatch memory) {
  // In the full tier other commands can signal init, and only SIGKILL ends it.
  const Fd children =
      TRY(watch_signals({SIGCHLD, tier == Tier::full ? SIGCHLD : signal_that_ends_init(tier)}));

  for (Clock::time_point deadline = Clock::time_point::max();;) {
    const int64_t wait_ms =
        std::chrono::ceil<std::chrono::milliseconds>(std::min(deadline, memory.next_look()) - Clock::now())
            .count();
    std::array<pollfd, 3> watched{{{.fd = children.get(), .events = POLLIN},
                                   {.fd = channel, .events = POLLIN},
                                   {.fd = root_calls.listener.get(), .events = POLLIN}}};
    if (retry_interrupted([&] {
          return ::poll(watched.data(), watched.size(),
                        static_cast<int>(std::clamp<int64_t>(wait_ms, 0, INT_MAX)));
        }) < 0)
      return fail_errno("cannot wait");
    if (watched[0].revents != 0) {
      const int signal = TRY(take_signal(children.get()));
      if (signal != SIGCHLD) return {};
      const bool children_left = TRY(reap(channel, command));
      if (!children_left) return {};
    }
    if (watched[1].revents != 0) TRY(obey(channel, input, deadline));
    if (watched[2].revents != 0) answer_root_call(root_calls);

    const Clock::time_point now = Clock::now();
    const Overrun overrun = now >= deadline             ? Overrun::time
                            : now >= memory.next_look() ? memory.look()
                                                        : Overrun::none;
    // The tree ends with init. A daemon that is stopped must not hold that up.
    if (overrun != Overrun::none)
      return send_packet(channel, encode(Report{.kind = Report::Kind::overrun, .overrun = overrun}), {},
                         MSG_DONTWAIT);
  }
}

}  // namespace cordon::sandbox
