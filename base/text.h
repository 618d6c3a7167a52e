// Small operations on text, and making untrusted text safe to print.

#pragma once

#include <charconv>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cordon {

/// The length of the well-formed UTF-8 sequence at the start of `text`, or 0.
size_t utf8_sequence_length(std::string_view text);
bool is_utf8(std::string_view text);
/// Replaces each byte that is not part of a well-formed sequence with U+FFFD.
std::string to_valid_utf8(std::string_view text);
/// The longest start, or end, of at most `limit` bytes that splits no UTF-8 sequence.
std::string_view utf8_prefix(std::string_view text, size_t limit);
std::string_view utf8_suffix(std::string_view text, size_t limit);

/// Text that is safe to print on one line of a terminal or log: control characters, invisible and
/// direction-changing characters and bytes that are not UTF-8 become escapes such as \n and \x1b.
std::string visible(std::string_view text);
/// `visible` of at most `limit` bytes, with "..." where it was cut. For quoting input in a message.
std::string excerpt(std::string_view text, size_t limit = 200);

/// Every field, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);
/// With `to` for each `from`, which must not be empty. What is put in is not searched again.
std::string replaced(std::string_view text, std::string_view from, std::string_view to);
/// Without ASCII white space at either end.
std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
bool equals_ignoring_case(std::string_view a, std::string_view b);

/// Turns each %XX into its byte. Any other "%" stands for itself, as in a browser. Boost.URL's decoder
/// refuses such text, which people write in links and proxy passwords.
std::string percent_decode(std::string_view text);

/// Such as "512 MiB" or "21.2 GiB".
std::string describe_size(uint64_t bytes);

/// The whole of `text` as an integer that fits T.
template <class T>
std::optional<T> parse_integer(std::string_view text, int base = 10) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace cordon
