#include "workspace/tree/wakeup.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

namespace cordon::tree {

Wakeup::Wakeup() : epoll_(::epoll_create1(EPOLL_CLOEXEC)), bell_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  add(bell_.get());
}

void Wakeup::add(int inotify) const {
  epoll_event readable{.events = EPOLLIN};
  ::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, inotify, &readable);
}

void Wakeup::ring() {
  ++rings_;
  ::eventfd_write(bell_.get(), 1);
}

bool Wakeup::wait(std::chrono::milliseconds timeout) const {
  pollfd readable{.fd = epoll_.get(), .events = POLLIN};
  const bool is_woken = ::poll(&readable, 1, static_cast<int>(timeout.count())) > 0;
  eventfd_t rung = 0;
  ::eventfd_read(bell_.get(), &rung);
  return is_woken;
}

}  // namespace cordon::tree
