// An image as pixels in memory, with the limit on its size, and scaling.

#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "images/wire/wire.h"

namespace cordon::image_decoder {

using image_wire::Refusal;
using image_wire::Size;

/// Ends the program, which handles one image. That also spares the C libraries' error paths a longjmp.
[[noreturn]] void refuse(Refusal refusal, std::string_view reason);

/// Refuses a size of nothing, or over the limit. Every decoder calls this before it decodes a pixel.
void check_size(Size size);

/// Rows from the top, of 8-bit RGBA that is not premultiplied.
struct Picture {
  static constexpr size_t channels = 4;

  explicit Picture(Size dimensions) : size(dimensions), rgba(dimensions.pixels() * channels) {}
  size_t stride() const { return size.width * channels; }
  uint8_t* row(size_t y) { return rgba.data() + y * stride(); }
  const uint8_t* row(size_t y) const { return rgba.data() + y * stride(); }

  Size size;
  std::vector<uint8_t> rgba;
};

bool is_opaque(const Picture& picture);

/// The largest size of the same shape that fits `box`, and never larger than `size`.
Size shrink_to_fit(Size size, Size box);

Picture resize(const Picture& picture, Size size);

}  // namespace cordon::image_decoder
