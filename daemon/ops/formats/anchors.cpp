#include "ops/formats/anchors.h"

#include <algorithm>
#include <array>
#include <clocale>
#include <cwctype>
#include <utility>

#include <re2/re2.h>

#include "base/text.h"
#include "base/unicode.h"

namespace cordon::formats {
namespace {

std::string unicode_lower(std::string_view text) {
  if (is_ascii(text)) return to_lower(text);
  static const locale_t unicode = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (unicode == nullptr) return to_lower(text);
  std::string lower;
  while (!text.empty()) {
    const size_t length = utf8_sequence_length(text);
    const char32_t point = length == 0 ? U'\uFFFD' : code_point_of(text.substr(0, length));
    text.remove_prefix(std::max<size_t>(length, 1));
    append_code_point(::towlower_l(point, unicode), lower);
    // A dotted I keeps its dot.
    if (point == U'İ') append_code_point(U'\u0307', lower);
  }
  return lower;
}

std::string slug_of(std::string_view text) {
  std::string slug = unicode_lower(text);
  std::ranges::replace(slug, ' ', '-');
  std::erase_if(slug, [](char c) {
    return (c & 0x80) == 0 && (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' && c != '_';
  });
  if (is_ascii(slug)) return slug;
  // What Unicode counts as part of a word: that includes the two joiners, and letters in circles and squares.
  static const RE2 dropped(R"([^\pL\pM\p{Nd}\p{Nl}\p{Pc}\-\x{200C}\x{200D}\x{24B6}-\x{24E9})"
                           R"(\x{1F130}-\x{1F149}\x{1F150}-\x{1F169}\x{1F170}-\x{1F189}]+)");
  RE2::GlobalReplace(&slug, dropped, "");
  return slug;
}

}  // namespace

std::string anchor_key(std::string_view name) {
  constexpr std::string_view prefix = "user-content-";
  std::string key = unicode_lower(name);
  if (key.starts_with(prefix)) key.erase(0, prefix.size());
  return key;
}

std::string loose_anchor(std::string_view name) {
  static const RE2 unnoticed(R"([-_\x{200C}\x{200D}\x{FE0F}]+)");
  std::string loose = slug_of(name);
  RE2::GlobalReplace(&loose, unnoticed, "");
  return loose;
}

std::string as_fragment(std::string_view anchor) {
  constexpr auto escapes = std::to_array<std::pair<const char*, const char*>>({{"%", "%25"},
                                                                               {" ", "%20"},
                                                                               {"\u200C", "%E2%80%8C"},
                                                                               {"\u200D", "%E2%80%8D"},
                                                                               {"\uFE0F", "%EF%B8%8F"}});
  std::string fragment = "#";
  while (!anchor.empty()) {
    const auto* escape =
        std::ranges::find_if(escapes, [&](const auto& known) { return anchor.starts_with(known.first); });
    const bool escaped = escape != escapes.end();
    fragment += escaped ? escape->second : anchor.substr(0, 1);
    anchor.remove_prefix(escaped ? std::string_view(escape->first).size() : 1);
  }
  return fragment;
}

std::string HeadingNames::next(std::string_view text) {
  const std::string slug = slug_of(text);
  std::string name = slug;
  while (!repeats_.try_emplace(name).second) name = slug + '-' + std::to_string(++repeats_[slug]);
  return name;
}

}  // namespace cordon::formats
