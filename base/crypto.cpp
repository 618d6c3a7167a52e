#include "base/crypto.h"

#include <sys/random.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>

// The first EVP digest loads OpenSSL's configuration and providers, which would delay every start. The plain
// SHA-256 calls run the same code without them.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <boost/algorithm/hex.hpp>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

namespace cordon {
namespace {

const unsigned char* as_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* as_buffer(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

void expect_hashed(bool succeeded) {
  if (!succeeded) throw std::runtime_error("OpenSSL cannot compute a hash");
}

}  // namespace

Sha256::Sha256() : context_(std::make_unique<SHA256_CTX>()) {
  expect_hashed(SHA256_Init(context_.get()) == 1);
}

Sha256::Sha256(Sha256&&) noexcept = default;
Sha256::~Sha256() = default;

void Sha256::update(std::string_view bytes) {
  expect_hashed(SHA256_Update(context_.get(), bytes.data(), bytes.size()) == 1);
}

std::string Sha256::finish() {
  std::string digest(32, '\0');
  expect_hashed(SHA256_Final(as_buffer(digest), context_.get()) == 1);
  return to_hex(digest);
}

std::string sha256_hex(std::string_view bytes) {
  Sha256 hash;
  hash.update(bytes);
  return hash.finish();
}

std::string sha1_hex(std::string_view bytes) {
  SHA_CTX context;
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  expect_hashed(SHA1_Init(&context) == 1 && SHA1_Update(&context, bytes.data(), bytes.size()) == 1 &&
                SHA1_Final(as_buffer(digest), &context) == 1);
  return to_hex(digest);
}

std::string random_hex(size_t bytes) {
  std::string random(bytes, '\0');
  for (size_t filled = 0; filled < bytes;) {
    const ssize_t count = ::getrandom(random.data() + filled, bytes - filled, 0);
    if (count < 0 && errno != EINTR) throw std::system_error(errno, std::generic_category(), "getrandom");
    if (count > 0) filled += count;
  }
  return to_hex(random);
}

bool secrets_equal(std::string_view a, std::string_view b) {
  const std::string first = sha256_hex(a);
  const std::string second = sha256_hex(b);
  return CRYPTO_memcmp(first.data(), second.data(), first.size()) == 0;
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  hex.reserve(2 * bytes.size());
  for (const char byte : bytes) {
    hex += digits[static_cast<unsigned char>(byte) >> 4];
    hex += digits[byte & 0xF];
  }
  return hex;
}

std::string from_hex(std::string_view text) {
  return boost::algorithm::unhex(std::string(text));
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(as_buffer(text), as_bytes(bytes), static_cast<int>(bytes.size())));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes(text.size() / 4 * 3 + 3, '\0');
  const int length = EVP_DecodeBlock(as_buffer(bytes), as_bytes(text), static_cast<int>(text.size()));
  const int padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  if (length < padding) return std::nullopt;
  bytes.resize(length - padding);
  // OpenSSL forgives white space and misplaced padding. Only the canonical spelling is accepted here.
  if (to_base64(bytes) != text) return std::nullopt;
  return bytes;
}

}  // namespace cordon
