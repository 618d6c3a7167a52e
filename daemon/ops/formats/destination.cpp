#include <algorithm>
#include <array>

#include "base/text.h"
#include "ops/formats/markdown.h"

namespace cordon::formats {
namespace {

constexpr auto markdown_extensions = std::to_array<std::string_view>(
    {".md", ".markdown", ".mdown", ".mdwn", ".mkd", ".mkdn", ".mkdown", ".mdx"});

bool has_scheme(std::string_view url) {
  const auto is_letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
  const auto* const end = std::ranges::find_if_not(url, [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '+' || c == '-' || c == '.';
  });
  return end != url.end() && *end == ':' && is_letter(url[0]);
}

}  // namespace

bool is_markdown_name(std::string_view path) {
  const std::string_view extension = path.substr(std::min(path.rfind('.'), path.size()));
  return std::ranges::any_of(markdown_extensions,
                             [&](std::string_view known) { return equals_ignoring_case(extension, known); });
}

std::optional<LocalTarget> local_target(std::string_view destination) {
  destination = trim(destination);
  if (destination.starts_with("//") || has_scheme(destination)) return std::nullopt;
  const std::string_view address = destination.substr(0, destination.find('#'));
  const std::string_view path = address.substr(0, address.find('?'));
  std::string_view fragment = destination.substr(std::min(address.size() + 1, destination.size()));
  // What follows ":~:" is text for the browser to find, and ?plain=1 shows numbered lines with no headings.
  fragment = fragment.substr(0, fragment.find(":~:"));
  if (address.substr(path.size()).contains("plain=1")) fragment = {};
  return LocalTarget{percent_decode(path), percent_decode(fragment)};
}

}  // namespace cordon::formats
