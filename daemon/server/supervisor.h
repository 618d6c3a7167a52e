#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/fd.h"

// Socket activation, readiness and the watchdog, for systemd.
namespace cordon::server {

/// The service manager that started this process, as sd_listen_fds(3) and sd_notify(3) describe it. Where
/// there is none it has no listener and sends nothing.
class Supervisor {
 public:
  /// Takes LISTEN_*, NOTIFY_SOCKET and WATCHDOG_* out of the environment, so call it before any thread
  /// starts.
  static Result<Supervisor> from_environment();

  /// The TCP socket that the manager listens on for us, or -1. It closes on exec.
  int listener() const { return listener_.get(); }
  uint16_t listener_port() const { return listener_port_; }

  /// How often to call still_alive(). Zero where the manager keeps no watch.
  std::chrono::milliseconds heartbeat_period() const { return heartbeat_period_; }

  void ready(std::string_view status) const;
  void still_alive() const { notify("WATCHDOG=1"); }
  void stopping() const { notify("STOPPING=1"); }

 private:
  Result<> adopt_listener(std::string_view count);
  Result<> address_notifications(const std::string& name);
  void notify(std::string_view state) const;

  Fd listener_;
  uint16_t listener_port_ = 0;
  std::chrono::milliseconds heartbeat_period_{0};
  Fd notifications_;
  sockaddr_un address_{.sun_family = AF_UNIX};
  socklen_t address_size_ = 0;
};

}  // namespace cordon::server
