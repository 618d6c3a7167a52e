// Copying bytes between two connected sockets.

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace cordon::proxy {

/// One direction of a relay.
struct Flow {
  /// Sent before anything is read.
  std::string pending;
  /// If set, gives what to send for the bytes that were read, or nothing to break the connection off.
  std::function<std::optional<std::string>(std::string_view)> filter;
};

/// Copies bytes both ways until both directions have ended, or `stop` is readable. The end of one direction
/// is passed on while the other continues. A failure is passed on as a reset when the sockets are closed, so
/// that a stream that was cut short does not look complete.
void relay(int client, int server, int stop, Flow to_server = {}, Flow to_client = {});

}  // namespace cordon::proxy
