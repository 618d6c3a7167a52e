#include "delegate/model/redactor.h"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "base/crypto.h"

namespace cordon::model {
namespace {

constexpr std::string_view key_mark = "[API key]";
constexpr size_t least_real_key = 12;
constexpr size_t least_piece = 8;
/// Placeholder keys from local servers' manuals that are long enough to pass for real ones. Projects' files
/// hold them too.
constexpr auto placeholders = std::to_array<std::string_view>(
    {"sk-no-key-required", "no-key-required", "not-required", "token-abc123", "your-api-key"});

}  // namespace

Redactor::Redactor(std::string key)
    : key_(std::move(key)),
      is_placeholder_(key_.size() < least_real_key || std::ranges::count(placeholders, key_) > 0) {}

bool Redactor::has_marked(std::string_view text) const {
  return !is_placeholder_ && text.contains(key_mark);
}

std::string Redactor::text(std::string text) const {
  if (is_placeholder_) return text;
  // The mark has a space, which no key has, and is shorter than any key. So the loop ends, and a replacement
  // cannot leave a new copy of the key.
  for (size_t at = text.find(key_); at != std::string::npos;
       at = text.find(key_, at - std::min(at, key_.size())))
    text.replace(at, key_.size(), key_mark);
  return text;
}

void Redactor::all(boost::json::value& value) const {
  if (boost::json::string* string = value.if_string()) {
    *string = text(std::string(*string));
  } else if (boost::json::array* items = value.if_array()) {
    for (boost::json::value& item : *items) all(item);
  } else if (boost::json::object* members = value.if_object()) {
    boost::json::object clean;
    for (auto& member : *members) all(clean[text(member.key())] = std::move(member.value()));
    *members = std::move(clean);
  }
}

std::string Redactor::complaint(std::string_view text) const {
  if (key_.empty()) return std::string(text);
  const size_t length = std::min(key_.size(), least_piece);
  std::vector<std::string> forms{key_};
  // Base64 depends on where in a group of three bytes the key starts.
  for (size_t skip = 0; skip < 3 && !is_placeholder_; ++skip) forms.push_back(to_base64(key_.substr(skip)));
  std::set<std::string_view> pieces;
  for (const std::string_view form : forms) {
    for (size_t at = 0; at + length <= form.size(); ++at) pieces.insert(form.substr(at, length));
  }
  std::string clean;
  size_t hidden_until = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (pieces.contains(text.substr(at, length))) {
      if (at >= hidden_until) clean += key_mark;
      hidden_until = at + length;
    }
    if (at >= hidden_until) clean += text[at];
  }
  return clean;
}

}  // namespace cordon::model
