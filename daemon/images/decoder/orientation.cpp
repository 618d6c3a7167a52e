#include "orientation.h"

#include <array>
#include <cstring>

namespace cordon::image_decoder {
namespace {

constexpr size_t orientation_tag = 0x0112;
constexpr size_t directory_entry_bytes = 12;

/// For the tag's values 1 to 8.
constexpr auto orientations = std::to_array<Orientation>({
    {},
    {.mirror_x = true},
    {.mirror_x = true, .mirror_y = true},
    {.mirror_y = true},
    {.transpose = true},
    {.mirror_y = true, .transpose = true},
    {.mirror_x = true, .mirror_y = true, .transpose = true},
    {.mirror_x = true, .transpose = true},
});

/// A number in the byte order that the TIFF header names, or 0 past the end.
size_t tiff_number(std::string_view tiff, size_t at, size_t bytes) {
  if (at + bytes > tiff.size()) return 0;
  size_t number = 0;
  for (size_t i = 0; i < bytes; ++i) {
    number = number << 8 | static_cast<uint8_t>(tiff[at + (tiff[0] == 'M' ? i : bytes - 1 - i)]);
  }
  return number;
}

}  // namespace

Orientation read_orientation(std::string_view exif) {
  if (exif.starts_with(std::string_view("Exif\0\0", 6))) exif.remove_prefix(6);
  if (!exif.starts_with("II") && !exif.starts_with("MM")) return {};
  const size_t directory = tiff_number(exif, 4, 4);
  for (size_t i = 0, count = tiff_number(exif, directory, 2); i < count; ++i) {
    const size_t entry = directory + 2 + i * directory_entry_bytes;
    if (tiff_number(exif, entry, 2) != orientation_tag) continue;
    const size_t value = tiff_number(exif, entry + 8, 2);
    if (value >= 1 && value <= orientations.size()) return orientations[value - 1];
  }
  return {};
}

Picture turn_upright(Picture stored, Orientation orientation) {
  if (orientation == Orientation{}) return stored;
  Picture upright(orientation.turn(stored.size));
  for (size_t y = 0; y < stored.size.height; ++y) {
    for (size_t x = 0; x < stored.size.width; ++x) {
      size_t to_x = orientation.mirror_x ? stored.size.width - 1 - x : x;
      size_t to_y = orientation.mirror_y ? stored.size.height - 1 - y : y;
      if (orientation.transpose) std::swap(to_x, to_y);
      std::memcpy(upright.row(to_y) + to_x * Picture::channels, stored.row(y) + x * Picture::channels,
                  Picture::channels);
    }
  }
  return upright;
}

}  // namespace cordon::image_decoder
