#include "protocol/tls.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "base/encoding.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"

namespace cordon::protocol {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// TLS 1.2 with forward secrecy and authenticated encryption only, which is all that TLS 1.3 has.
constexpr const char* tls_1_2_ciphers = "ECDHE+AESGCM:ECDHE+CHACHA20";

/// The first cause in OpenSSL's queue of errors, which this empties.
std::string take_tls_error() {
  const char* reason = ::ERR_reason_error_string(::ERR_get_error());
  ::ERR_clear_error();
  return reason != nullptr ? reason : "unknown cause";
}

std::unexpected<Error> unusable(std::string_view flag, const std::string& path, std::string_view why) {
  ::ERR_clear_error();
  return fail(Code::invalid_argument, "{} {} {}", flag, visible(path), why);
}

Result<Owned<BIO>> open_pem(std::string_view flag, const std::string& path) {
  Result<std::string> text = read_file_at(AT_FDCWD, path, mib);
  if (!text) return fail(Code::invalid_argument, "{} is unusable: {}", flag, text.error().message);
  if (text->starts_with("\xFF\xFE") || text->starts_with("\xFE\xFF")) {
    return unusable(flag, path, "is UTF-16. Save it as ASCII or UTF-8");
  }
  if (!text->contains("-----BEGIN ")) {
    return unusable(flag, path, "is not PEM: it has no -----BEGIN line. openssl converts DER and PKCS #12");
  }
  // A chain is often several files put together, each with its own byte order mark.
  for (size_t at = 0; (at = text->find(utf8_mark, at)) != std::string::npos;) {
    text->erase(at, utf8_mark.size());
  }
  Owned<BIO> pem(::BIO_new(::BIO_s_secmem()), ::BIO_free_all);
  const bool copied = pem && ::BIO_write(pem.get(), text->data(), static_cast<int>(text->size())) > 0;
  ::OPENSSL_cleanse(text->data(), text->size());
  if (!copied) return unusable(flag, path, "cannot be read: " + take_tls_error());
  return pem;
}

/// OpenSSL would otherwise ask on the terminal.
int refuse_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* asked) {
  if (asked != nullptr) *static_cast<bool*>(asked) = true;
  return -1;
}

Result<> use_chain(SSL_CTX* context, const std::string& path) {
  constexpr std::string_view flag = "--tls-cert";
  const Owned<BIO> pem = TRY(open_pem(flag, path));
  const auto next = [&] {
    return Owned<X509>(::PEM_read_bio_X509(pem.get(), nullptr, refuse_passphrase, nullptr), ::X509_free);
  };
  bool first = true;
  while (const Owned<X509> certificate = next()) {
    const bool taken = first ? ::SSL_CTX_use_certificate(context, certificate.get()) == 1
                             : SSL_CTX_add1_chain_cert(context, certificate.get()) == 1;
    if (!taken) return unusable(flag, path, "is refused: " + take_tls_error());
    if (::X509_cmp_current_time(::X509_get0_notAfter(certificate.get())) < 0) {
      log::warning("a certificate in {} has expired", path);
    }
    first = false;
  }
  if (ERR_GET_REASON(::ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return unusable(flag, path, "is damaged: " + take_tls_error());
  }
  if (first) return unusable(flag, path, "holds no certificate");
  ::ERR_clear_error();
  return {};
}

Result<> use_key(SSL_CTX* context, const std::string& path) {
  constexpr std::string_view flag = "--tls-key";
  const Owned<BIO> pem = TRY(open_pem(flag, path));
  bool encrypted = false;
  const Owned<EVP_PKEY> key(::PEM_read_bio_PrivateKey(pem.get(), nullptr, refuse_passphrase, &encrypted),
                            ::EVP_PKEY_free);
  if (encrypted)
    return unusable(flag, path, "is encrypted. `openssl pkey -in OLD -out NEW` writes a plain copy");
  if (!key) return unusable(flag, path, "holds no private key, or a damaged one");
  if (::X509_check_private_key(::SSL_CTX_get0_certificate(context), key.get()) != 1) {
    return unusable(flag, path, "does not match the first certificate of --tls-cert");
  }
  if (::SSL_CTX_use_PrivateKey(context, key.get()) != 1) {
    return unusable(flag, path, "is refused: " + take_tls_error());
  }
  return {};
}

}  // namespace

