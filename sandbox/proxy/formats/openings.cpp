#include "sandbox/proxy/formats/openings.h"

#include <arpa/inet.h>

#include <array>
#include <memory>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/io.h"

namespace cordon::proxy {
namespace {

constexpr size_t max_hello_bytes = 64 * kib;

/// Keeps the extension, and stops the handshake.
int take_server_name(SSL* session, int* /*alert*/, void* /*data*/) {
  const unsigned char* bytes = nullptr;
  size_t size = 0;
  auto& extension = *static_cast<std::optional<std::string>*>(SSL_get_app_data(session));
  extension.emplace();
  if (SSL_client_hello_get0_ext(session, TLSEXT_TYPE_server_name, &bytes, &size) == 1)
    extension->assign(reinterpret_cast<const char*>(bytes), size);
  return SSL_CLIENT_HELLO_RETRY;
}

SSL_CTX* hello_context() {
  static SSL_CTX* const context = [] {
    SSL_CTX* made = SSL_CTX_new(TLS_server_method());
    if (made != nullptr) SSL_CTX_set_client_hello_cb(made, take_server_name, nullptr);
    return made;
  }();
  return context;
}

}  // namespace

Parsed<SocksGreeting> parse_socks_greeting(std::string_view bytes) {
  if (bytes.size() < 2) return std::nullopt;
  if (bytes[0] != socks_version) return std::unexpected("this is not SOCKS5");
  const size_t methods = static_cast<uint8_t>(bytes[1]);
  if (bytes.size() < 2 + methods) return std::nullopt;
  return SocksGreeting{bytes.substr(2, methods).contains('\0'), 2 + methods};
}

// RFC 1928: version, command, a reserved byte, the address's type, the address, and the port.
Parsed<SocksRequest> parse_socks_request(std::string_view bytes) {
  constexpr char connect = 1;
  constexpr char ipv4 = 1;
  constexpr char name = 3;
  constexpr char ipv6 = 4;
  if (bytes.size() < 5) return std::nullopt;
  if (bytes[0] != socks_version || bytes[1] != connect) return std::unexpected("only CONNECT is served");
  const char type = bytes[3];
  if (type != ipv4 && type != name && type != ipv6) return std::unexpected("the address's type is unknown");
  const auto byte = [&](size_t at) -> size_t { return static_cast<uint8_t>(bytes[at]); };
  const size_t start = type == name ? 5 : 4;
  const size_t address_bytes = type == ipv4 ? 4 : 16;
  const size_t end = start + (type == name ? byte(4) : address_bytes);
  if (bytes.size() < end + 2) return std::nullopt;

  std::array<char, INET6_ADDRSTRLEN> text{};
  auto host = policy::parse_host(
      type == name ? bytes.substr(start, end - start)
                   : ::inet_ntop(type == ipv4 ? AF_INET : AF_INET6, &bytes[start], text.data(), text.size()));
  const auto port = static_cast<uint16_t>(byte(end) << 8 | byte(end + 1));
  if (!host || port == 0) return std::unexpected("the host or port is malformed");
  return SocksRequest{{std::move(*host), port}, end + 2};
}

bool may_be_tls(std::string_view bytes) {
  // Any kind of record counts, since some servers skip an alert that comes before the hello.
  return (bytes.empty() ||
          (bytes[0] >= SSL3_RT_CHANGE_CIPHER_SPEC && bytes[0] <= SSL3_RT_APPLICATION_DATA)) &&
         (bytes.size() < 2 || bytes[1] == SSL3_VERSION_MAJOR);
}

Parsed<std::string> parse_server_name(std::string_view bytes) {
  const std::unique_ptr<SSL, void (*)(SSL*)> session(SSL_new(hello_context()), SSL_free);
  if (!session) return std::unexpected("OpenSSL cannot start");
  BIO* input = BIO_new_mem_buf(bytes.data(), static_cast<int>(std::min(bytes.size(), max_hello_bytes)));
  BIO_set_mem_eof_return(input, -1);
  SSL_set_bio(session.get(), input, BIO_new(BIO_s_null()));
  std::optional<std::string> extension;
  SSL_set_app_data(session.get(), &extension);
  const bool wants_more = SSL_get_error(session.get(), SSL_accept(session.get())) == SSL_ERROR_WANT_READ;
  ERR_clear_error();
  if (!extension && wants_more && bytes.size() < max_hello_bytes) return std::nullopt;
  if (!extension) return std::unexpected("the hello of TLS is malformed");
  if (extension->empty()) return "";

  // RFC 6066: the length of a list, and its one entry: a type of 0, a length and the name.
  constexpr size_t name_start = 5;
  const auto length_at = [&](size_t at) -> size_t {
    return static_cast<uint8_t>((*extension)[at]) << 8 | static_cast<uint8_t>((*extension)[at + 1]);
  };
  const size_t size = extension->size();
  const bool is_one_name = size > name_start && length_at(0) == size - 2 && (*extension)[2] == 0 &&
                           length_at(3) == size - name_start;
  auto host = is_one_name ? policy::parse_host(extension->substr(name_start)) : std::nullopt;
  if (!host) return std::unexpected("the server's name in the hello of TLS is malformed");
  return host;
}

}  // namespace cordon::proxy
