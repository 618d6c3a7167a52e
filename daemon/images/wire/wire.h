// What the daemon and cordon-image say to each other. The limits go in as arguments and the file on stdin.
// Out comes a report on one line, and after it the new image if there is one.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/io.h"

namespace cordon::image_wire {

inline constexpr size_t max_file_bytes = 128 * mib;
inline constexpr uint64_t max_pixels = 100'000'000;

enum class Format { png, jpeg, webp, gif };

/// By the first bytes, of which `signature_bytes` are enough.
std::optional<Format> recognize(std::string_view bytes);
inline constexpr size_t signature_bytes = 12;

std::string_view name_of(Format format);
std::string_view mime_type_of(Format format);

struct Size {
  uint32_t width = 0;
  uint32_t height = 0;

  uint64_t pixels() const { return uint64_t{width} * height; }
  bool fits(Size box) const { return width <= box.width && height <= box.height; }
  bool operator==(const Size&) const = default;
};

struct Limits {
  size_t max_bytes = 0;
  Size box;
  /// Without it `box` does not apply, and an image of more than `max_bytes` is refused.
  bool may_resize = true;
};

std::vector<std::string> to_arguments(const Limits& limits);
std::optional<Limits> parse_arguments(std::span<const std::string_view> arguments);

struct Report {
  /// Both are as a viewer shows the image, after its EXIF orientation.
  Size original;
  Size size;
  bool animated = false;
};

std::string to_line(const Report& report);
/// `line` has no newline.
std::optional<Report> parse_report(std::string_view line);

/// The exit statuses with which cordon-image turns a file down. The reason is on stderr.
enum class Refusal { damaged = 10, too_large = 11 };

}  // namespace cordon::image_wire
