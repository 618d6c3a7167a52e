#include "protocol/http_wire.h"

#include <poll.h>
#include <sys/socket.h>

#include <boost/asio/write.hpp>

#include "base/log.h"

namespace cordon::protocol {

namespace asio = boost::asio;

namespace {

/// Bounds the output of TLS itself, for a client that provokes replies and does not read them. It has room
/// for a long certificate chain.
constexpr size_t max_tls_backlog = 256 * kib;

}  // namespace

bool Wire::has_unread_bytes() {
  pollfd waiting{.fd = socket_.native_handle(), .events = POLLIN};
  return ::poll(&waiting, 1, 0) != 0;
}

void Wire::read(std::string& input, std::function<void(Read)> done) {
  socket_.async_read_some(asio::buffer(buffer_), [this, &input, done = std::move(done)](
                                                     const boost::system::error_code& error, size_t count) {
    if (error) return done(error == asio::error::eof ? Read::ended : Read::failed);
    done(take({buffer_.data(), count}, input));
  });
}

Wire::Read Wire::take(std::string_view bytes, std::string& input) {
  if (!tls_) {
    input.append(bytes);
    return Read::some;
  }
  if (std::exchange(first_read_, false) && !starts_like_tls(bytes)) {
    tls_.reset();
    return Read::not_tls;
  }
  const Result<bool> open = tls_->receive(bytes, input);
  if (open && tls_->output_bytes() <= max_tls_backlog) return *open ? Read::some : Read::ended;
  if (!open && writing_.empty()) {
    log::debug("a TLS connection failed: {}", open.error().message);
    // The alert tells the client why, and is small enough to go at once.
    const std::string alert = tls_->take_output();
    ::send(socket_.native_handle(), alert.data(), alert.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  }
  return Read::failed;
}

bool Wire::encrypt_writing() {
  std::string encrypted;
  bool whole = true;
  for (const std::string_view piece : writing_) {
    // In slices, since OpenSSL's buffer never shrinks.
    for (size_t at = 0; whole && at < piece.size(); at += buffer_.size()) {
      whole = tls_->send(piece.substr(at, buffer_.size())).has_value();
      encrypted += tls_->take_output();
    }
  }
  if (output_ended_) tls_->say_goodbye();
  encrypted += tls_->take_output();
  writing_.clear();
  writing_.push_back(std::move(encrypted));
  return whole;
}

void Wire::flush(std::function<void(bool)> done) {
  if (!writing_.empty() || !has_output()) return;
  writing_.swap(queued_);
  const bool sealed = !tls_ || encrypt_writing();
  std::vector<asio::const_buffer> pieces;
  pieces.reserve(writing_.size());
  for (const std::string& piece : writing_) pieces.emplace_back(piece.data(), piece.size());
  asio::async_write(socket_, pieces,
                    [this, sealed, done = std::move(done)](const boost::system::error_code& error, size_t) {
                      writing_.clear();
                      const bool sent = sealed && !error;
                      if (sent && has_output()) return flush(done);
                      done(sent);
                    });
}

void Wire::shut_down() {
  ::shutdown(socket_.native_handle(), SHUT_WR);
  // What still comes is only dropped.
  tls_.reset();
}

}  // namespace cordon::protocol