TlsSession::TlsSession(SSL* ssl) : ssl_(ssl, ::SSL_free) {}

Result<bool> TlsSession::receive(std::string_view bytes, std::string& plain) {
  ::ERR_clear_error();
  size_t count = 0;
  if (::BIO_write_ex(::SSL_get_rbio(ssl_.get()), bytes.data(), bytes.size(), &count) == 1) {
    std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;
    while (::SSL_read_ex(ssl_.get(), record.data(), record.size(), &count) == 1) {
      plain.append(record.data(), count);
    }
    const int state = ::SSL_get_error(ssl_.get(), 0);
    if (state == SSL_ERROR_WANT_READ || state == SSL_ERROR_ZERO_RETURN) return state == SSL_ERROR_WANT_READ;
  }
  return fail(Code::invalid_argument, "{}", take_tls_error());
}

Result<> TlsSession::send(std::string_view plain) {
  ::ERR_clear_error();
  size_t count = 0;
  if (plain.empty() || ::SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &count) == 1) return {};
  return fail(Code::internal_error, "{}", take_tls_error());
}

void TlsSession::say_goodbye() {
  ::SSL_shutdown(ssl_.get());
  ::ERR_clear_error();
}

std::string TlsSession::take_output() {
  std::string output(output_bytes(), '\0');
  size_t count = 0;
  if (!output.empty()) ::BIO_read_ex(::SSL_get_wbio(ssl_.get()), output.data(), output.size(), &count);
  output.resize(count);
  return output;
}

size_t TlsSession::output_bytes() const {
  return ::BIO_ctrl_pending(::SSL_get_wbio(ssl_.get()));
}

Result<TlsCertificate> TlsCertificate::load(std::string chain_file, std::string key_file) {
  if (chain_file.empty() || key_file.empty()) {
    return fail(Code::invalid_argument, "--tls-cert and --tls-key go together. They may name the same file");
  }
  TlsCertificate certificate;
  certificate.chain_file_ = std::move(chain_file);
  certificate.key_file_ = std::move(key_file);
  TRY(certificate.read_files());
  return certificate;
}

Result<TlsSession> TlsCertificate::start_session() {
  if (stamp_of_files() != stamp_) {
    if (const Result<> read = read_files()) {
      log::info("serving the new certificate in {}", chain_file_);
    } else {
      log::warning("keeping the old certificate, since {}", read.error().message);
    }
  }
  TlsSession session(::SSL_new(context_.get()));
  Owned<BIO> input(::BIO_new(::BIO_s_mem()), ::BIO_free_all);
  Owned<BIO> output(::BIO_new(::BIO_s_mem()), ::BIO_free_all);
  if (!session.ssl_ || !input || !output) {
    return fail(Code::internal_error, "cannot start a TLS session: {}", take_tls_error());
  }
  ::SSL_set_bio(session.ssl_.get(), input.release(), output.release());
  ::SSL_set_accept_state(session.ssl_.get());
  return session;
}

Result<> TlsCertificate::read_files() {
  // First, so that a change made during the reading is seen next time.
  stamp_ = stamp_of_files();
  ::ERR_clear_error();
  std::shared_ptr<SSL_CTX> context(::SSL_CTX_new(::TLS_server_method()), ::SSL_CTX_free);
  if (!context || SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) != 1 ||
      ::SSL_CTX_set_cipher_list(context.get(), tls_1_2_ciphers) != 1) {
    return fail(Code::internal_error, "cannot set up TLS: {}", take_tls_error());
  }
  ::SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
  // Tickets let a client resume, and cost no memory here.
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  TRY(use_chain(context.get(), chain_file_));
  TRY(use_key(context.get(), key_file_));
  context_ = std::move(context);
  return {};
}

std::string TlsCertificate::stamp_of_files() const {
  std::string stamp;
  for (const std::string* path : {&chain_file_, &key_file_}) {
    struct stat status{};
    if (::stat(path->c_str(), &status) != 0) continue;
    stamp += fmt::format("{} {} {} {}.{}\n", status.st_dev, status.st_ino, status.st_size,
                         status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  }
  return stamp;
}

}  // namespace cordon::protocol
