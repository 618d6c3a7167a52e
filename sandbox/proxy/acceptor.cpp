#include "sandbox/proxy/acceptor.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <condition_variable>
#include <csignal>
#include <map>
#include <mutex>
#include <system_error>

#include "base/fd.h"
#include "base/log.h"

namespace cordon::proxy {

struct Acceptor::State : std::enable_shared_from_this<State> {
  struct Listener {
    int socket;
    Handler handler;
    /// Made for the first client, since most listeners never have one.
    Fd stop;
    size_t connections = 0;
  };

  static constexpr uint64_t quit_id = 0;

  std::mutex mutex;
  std::condition_variable connection_ended;
  Fd epoll;
  Fd quit;
  /// An id is never used again, so a late event cannot reach the next user of the same socket.
  std::map<uint64_t, std::shared_ptr<Listener>> listeners;
  uint64_t last_id = quit_id;
  size_t connections = 0;

  /// Asks epoll for the next event only. The listener is armed again once that has been handled.
  bool arm(int operation, int fd, uint64_t id) const {
    epoll_event event{.events = EPOLLIN | EPOLLONESHOT, .data = {.u64 = id}};
    return ::epoll_ctl(epoll.get(), operation, fd, &event) == 0;
  }

  void run() {
    // The connections' threads inherit the mask and the name.
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
    ::pthread_setname_np(::pthread_self(), "proxy");
    for (;;) {
      epoll_event event{};
      if (::epoll_wait(epoll.get(), &event, 1, -1) != 1) continue;
      if (event.data.u64 == quit_id) return;
      if (!accept_one(event.data.u64)) std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  }

  /// False if descriptors or threads have run out.
  bool accept_one(uint64_t id) {
    const std::scoped_lock lock(mutex);
    const auto found = listeners.find(id);
    if (found == listeners.end()) return true;
    const std::shared_ptr<Listener>& listener = found->second;
    // The next connection to end arms it again.
    if (listener->connections >= max_connections_each) return true;
    arm(EPOLL_CTL_MOD, listener->socket, id);
    if (!listener->stop) listener->stop.reset(::eventfd(0, EFD_CLOEXEC));
    if (!listener->stop) return false;
    Fd client(::accept4(listener->socket, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!client) return errno == EAGAIN || errno == ECONNABORTED;
    if (connections >= max_connections) return true;
    try {
      std::thread(&State::attend, shared_from_this(), id, listener, std::move(client)).detach();
    } catch (const std::exception&) {
      return false;
    }
    ++listener->connections;
    ++connections;
    return true;
  }

  void attend(uint64_t id, const std::shared_ptr<Listener>& listener, Fd client) {
    try {
      listener->handler(client.get(), listener->stop.get());
    } catch (const std::exception& error) {
      log::error("while relaying a connection: {}", error.what());
    }
    client.reset();
    const std::scoped_lock lock(mutex);
    if (listener->connections-- == max_connections_each && listeners.contains(id))
      arm(EPOLL_CTL_MOD, listener->socket, id);
    --connections;
    connection_ended.notify_all();
  }
};

Acceptor::Service::~Service() {
  const std::scoped_lock lock(state_->mutex);
  const auto entry = state_->listeners.extract(id_);
  const State::Listener& listener = *entry.mapped();
  ::epoll_ctl(state_->epoll.get(), EPOLL_CTL_DEL, listener.socket, nullptr);
  if (listener.stop) ::eventfd_write(listener.stop.get(), 1);
}

Acceptor::Acceptor() : state_(std::make_shared<State>()) {}

Acceptor::~Acceptor() {
  if (!thread_.joinable()) return;
  ::eventfd_write(state_->quit.get(), 1);
  thread_.join();
  std::unique_lock lock(state_->mutex);
  state_->connection_ended.wait_for(lock, std::chrono::seconds(1), [&] { return state_->connections == 0; });
}

Result<> Acceptor::start() {
  state_->epoll.reset(::epoll_create1(EPOLL_CLOEXEC));
  state_->quit.reset(::eventfd(0, EFD_CLOEXEC));
  if (!state_->epoll || !state_->quit || !state_->arm(EPOLL_CTL_ADD, state_->quit.get(), State::quit_id))
    return fail_errno("cannot start the proxy");
  try {
    thread_ = std::thread(&State::run, state_);
  } catch (const std::system_error& error) {
    return std::unexpected(system_error(error.code().value(), "cannot start the proxy"));
  }
  return {};
}

Result<std::unique_ptr<Acceptor::Service>> Acceptor::serve(int listener, Handler handler) {
  const std::scoped_lock lock(state_->mutex);
  if (!thread_.joinable()) TRY(start());
  const uint64_t id = ++state_->last_id;
  if (!state_->arm(EPOLL_CTL_ADD, listener, id)) return fail_errno("cannot wait for connections");
  state_->listeners[id] = std::make_shared<State::Listener>(State::Listener{listener, std::move(handler)});
  return std::make_unique<Service>(state_, id);
}

}  // namespace cordon::proxy
