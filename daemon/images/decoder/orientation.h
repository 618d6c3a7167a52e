// Reads a photograph's EXIF orientation, and turns its pixels upright.

#pragma once

#include <string_view>

#include "picture.h"

namespace cordon::image_decoder {

/// How stored pixels map to what a viewer shows: first the mirrors, then the swap of rows and columns.
struct Orientation {
  bool mirror_x = false;
  bool mirror_y = false;
  bool transpose = false;

  Size turn(Size size) const { return transpose ? Size{size.height, size.width} : size; }
  bool operator==(const Orientation&) const = default;
};

/// From an EXIF block, with or without its "Exif" prefix. One that cannot be read means upright.
Orientation read_orientation(std::string_view exif);

Picture turn_upright(Picture stored, Orientation orientation);

}  // namespace cordon::image_decoder
