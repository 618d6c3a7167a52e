#include "images/wire/wire.h"

#include <array>

#include "base/text.h"

namespace cordon::image_wire {
namespace {

struct FormatNames {
  std::string_view name;
  std::string_view mime_type;
};

/// In the order of Format.
constexpr auto format_names = std::to_array<FormatNames>({
    {"PNG", "image/png"},
    {"JPEG", "image/jpeg"},
    {"WebP", "image/webp"},
    {"GIF", "image/gif"},
});

template <size_t Count>
std::optional<std::array<uint32_t, Count>> parse_numbers(std::span<const std::string_view> words) {
  if (words.size() != Count) return std::nullopt;
  std::array<uint32_t, Count> numbers{};
  for (size_t i = 0; i < Count; ++i) {
    const auto number = parse_integer<uint32_t>(words[i]);
    if (!number) return std::nullopt;
    numbers[i] = *number;
  }
  return numbers;
}

}  // namespace

std::optional<Format> recognize(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG\r\n\x1A\n")) return Format::png;
  if (bytes.starts_with("\xFF\xD8\xFF")) return Format::jpeg;
  if (bytes.starts_with("GIF87a") || bytes.starts_with("GIF89a")) return Format::gif;
  if (bytes.starts_with("RIFF") && bytes.size() >= 12 && bytes.substr(8, 4) == "WEBP") return Format::webp;
  return std::nullopt;
}

std::string_view name_of(Format format) {
  return format_names.at(static_cast<size_t>(format)).name;
}

std::string_view mime_type_of(Format format) {
  return format_names.at(static_cast<size_t>(format)).mime_type;
}

std::vector<std::string> to_arguments(const Limits& limits) {
  return {std::to_string(limits.max_bytes), std::to_string(limits.box.width),
          std::to_string(limits.box.height), limits.may_resize ? "1" : "0"};
}

std::optional<Limits> parse_arguments(std::span<const std::string_view> arguments) {
  const auto numbers = parse_numbers<4>(arguments);
  if (!numbers) return std::nullopt;
  const auto [max_bytes, width, height, may_resize] = *numbers;
  if (width == 0 || height == 0) return std::nullopt;
  return Limits{max_bytes, {width, height}, may_resize != 0};
}

std::string to_line(const Report& report) {
  return fmt::format("{} {} {} {} {:d}\n", report.original.width, report.original.height, report.size.width,
                     report.size.height, report.animated);
}

std::optional<Report> parse_report(std::string_view line) {
  const auto numbers = parse_numbers<5>(split(line, ' '));
  if (!numbers) return std::nullopt;
  const auto [original_width, original_height, width, height, animated] = *numbers;
  return Report{{original_width, original_height}, {width, height}, animated != 0};
}

}  // namespace cordon::image_wire
