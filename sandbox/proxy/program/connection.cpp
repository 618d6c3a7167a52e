#include "connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <openssl/err.h>

#include "base/io.h"

namespace cordon::proxy {
namespace {

constexpr size_t read_bytes = 64 * kib;
/// A stream that always has more lets the others go first after this many.
constexpr unsigned reads_in_a_turn = 16;

Task<> one_direction(Connection& connection, Task<> work, Clock::duration patience) {
  try {
    co_await std::move(work);
    connection.limit_time(patience, true);
  } catch (const Failure&) {
    connection.abort();
  }
}

}  // namespace

Task<> Connection::wait(Descriptor& descriptor, Descriptor::wait_type type) {
  boost::system::error_code error;
  if (!is_aborted_ && !is_late_) {
    const auto entry = waiting_.insert(&descriptor);
    auto token = asio::redirect_error(asio::use_awaitable, error);
    co_await descriptor.async_wait(type, token);
    waiting_.erase(entry);
  }
  if (is_aborted_) throw Failure(0, "the connection was aborted");
  if (is_late_) throw Failure(502, "no answer came in time");
  if (error) throw Failure(0, error.message());
  if (renewal_ != Clock::duration::zero()) deadline_ = Clock::now() + renewal_;
}

Task<> Connection::wait_readable(int fd) {
  Descriptor copy(loop_, or_fail(duplicate(fd), 502).release());
  co_await wait(copy, Descriptor::wait_read);
}

void Connection::wake_all() {
  for (Descriptor* descriptor : waiting_) descriptor->cancel();
}

void Connection::abort() {
  is_aborted_ = true;
  wake_all();
}

void Connection::limit_time(Clock::duration span, bool is_for_silence) {
  is_late_ = false;
  renewal_ = is_for_silence ? span : Clock::duration::zero();
  deadline_ = span == Clock::duration::zero() ? Clock::time_point::max() : Clock::now() + span;
  if (span != Clock::duration::zero()) arm_timer();
}

void Connection::arm_timer() {
  timer_.expires_at(deadline_);
  timer_.async_wait([weak = weak_from_this()](boost::system::error_code error) {
    const auto connection = weak.lock();
    if (error || !connection || connection->deadline_ == Clock::time_point::max()) return;
    if (Clock::now() < connection->deadline_) return connection->arm_timer();
    connection->is_late_ = true;
    connection->wake_all();
  });
}

Stream::Stream(Connection& connection, Fd socket)
    : connection_(connection), socket_(connection.loop(), socket.release()) {
  socket_.native_non_blocking(true);
  const int on = 1;
  ::setsockopt(fd(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Stream::~Stream() {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  if (connection_.is_aborted()) ::setsockopt(fd(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

Stream::Step Stream::outcome_of(ssize_t result, Descriptor::wait_type direction) {
  if (result > 0 || (result == 0 && !session_)) return {static_cast<size_t>(result)};
  if (!session_ && errno == EAGAIN) return {.wait = direction};
  if (!session_) throw Failure(502, std::strerror(errno));
  const int error = SSL_get_error(session_.get(), static_cast<int>(result));
  if (error == SSL_ERROR_WANT_READ) return {.wait = Descriptor::wait_read};
  if (error == SSL_ERROR_WANT_WRITE) return {.wait = Descriptor::wait_write};
  if (error == SSL_ERROR_ZERO_RETURN && direction == Descriptor::wait_read) return {};
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  throw Failure(502, reason != nullptr ? reason : "the connection was closed");
}

Stream::Step Stream::read_some(std::span<char> buffer) {
  ERR_clear_error();
  return outcome_of(session_ ? SSL_read(session_.get(), buffer.data(), static_cast<int>(buffer.size()))
                             : ::recv(fd(), buffer.data(), buffer.size(), 0),
                    Descriptor::wait_read);
}

Task<> Stream::wait(Descriptor::wait_type type) {
  if (is_interrupted_) throw Failure(0, "the stream was interrupted");
  co_await connection_.wait(socket_, type);
}

Task<bool> Stream::fill() {
  static std::array<char, read_bytes> buffer;
  if (++reads_ % reads_in_a_turn == 0) co_await asio::post(connection_.loop(), asio::use_awaitable);
  if (is_interrupted_ || connection_.is_aborted()) throw Failure(0, "the stream was interrupted");
  for (size_t filled = 0;;) {
    const Step step = read_some(std::span(buffer).subspan(filled));
    filled += step.bytes;
    // TLS gives one record at a time.
    if (session_ && step.bytes > 0 && filled < buffer.size()) continue;
    input.append(buffer.data(), filled);
    if (filled > 0 || !step.wait) co_return filled > 0;
    if (input.empty()) input.shrink_to_fit();
    co_await wait(*step.wait);
  }
}

Task<> Stream::fill_or_fail() {
  const bool has_more = co_await fill();
  if (!has_more) throw Failure(502, "the connection was closed");
}

Task<> Stream::write(std::string_view bytes) {
  while (!bytes.empty()) {
    ERR_clear_error();
    const Step step =
        outcome_of(session_ ? SSL_write(session_.get(), bytes.data(), static_cast<int>(bytes.size()))
                            : ::send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL),
                   Descriptor::wait_write);
    bytes.remove_prefix(step.bytes);
    if (step.wait) co_await wait(*step.wait);
  }
}

void Stream::finish_writing() {
  if (session_) SSL_shutdown(session_.get());
  ::shutdown(fd(), SHUT_WR);
}

Task<std::string> Stream::start_tls(Session session) {
  if (!session) co_return "OpenSSL cannot start";
  session_ = std::move(session);
  SSL* const tls = session_.get();
  SSL_set_bio(tls, BIO_new(BIO_s_mem()), BIO_new_socket(fd(), BIO_NOCLOSE));
  BIO_write(SSL_get_rbio(tls), input.data(), static_cast<int>(input.size()));
  input.clear();
  try {
    for (bool is_on_socket = false;;) {
      ERR_clear_error();
      const Step step = outcome_of(SSL_do_handshake(tls), Descriptor::wait_write);
      if (!is_on_socket && BIO_pending(SSL_get_rbio(tls)) == 0) {
        is_on_socket = true;
        SSL_set0_rbio(tls, BIO_new_socket(fd(), BIO_NOCLOSE));
      }
      if (!step.wait) co_return is_on_socket ? "" : "bytes came before the handshake had ended";
      co_await wait(*step.wait);
    }
  } catch (const Failure& failure) {
    const long verdict = SSL_get_verify_result(tls);
    co_return verdict != X509_V_OK ? X509_verify_cert_error_string(verdict) : failure.what();
  }
}

bool Stream::is_idle() {
  std::array<char, 1> byte{};
  try {
    return input.empty() && read_some(byte).wait.has_value();
  } catch (const Failure&) {
    return false;
  }
}

void Stream::interrupt(bool is_interrupted) {
  is_interrupted_ = is_interrupted;
  if (is_interrupted) socket_.cancel();
}

Task<> alongside(Task<> main, Task<> side, std::function<void(bool)> after_main) {
  const auto executor = co_await asio::this_coro::executor;
  asio::steady_timer side_ended(executor, Clock::time_point::max());
  bool has_ended = false;
  asio::co_spawn(executor, std::move(side), [&](const std::exception_ptr& /*failure*/) {
    has_ended = true;
    side_ended.cancel();
  });
  std::exception_ptr failure;
  try {
    co_await std::move(main);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  after_main(failure != nullptr);
  boost::system::error_code ignored;
  auto token = asio::redirect_error(asio::use_awaitable, ignored);
  if (!has_ended) co_await side_ended.async_wait(token);
  if (failure) std::rethrow_exception(failure);
}

Task<> copy(Stream& from, Stream& to) {
  for (bool has_more = true; has_more; has_more = co_await from.fill()) {
    co_await to.write(from.input);
    from.input.clear();
  }
  to.finish_writing();
}

Task<> relay(Connection& connection, Task<> one_way, Task<> other_way, Clock::duration patience) {
  connection.lift_limit();
  std::function<void(bool)> after_main = [&connection](bool has_failed) {
    if (has_failed) connection.abort();
  };
  co_await alongside(one_direction(connection, std::move(one_way), patience),
                     one_direction(connection, std::move(other_way), patience), std::move(after_main));
}

}  // namespace cordon::proxy
