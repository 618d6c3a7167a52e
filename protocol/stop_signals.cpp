#include "protocol/stop_signals.h"

#include <sys/eventfd.h>

#include <atomic>
#include <csignal>

namespace cordon::protocol {
namespace {

/// Stays open for the life of the process: a handler may still be running on another thread.
std::atomic<int> stop_event{-1};

void on_stop_signal(int number) {
  const int saved = errno;
  // The descriptor adds these up, so only a lone SIGTERM gives 1.
  ::eventfd_write(stop_event, number == SIGTERM ? 1 : 2);
  errno = saved;
}

}  // namespace

Result<int> watch_stop_signals() {
  if (stop_event < 0) stop_event = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (stop_event < 0) return fail_errno("cannot watch for signals");
  eventfd_t earlier = 0;
  ::eventfd_read(stop_event, &earlier);

  std::signal(SIGPIPE, SIG_IGN);
  struct sigaction action{};
  action.sa_handler = on_stop_signal;
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction previous{};
    ::sigaction(number, nullptr, &previous);
    const bool under_nohup = number == SIGHUP && previous.sa_handler == SIG_IGN;
    if (!under_nohup) ::sigaction(number, &action, nullptr);
  }
  return stop_event.load();
}

bool take_lone_sigterm() {
  eventfd_t sum = 0;
  return ::eventfd_read(stop_event, &sum) == 0 && sum == 1;
}

}  // namespace cordon::protocol
