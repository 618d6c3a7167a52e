#include "base/encoding.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/unicode.h"

namespace cordon {
namespace {

using namespace std::string_view_literals;

struct EncodingInfo {
  Encoding encoding;
  std::string_view name;
  std::string_view mark;
  /// In lower case, without "-" and "_".
  std::string_view spellings;
};

constexpr auto encodings = std::to_array<EncodingInfo>({
    {Encoding::utf8, "utf-8", "", "utf8 ascii usascii"},
    {Encoding::utf8_bom, "utf-8-sig", "\xEF\xBB\xBF", "utf8sig utf8bom"},
    {Encoding::utf16le, "utf-16le", "\xFF\xFE", "utf16le utf16"},
    {Encoding::utf16be, "utf-16be", "\xFE\xFF", "utf16be"},
    {Encoding::windows_1252, "windows-1252", "", "windows1252 cp1252 latin1 iso88591"},
});

/// The bytes 0x80 to 0x9F. Every other byte is the code point of the same number.
constexpr std::u16string_view windows_1252_specials =
    u"\u20AC\x81\u201A\u0192\u201E\u2026\u2020\u2021\u02C6\u2030\u0160\u2039\u0152\x8D\u017D\x8F"
    u"\x90\u2018\u2019\u201C\u201D\u2022\u2013\u2014\u02DC\u2122\u0161\u203A\u0153\x9D\u017E\u0178";
static_assert(windows_1252_specials.size() == 32);

char32_t from_windows_1252(unsigned char byte) {
  return byte >= 0x80 && byte < 0xA0 ? windows_1252_specials[byte - 0x80] : byte;
}

std::optional<char> to_windows_1252(char32_t point) {
  if (point < 0x80 || (point >= 0xA0 && point <= 0xFF)) return static_cast<char>(point);
  const auto* special = std::ranges::find(windows_1252_specials, point);
  if (special == windows_1252_specials.end()) return std::nullopt;
  return static_cast<char>(0x80 + (special - windows_1252_specials.begin()));
}

char32_t read_unit(std::string_view bytes, size_t at, Encoding encoding) {
  const auto first = static_cast<unsigned char>(bytes[at]);
  const auto second = static_cast<unsigned char>(bytes[at + 1]);
  return encoding == Encoding::utf16le ? second << 8 | first : first << 8 | second;
}

void append_unit(char32_t unit, Encoding encoding, std::string& bytes) {
  const auto high = static_cast<char>(unit >> 8);
  const auto low = static_cast<char>(unit);
  bytes += encoding == Encoding::utf16le ? low : high;
  bytes += encoding == Encoding::utf16le ? high : low;
}

bool is_high_surrogate(char32_t unit) {
  return unit >= 0xD800 && unit < 0xDC00;
}

bool is_low_surrogate(char32_t unit) {
  return unit >= 0xDC00 && unit < 0xE000;
}

/// Latin text in UTF-16 has a NUL in every other byte, except at the odd dash or euro sign.
bool looks_like_unmarked_utf16(std::string_view head) {
  if (head.size() < 4) return false;
  head = head.substr(0, 64);
  const size_t nul_at = head[0] == '\0' ? 0 : 1;
  size_t not_latin = 0;
  for (size_t i = 0; i < head.size(); ++i) {
    if (i % 2 != nul_at && head[i] == '\0') return false;
    if (i % 2 == nul_at && head[i] != '\0') ++not_latin;
  }
  return not_latin <= head.size() / 16;
}

Result<Text> decode_utf16(std::string_view bytes, Encoding encoding) {
  Text text{.encoding = encoding};
  append_utf16(bytes.substr(2), encoding, true, text.utf8);
  if (text.utf8.contains('\0')) return std::unexpected(not_text_error(bytes));
  if (encode_text(text.utf8, encoding) != bytes) {
    return fail(Code::unsupported_encoding,
                "it is damaged UTF-16 (an unpaired surrogate or an odd number of bytes)");
  }
  return text;
}

}  // namespace

std::string_view encoding_name(Encoding encoding) {
  return std::ranges::find(encodings, encoding, &EncodingInfo::encoding)->name;
}

std::optional<Encoding> find_encoding(std::string_view name) {
  std::string plain = to_lower(trim(name));
  std::erase_if(plain, [](char c) { return c == '-' || c == '_'; });
  for (const EncodingInfo& info : encodings) {
    if (std::ranges::count(split(info.spellings, ' '), plain) > 0) return info.encoding;
  }
  return std::nullopt;
}

std::string_view byte_order_mark(Encoding encoding) {
  return std::ranges::find(encodings, encoding, &EncodingInfo::encoding)->mark;
}

Encoding announced_encoding(std::string_view bytes) {
  for (const EncodingInfo& info : encodings) {
    if (!info.mark.empty() && bytes.starts_with(info.mark)) return info.encoding;
  }
  return Encoding::utf8;
}

Error not_text_error(std::string_view head) {
  if (head.starts_with("\xFF\xFE\0\0"sv) || head.starts_with("\0\0\xFE\xFF"sv)) {
    return {Code::unsupported_encoding, "it is UTF-32, which is not supported; convert it with iconv"};
  }
  if (looks_like_unmarked_utf16(head)) {
    return {Code::unsupported_encoding, "it seems to be UTF-16 without a byte order mark"};
  }
  return {Code::binary_file, "it is binary (it holds a NUL byte)"};
}

Result<Text> decode_text(std::string_view bytes) {
  const Encoding announced = announced_encoding(bytes);
  if (is_utf16(announced)) return decode_utf16(bytes, announced);
  if (bytes.contains('\0')) return std::unexpected(not_text_error(bytes));
  if (is_utf8(bytes)) return Text{std::string(bytes.substr(byte_order_mark(announced).size())), announced};
  Text text{.encoding = Encoding::windows_1252};
  append_windows_1252(bytes, text.utf8);
  return text;
}

Result<std::string> encode_text(std::string_view utf8, Encoding encoding) {
  std::string bytes(byte_order_mark(encoding));
  if (encoding == Encoding::utf8 || encoding == Encoding::utf8_bom) return bytes.append(utf8);
  size_t line = 1;
  while (!utf8.empty()) {
    const size_t length = static_cast<unsigned char>(utf8[0]) < 0x80 ? 1 : utf8_sequence_length(utf8);
    if (length == 0) return fail(Code::unsupported_encoding, "line {} is not UTF-8", line);
    const char32_t point = code_point_of(utf8.substr(0, length));
    if (is_utf16(encoding) && point > 0xFFFF) {
      append_unit(0xD800 + ((point - 0x10000) >> 10), encoding, bytes);
      append_unit(0xDC00 + (point & 0x3FF), encoding, bytes);
    } else if (is_utf16(encoding)) {
      append_unit(point, encoding, bytes);
    } else if (const auto byte = to_windows_1252(point)) {
      bytes += *byte;
    } else {
      return fail(Code::unsupported_encoding,
                  "its encoding, {}, has no \"{}\" (U+{:04X}), which line {} needs; leave that character "
                  "out, or convert the file to UTF-8 first",
                  encoding_name(encoding), visible(utf8.substr(0, length)), uint32_t{point}, line);
    }
    if (point == '\n') ++line;
    utf8.remove_prefix(length);
  }
  return bytes;
}

void append_windows_1252(std::string_view bytes, std::string& utf8) {
  for (const char byte : bytes) append_code_point(from_windows_1252(byte), utf8);
}

size_t append_utf16(std::string_view bytes, Encoding encoding, bool last, std::string& utf8) {
  constexpr char32_t replacement = 0xFFFD;
  size_t at = 0;
  for (; at + 2 <= bytes.size(); at += 2) {
    char32_t point = read_unit(bytes, at, encoding);
    const bool has_next = at + 4 <= bytes.size();
    if (is_high_surrogate(point) && !has_next && !last) return at;
    if (is_high_surrogate(point) && has_next && is_low_surrogate(read_unit(bytes, at + 2, encoding))) {
      at += 2;
      point = 0x10000 + ((point & 0x3FF) << 10 | (read_unit(bytes, at, encoding) & 0x3FF));
    }
    append_code_point(is_high_surrogate(point) || is_low_surrogate(point) ? replacement : point, utf8);
  }
  if (!last) return at;
  if (at < bytes.size()) append_code_point(replacement, utf8);
  return bytes.size();
}

}  // namespace cordon
