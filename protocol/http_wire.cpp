#include "protocol/http_wire.h"

#include <poll.h>
#include <sys/socket.h>

#include <boost/asio/write.hpp>

#include "base/broker.h"
#include "base/log.h"

namespace cordon::protocol {

namespace asio = boost::asio;

namespace {

/// Bounds the output of TLS itself, for a client that provokes replies and does not read them. It has room
/// for a long certificate chain.
constexpr size_t max_tls_backlog = 256 * kib;
constexpr size_t slice_bytes = 128 * kib;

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
  if (output_ended_ && queued_.empty()) tls_->say_goodbye();
  encrypted += tls_->take_output();
  writing_.clear();
  writing_.push_back(std::move(encrypted));
  return whole;
}

void Wire::wait_for_reset(std::function<void()> reset) {
  socket_.async_wait(asio::posix::stream_descriptor::wait_error,
                     [reset = std::move(reset)](const boost::system::error_code& error) {
                       if (!error) reset();
                     });
}

void Wire::queue(std::string bytes) {
  if (bytes.size() > slice_bytes && Unsent::is_crowded()) {
    if (Result<Fd> file = open_unnamed_file(spool_folder_); file && write_all(file->get(), bytes))
      return queued_.push_back({.file = std::move(*file), .size = bytes.size()});
    is_broken_ = Unsent::is_over_budget();
  }
  unsent_.set(held_bytes_ += bytes.size());
  queued_.push_back({std::move(bytes)});
}

/// Up to and including one slice of a file. False if that cannot be read.
bool Wire::take_queued() {
  for (; !queued_.empty() && !queued_.front().file; queued_.pop_front())
    writing_.push_back(std::move(queued_.front().bytes));
  if (queued_.empty()) return true;
  Piece& piece = queued_.front();
  std::string& slice = writing_.emplace_back(std::min(slice_bytes, piece.size - piece.offset), '\0');
  if (::pread(piece.file.get(), slice.data(), slice.size(), static_cast<off_t>(piece.offset)) !=
      std::ssize(slice))
    return false;
  piece.offset += slice.size();
  if (piece.offset == piece.size) queued_.pop_front();
  return true;
}

void Wire::flush(std::function<void(bool)> done) {
  if (!writing_.empty() || !has_output()) return;
  const bool sealed = !is_broken_ && take_queued() && (!tls_ || encrypt_writing());
  if (!sealed) writing_.assign(1, "");
  std::vector<asio::const_buffer> pieces;
  pieces.reserve(writing_.size());
  for (const std::string& piece : writing_) pieces.emplace_back(piece.data(), piece.size());
  asio::async_write(socket_, pieces,
                    [this, sealed, done = std::move(done)](const boost::system::error_code& error, size_t) {
                      writing_.clear();
                      held_bytes_ = 0;
                      for (const Piece& piece : queued_) held_bytes_ += piece.bytes.size();
                      unsent_.set(held_bytes_);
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
