#include "base/encoding.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/text.h"
#include "base/unicode.h"

namespace cordon {
namespace {

using namespace std::string_view_literals;
using Converter = std::unique_ptr<void, int (*)(iconv_t)>;

/// The mark of UTF-32LE starts with that of UTF-16LE, so it comes first.
constexpr auto byte_order_marks = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"utf-8", utf8_mark},
    {"utf-32le", "\xFF\xFE\0\0"sv},
    {"utf-32be", "\0\0\xFE\xFF"sv},
    {"utf-16le", "\xFF\xFE"},
    {"utf-16be", "\xFE\xFF"},
});

Result<Converter> open_converter(const std::string& to, const std::string& from) {
  iconv_t handle = ::iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<intptr_t>(handle) != -1) return Converter(handle, ::iconv_close);
  if (errno != EINVAL) return fail_errno("iconv cannot convert {} to {}", from, to);
  return fail(Code::unsupported_encoding, "this system's iconv cannot convert {} to {}", from, to);
}

/// Converts as much of `in` as it can, and removes that. Gives 0, or the errno that stopped it. A null `in`
/// ends the conversion, and writes what the converter has held back.
int convert(const Converter& converter, std::string_view* in, std::string& out) {
  std::array<char, 16384> buffer;
  char* from = in != nullptr ? const_cast<char*>(in->data()) : nullptr;
  size_t left = in != nullptr ? in->size() : 0;
  int stop = E2BIG;
  while (stop == E2BIG) {
    char* to = buffer.data();
    size_t room = buffer.size();
    stop = ::iconv(converter.get(), &from, &left, &to, &room) == static_cast<size_t>(-1) ? errno : 0;
    out.append(buffer.data(), to);
  }
  if (in != nullptr) in->remove_prefix(in->size() - left);
  return stop;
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

std::string normalized(std::string_view text, utf8proc_option_t form) {
  if (is_ascii(text)) return std::string(text);
  utf8proc_uint8_t* result = nullptr;
  const utf8proc_ssize_t size =
      ::utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &result, form);
  const std::unique_ptr<void, void (*)(void*)> owned(result, std::free);
  return size < 0 ? std::string(text) : std::string(reinterpret_cast<const char*>(result), size);
}

}  // namespace

Result<NamedEncoding> find_encoding(std::string_view name) {
  const std::string given = to_lower(trim(name));
  if (given.empty() || given == "auto") return std::nullopt;
  // Python's spellings, such as "latin-1" and "utf_8", differ from iconv's only in these two characters.
  std::string plain = given;
  std::erase_if(plain, [](char c) { return c == '-' || c == '_'; });
  if (plain == "utf8") return Encoding();
  if (plain == "utf8sig") return Encoding{.mark = utf8_mark};
  // With no byte order mark to go by, iconv would take this machine's order, and write a mark.
  if (plain == "utf16" || plain == "utf32") return Encoding{fmt::format("utf-{}le", plain.substr(3))};
  // A suffix such as "//IGNORE" would have iconv drop characters.
  const bool is_name = !plain.empty() && std::ranges::all_of(plain, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == ':';
  });
  for (const std::string& spelling : {given, plain}) {
    if (is_name && open_converter("utf-8", spelling)) return Encoding{spelling};
  }
  return fail(Code::unsupported_encoding,
              "There is no encoding \"{}\". Name one that `iconv -l` lists, such as windows-1252, gbk or "
              "shift_jis, or leave it out for UTF-8.",
              excerpt(name, 80));
}

Encoding encoding_of(std::string_view head, const NamedEncoding& named) {
  for (const auto& [name, mark] : byte_order_marks) {
    if (head.starts_with(mark)) return {std::string(name), mark};
  }
  return named ? Encoding{named->name} : Encoding();
}

Result<Decoder> Decoder::open(const Encoding& from) {
  const size_t unit = std::max<size_t>(TRY(encode_text("\n", {from.name})).size(), 1);
  return Decoder(TRY(open_converter("utf-8", from.name)), unit == 2 || from.name.contains("32") ? unit : 1);
}

size_t Decoder::append(std::string_view bytes, bool last, std::string& utf8) {
  std::string_view rest = bytes;
  while (!rest.empty()) {
    const int stop = convert(handle_, &rest, utf8);
    if (stop == 0 || (stop == EINVAL && !last)) break;
    utf8 += '\xFF';
    rest.remove_prefix(std::min(unit_, rest.size()));
  }
  if (last) convert(handle_, nullptr, utf8);
  return bytes.size() - rest.size();
}

Result<Text> decode_text(std::string_view bytes, const NamedEncoding& named) {
  Text text{.encoding = encoding_of(bytes, named)};
  const std::string_view body = bytes.substr(text.encoding.mark.size());
  if (!text.encoding.is_utf8()) TRY(Decoder::open(text.encoding)).append(body, true, text.utf8);
  if (is_binary(text.encoding.is_utf8() ? body : text.utf8)) return std::unexpected(not_text_error(bytes));
  if (text.encoding.is_utf8()) text.utf8 = body;
  return text;
}

Result<std::string> encode_text(std::string_view utf8, const Encoding& encoding, size_t first_line) {
  std::string bytes(encoding.mark);
  if (encoding.is_utf8()) return bytes.append(utf8);
  const Converter converter = TRY(open_converter(encoding.name, "utf-8"));
  std::string_view rest = utf8;
  if (rest.empty() || (convert(converter, &rest, bytes) == 0 && convert(converter, nullptr, bytes) == 0))
    return bytes;

  const size_t line = first_line + std::count(utf8.begin(), rest.begin(), '\n');
  const std::string_view character = rest.substr(0, utf8_sequence_length(rest));
  if (character.empty())
    return fail(Code::unsupported_encoding, "line {} is not valid {}", line, encoding.name);
  return fail(Code::unsupported_encoding,
              "its encoding, {}, has no \"{}\" (U+{:04X}), which line {} needs; leave that character out, or "
              "convert the file to UTF-8 first",
              encoding.name, visible(character), uint32_t{code_point_of(character)}, line);
}

bool is_binary(std::string_view text) {
  if (!text.contains('\0')) return false;
  constexpr size_t bytes_for_each_nul = 200;
  constexpr size_t usual_allowance = 3;
  size_t allowed = std::clamp<size_t>(text.size() / 8, 1, usual_allowance) + text.size() / bytes_for_each_nul;
  for (const unsigned char byte : text) {
    const bool is_odd = byte <= 0x06 || (byte >= 0x0E && byte <= 0x1A);
    if (is_odd && allowed-- == 0) return true;
  }
  // PowerShell appends UTF-16 to any file.
  return !text.contains('\n') || text.contains(std::string_view("\r\0\n\0", 4));
}

Error not_text_error(std::string_view head) {
  if (looks_like_unmarked_utf16(head)) {
    return {Code::unsupported_encoding,
            fmt::format("it seems to be UTF-16 without a byte order mark; if so, set `encoding` to utf-16{}",
                        head[0] == '\0' ? "be" : "le")};
  }
  return {Code::binary_file, "it is binary (it holds a NUL byte)"};
}

std::optional<size_t> first_non_utf8_line(std::string_view text) {
  if (is_utf8(text)) return std::nullopt;
  const auto lines = split(text, '\n');
  return std::ranges::find_if_not(lines, is_utf8) - lines.begin() + 1;
}

std::string composed(std::string_view text) {
  return normalized(text, UTF8PROC_COMPOSE);
}

std::string decomposed(std::string_view text) {
  return normalized(text, UTF8PROC_DECOMPOSE);
}

}  // namespace cordon
