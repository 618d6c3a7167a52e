// Decodes and encodes each image format. A decoder reads its file to the end, and refuses one that is damaged
// or incomplete.

#pragma once

#include <string>
#include <string_view>

#include "orientation.h"
#include "picture.h"

namespace cordon::image_decoder {

struct Decoded {
  /// The first frame, as stored.
  Picture picture;
  /// The stored size. Only a JPEG's `picture` may be smaller.
  Size size;
  Orientation orientation;
  bool animated = false;
  bool cmyk = false;
};

Decoded decode_png(std::string_view bytes);
/// Skips the detail that fitting the upright image to `box` would lose anyway.
Decoded decode_jpeg(std::string_view bytes, Size box);
Decoded decode_webp(std::string_view bytes);
Decoded decode_gif(std::string_view bytes);

std::string encode_png(const Picture& picture);
/// Drops the alpha channel.
std::string encode_jpeg(const Picture& picture, int quality);
/// The most that the format can hold.
inline constexpr Size largest_jpeg{65500, 65500};

inline const uint8_t* as_bytes(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

inline std::string_view as_text(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

}  // namespace cordon::image_decoder
