// Hashes, random names, and the hex and Base64 forms of bytes.

#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct SHA256state_st;  // NOLINT(readability-identifier-naming): OpenSSL's name

namespace cordon {

class Sha256 {
 public:
  Sha256();
  Sha256(Sha256&&) noexcept;
  ~Sha256();
  void update(std::string_view bytes);
  /// The digest in lower-case hex. Ends the hash.
  std::string finish();

 private:
  std::unique_ptr<SHA256state_st> context_;
};

std::string sha256_hex(std::string_view bytes);

/// Only for the names of Git's objects.
std::string sha1_hex(std::string_view bytes);

/// `bytes` bytes from the kernel's random source, as twice as many hex digits.
std::string random_hex(size_t bytes);

/// Takes a time that reveals nothing about where the two differ.
bool secrets_equal(std::string_view a, std::string_view b);

std::string to_hex(std::string_view bytes);
/// For hex that is known to be valid, such as a digest.
std::string from_hex(std::string_view text);
std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

}  // namespace cordon
