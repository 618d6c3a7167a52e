#include "server/supervisor.h"

#include <fcntl.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>

#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "protocol/sockets.h"

namespace cordon::server {
namespace {

constexpr int first_passed_fd = 3;

std::string take_variable(const char* name) {
  const char* value = std::getenv(name);
  std::string copy = value != nullptr ? value : "";
  ::unsetenv(name);
  return copy;
}

/// The variables are inherited, so each set names the process that it is meant for.
bool is_own_pid(std::string_view text) {
  return parse_integer<pid_t>(text) == ::getpid();
}

int socket_option(int socket, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  return ::getsockopt(socket, SOL_SOCKET, name, &value, &size) == 0 ? value : 0;
}

}  // namespace

Result<Supervisor> Supervisor::from_environment() {
  Supervisor supervisor;
  take_variable("LISTEN_FDNAMES");
  take_variable("LISTEN_PIDFDID");
  const std::string count = take_variable("LISTEN_FDS");
  if (is_own_pid(take_variable("LISTEN_PID")) && count != "0") TRY(supervisor.adopt_listener(count));

  const std::string watched = take_variable("WATCHDOG_PID");
  const std::chrono::microseconds limit(parse_integer<int64_t>(take_variable("WATCHDOG_USEC")).value_or(0));
  const std::string name = take_variable("NOTIFY_SOCKET");
  if (name.empty()) return supervisor;
  if (const auto addressed = supervisor.address_notifications(name); !addressed) {
    log::warning("{}", addressed.error().message);
  } else if (limit.count() > 0 && (watched.empty() || is_own_pid(watched))) {
    // Three chances for each deadline.
    supervisor.heartbeat_period_ = std::chrono::ceil<std::chrono::milliseconds>(limit / 3);
  }
  return supervisor;
}

Result<> Supervisor::adopt_listener(std::string_view count) {
  if (count != "1") {
    return fail(Code::invalid_argument,
                "LISTEN_FDS is \"{}\", and Cordon serves one socket. Give the socket unit one ListenStream=.",
                excerpt(count));
  }
  const int family = socket_option(first_passed_fd, SO_DOMAIN);
  if ((family != AF_INET && family != AF_INET6) || socket_option(first_passed_fd, SO_TYPE) != SOCK_STREAM ||
      socket_option(first_passed_fd, SO_ACCEPTCONN) == 0) {
    return fail(Code::invalid_argument,
                "What the service manager passed is not a listening TCP socket. Give the socket unit "
                "ListenStream=ADDRESS:PORT and Accept=no.");
  }
  listener_.reset(first_passed_fd);
  if (::fcntl(listener_.get(), F_SETFD, FD_CLOEXEC) != 0) return fail_errno("cannot take over the socket");
  listener_port_ = TRY(protocol::local_address(listener_.get())).port();
  return {};
}

Result<> Supervisor::address_notifications(const std::string& name) {
  if ((name[0] != '/' && name[0] != '@') || name.size() >= sizeof address_.sun_path) {
    return fail(Code::invalid_argument, "NOTIFY_SOCKET \"{}\" is no Unix socket's address, and is ignored",
                excerpt(name));
  }
  std::ranges::copy(name, address_.sun_path);
  if (name[0] == '@') address_.sun_path[0] = '\0';
  address_size_ = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size());
  notifications_.reset(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  // A manager that has stopped reading must not hold up the transport's loop for long.
  const timeval timeout{.tv_sec = 1};
  // It must never receive: a command could send a confined daemon the Unix socket that it cannot create.
  if (!notifications_ || ::shutdown(notifications_.get(), SHUT_RD) != 0 ||
      ::setsockopt(notifications_.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0) {
    return fail_errno("cannot create a socket to notify the service manager");
  }
  return {};
}

void Supervisor::ready(std::string_view status) const {
  // A line break would start another assignment.
  notify(fmt::format("READY=1\nSTATUS={}", excerpt(status, 900)));
}

void Supervisor::notify(std::string_view state) const {
  if (!notifications_) return;
  const ssize_t sent = retry_interrupted([&] {
    return ::sendto(notifications_.get(), state.data(), state.size(), MSG_NOSIGNAL,
                    reinterpret_cast<const sockaddr*>(&address_), address_size_);
  });
  if (sent < 0) log::warning("{}", system_error(errno, "cannot notify the service manager").message);
}

}  // namespace cordon::server
