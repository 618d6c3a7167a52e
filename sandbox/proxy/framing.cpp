#include "sandbox/proxy/framing.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/text.h"
#include "sandbox/proxy/handshake.h"

namespace cordon::proxy {

OneBody::OneBody(std::optional<uint64_t> bytes)
    : remaining_(bytes.value_or(0)), expect_(bytes ? Expect::nothing : Expect::size_line) {}

std::optional<std::string> OneBody::operator()(std::string_view bytes) {
  std::string passed;
  while (!bytes.empty()) {
    if (remaining_ > 0) {
      const std::string_view data = bytes.substr(0, std::min<uint64_t>(remaining_, bytes.size()));
      passed += data;
      remaining_ -= data.size();
      bytes.remove_prefix(data.size());
      continue;
    }
    if (expect_ == Expect::nothing) break;
    line_ += bytes[0];
    bytes.remove_prefix(1);
    if (line_.size() > max_handshake_bytes) return std::nullopt;
    if (line_.ends_with('\n') && !take_line(std::exchange(line_, {}), passed)) return std::nullopt;
  }
  return passed;
}

// The framing is written anew, without extensions and trailers, so the next parser cannot read it otherwise.
bool OneBody::take_line(std::string_view line, std::string& passed) {
  if (!line.ends_with("\r\n")) return false;
  line.remove_suffix(2);
  if (expect_ == Expect::size_line) {
    const auto size = parse_integer<uint64_t>(trim(line.substr(0, line.find(';'))), 16);
    if (!size || *size > INT32_MAX) return false;
    remaining_ = *size;
    expect_ = *size == 0 ? Expect::trailer : Expect::chunk_end;
    passed += fmt::format("{:x}\r\n", *size);
    return true;
  }
  if (!line.empty()) return expect_ == Expect::trailer;
  expect_ = expect_ == Expect::trailer ? Expect::nothing : Expect::size_line;
  passed += "\r\n";
  return true;
}

std::optional<std::string> ClosingResponse::operator()(std::string_view bytes) {
  if (in_body_) return std::string(bytes);
  head_ += bytes;
  std::string passed;
  while (!in_body_) {
    const auto parsed = parse_http_response(head_);
    if (!parsed) return std::nullopt;
    if (!*parsed) return passed;
    const Response& response = **parsed;
    passed += response.closing_head;
    head_.erase(0, response.size);
    in_body_ = response.status >= 200;
  }
  return passed + std::exchange(head_, {});
}

}  // namespace cordon::proxy
