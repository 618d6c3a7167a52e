#include "picture.h"

#include <stb_image_resize.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <new>
#include <tuple>

namespace cordon::image_decoder {

void refuse(Refusal refusal, std::string_view reason) {
  std::ignore = write_all(STDERR_FILENO, fmt::format("{}\n", reason));
  std::_Exit(static_cast<int>(refusal));
}

void check_size(Size size) {
  if (size.pixels() == 0) refuse(Refusal::damaged, "it has no pixels");
  if (size.pixels() <= image_wire::max_pixels) return;
  refuse(Refusal::too_large, fmt::format("it has {}x{} pixels, and the limit is {} megapixels", size.width,
                                         size.height, image_wire::max_pixels / 1'000'000));
}

bool is_opaque(const Picture& picture) {
  const uint8_t* bytes = picture.rgba.data();
  for (size_t at = 3, end = picture.rgba.size(); at < end; at += Picture::channels) {
    if (bytes[at] != 255) return false;
  }
  return true;
}

Size shrink_to_fit(Size size, Size box) {
  if (size.fits(box)) return size;
  const double scale =
      std::min(static_cast<double>(box.width) / size.width, static_cast<double>(box.height) / size.height);
  const auto scaled = [&](uint32_t length) {
    return std::max(1U, static_cast<uint32_t>(std::lround(length * scale)));
  };
  return {scaled(size.width), scaled(size.height)};
}

Picture resize(const Picture& picture, Size size) {
  Picture resized(size);
  // Naming the alpha channel keeps the colour of invisible pixels out of their neighbours, but is slower.
  const int alpha = is_opaque(picture) ? STBIR_ALPHA_CHANNEL_NONE : 3;
  const int done = stbir_resize_uint8_generic(
      picture.rgba.data(), static_cast<int>(picture.size.width), static_cast<int>(picture.size.height), 0,
      resized.rgba.data(), static_cast<int>(size.width), static_cast<int>(size.height), 0, Picture::channels,
      alpha, 0, STBIR_EDGE_CLAMP, STBIR_FILTER_CATMULLROM, STBIR_COLORSPACE_LINEAR, nullptr);
  if (done == 0) throw std::bad_alloc();
  return resized;
}

}  // namespace cordon::image_decoder
