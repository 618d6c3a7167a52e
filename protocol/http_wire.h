// Moves bytes over one HTTP client's socket, with or without TLS. Only the HTTP server may include this,
// since it brings in Asio.

#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <boost/asio/posix/stream_descriptor.hpp>

#include "base/io.h"
#include "protocol/channel.h"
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

  Wire(boost::asio::posix::stream_descriptor socket, std::optional<TlsSession> tls,
       const std::string& spool_folder)
      : socket_(std::move(socket)), tls_(std::move(tls)), spool_folder_(spool_folder) {}

  bool is_encrypted() const { return tls_.has_value(); }
  bool has_unread_bytes();

  /// One at a time. Adds what comes to `input`.
  void read(std::string& input, std::function<void(Read)> done);

  /// Calls `reset` once the client's machine has said that nobody is there. It may never be called.
  void wait_for_reset(std::function<void()> reset);

  void queue(std::string bytes);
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
  /// Bytes in memory, or those of `file` from `offset` up to `size`.
  struct Piece {
    std::string bytes;
    Fd file;
    size_t offset = 0;
    size_t size = 0;
  };

  bool take_queued();
  Read take(std::string_view bytes, std::string& input);
  bool encrypt_writing();
  bool has_output() const { return !queued_.empty() || (tls_ && tls_->output_bytes() > 0); }

  boost::asio::posix::stream_descriptor socket_;
  std::optional<TlsSession> tls_;
  const std::string& spool_folder_;
  bool first_read_ = true;
  bool output_ended_ = false;
  std::array<char, 16 * kib> buffer_;
  std::deque<Piece> queued_;
  /// Of what is queued or being written, the part that is in memory.
  size_t held_bytes_ = 0;
  Unsent unsent_;
  /// A piece could be kept nowhere, so the rest must not be sent.
  bool is_broken_ = false;
  std::vector<std::string> writing_;
};

}  // namespace cordon::protocol
