// Moves bytes over one HTTP client's socket, with or without TLS. Only the HTTP server may include this,
// since it brings in Asio.

#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <boost/asio/posix/stream_descriptor.hpp>

#include "base/io.h"
#include "protocol/tls.h"

namespace cordon::protocol {

/// One client's socket, with or without TLS. Use it on the server's thread only. Each handler must keep the
/// wire alive, and is called once, never before its function has returned.
class Wire {
 public:
  enum class Read {
    /// Bytes came, though perhaps only those of TLS itself.
    some,
    ended,
    /// TLS was expected and something else came. From now on the wire is plain.
    not_tls,
    failed,
  };

  Wire(boost::asio::posix::stream_descriptor socket, std::optional<TlsSession> tls)
      : socket_(std::move(socket)), tls_(std::move(tls)) {}

  bool is_encrypted() const { return tls_.has_value(); }
  bool has_unread_bytes();

  /// One at a time. Adds what comes to `input`.
  void read(std::string& input, std::function<void(Read)> done);

  void queue(std::string bytes) { queued_.push_back(std::move(bytes)); }
  size_t queued_pieces() const { return queued_.size(); }
  /// Sends what is queued, and what TLS itself has to say. Unless a flush is already under way or there is
  /// nothing to send, it calls `done` once all has gone, what was queued meanwhile included, or with false.
  void flush(std::function<void(bool)> done);
  /// Nothing will be queued after this.
  void end_output() { output_ended_ = true; }
  /// Once all has gone, tells the client so.
  void shut_down();
  void close() { socket_.close(); }

 private:
  Read take(std::string_view bytes, std::string& input);
  bool encrypt_writing();
  bool has_output() const { return !queued_.empty() || (tls_ && tls_->output_bytes() > 0); }

  boost::asio::posix::stream_descriptor socket_;
  std::optional<TlsSession> tls_;
  bool first_read_ = true;
  bool output_ended_ = false;
  std::array<char, 16 * kib> buffer_;
  std::vector<std::string> queued_;
  std::vector<std::string> writing_;
};

}  // namespace cordon::protocol
