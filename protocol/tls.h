// TLS for the HTTP server, through OpenSSL, with certificates that are reloaded when they are renewed.

#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"

struct ssl_ctx_st;
struct ssl_st;

namespace cordon::protocol {

/// The server's side of one TLS connection. It turns bytes into bytes, and does no I/O.
class TlsSession {
 public:
  /// Takes bytes from the client, and adds what they hold to `plain`. False once the client has said goodbye.
  Result<bool> receive(std::string_view bytes, std::string& plain);
  /// Only after the handshake, which is over once receive() has given anything.
  Result<> send(std::string_view plain);
  void say_goodbye();

  /// What must go to the client next.
  std::string take_output();
  size_t output_bytes() const;

 private:
  friend class TlsCertificate;
  explicit TlsSession(ssl_st* ssl);

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
};

/// A certificate chain and its key, read from PEM files. Use it on one thread.
class TlsCertificate {
 public:
  /// An error names the file and what is wrong with it.
  static Result<TlsCertificate> load(std::string chain_file, std::string key_file);

  /// Reads the files again where they have changed. While they are unusable, as in the middle of a renewal,
  /// it goes on with what it has.
  Result<TlsSession> start_session();

 private:
  Result<> read_files();
  std::string stamp_of_files() const;

  std::string chain_file_;
  std::string key_file_;
  std::string stamp_;
  std::shared_ptr<ssl_ctx_st> context_;
};

/// Whether a connection's first bytes can be those of a TLS handshake.
inline bool starts_like_tls(std::string_view bytes) {
  return bytes.starts_with('\x16');
}

}  // namespace cordon::protocol
