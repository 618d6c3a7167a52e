#include "server/oauth/refusal.h"

#include "base/log.h"

namespace cordon::oauth {

Refusal::Refusal(std::string_view error_code, std::string text, HttpStatus http_status)
    : code(error_code), description(std::move(text)), status(http_status) {}

Refusal::Refusal(const Error& fault)
    : Refusal("temporarily_unavailable", "Cordon cannot do this now. Its log says why.",
              HttpStatus::service_unavailable) {
  log::error("OAuth: {}", fault.message);
}

std::string Refusal::plain_description() const {
  std::string plain = description;
  for (char& c : plain) {
    if (c == '"') c = '\'';
    if (c < ' ' || c > '~' || c == '\\') c = '?';
  }
  return plain;
}

}  // namespace cordon::oauth
