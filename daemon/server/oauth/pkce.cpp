#include "server/oauth/pkce.h"

#include <algorithm>
#include <cstdint>

#include "base/crypto.h"
#include "base/text.h"
#include "server/oauth/form.h"

namespace cordon::oauth {
namespace {

constexpr size_t challenge_size = 43;
constexpr size_t max_verifier_size = 128;

bool is_unreserved(std::string_view text) {
  return form_encode(text) == text;
}

}  // namespace

std::string sha256_base64(std::string_view bytes) {
  const std::string hex = sha256_hex(bytes);
  std::string digest;
  for (size_t at = 0; at < hex.size(); at += 2)
    digest += static_cast<char>(parse_integer<uint8_t>(hex.substr(at, 2), 16).value_or(0));
  return to_base64(digest);
}

bool is_challenge(std::string_view text) {
  return text.size() == challenge_size && is_unreserved(text);
}

bool verifier_matches(std::string_view verifier, std::string_view challenge) {
  if (verifier.size() < challenge_size || verifier.size() > max_verifier_size || !is_unreserved(verifier))
    return false;
  std::string derived = sha256_base64(verifier).substr(0, challenge_size);
  std::ranges::replace(derived, '+', '-');
  std::ranges::replace(derived, '/', '_');
  return secrets_equal(derived, challenge);
}

}  // namespace cordon::oauth
