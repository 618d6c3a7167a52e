#pragma once

#include <string>
#include <string_view>

// RFC 7636, with S256 alone.
namespace cordon::oauth {

/// The SHA-256 in Base64, with padding.
std::string sha256_base64(std::string_view bytes);

bool is_challenge(std::string_view text);

/// False too for a verifier that is malformed, or short enough to guess.
bool verifier_matches(std::string_view verifier, std::string_view challenge);

}  // namespace cordon::oauth
