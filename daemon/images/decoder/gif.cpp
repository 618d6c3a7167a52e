#include <stb_image.h>

#include <cstring>

#include "codecs.h"

namespace cordon::image_decoder {
namespace {

/// Walks a GIF's blocks, because stb reads zeros past the end of a file and calls the result an image.
class GifWalker {
 public:
  explicit GifWalker(std::string_view bytes) : unread_(bytes) {}

  Size read_screen() {
    const uint8_t* screen = take(13);
    skip_palette(screen[10]);
    return {screen[6] + screen[7] * 256U, screen[8] + screen[9] * 256U};
  }

  size_t count_frames() {
    size_t frames = 0;
    for (uint8_t kind = *take(1); kind != trailer; kind = *take(1)) {
      if (kind != frame && kind != extension) refuse(Refusal::damaged, "it has a block of an unknown kind");
      if (kind == frame) {
        skip_palette(take(9)[8]);
        ++frames;
      }
      take(1);  // A frame's code size, or an extension's label.
      while (const uint8_t length = *take(1)) take(length);
    }
    return frames;
  }

 private:
  static constexpr uint8_t extension = 0x21;
  static constexpr uint8_t frame = 0x2C;
  static constexpr uint8_t trailer = 0x3B;

  const uint8_t* take(size_t count) {
    if (count > unread_.size()) refuse(Refusal::damaged, "the file ends too soon");
    const uint8_t* taken = as_bytes(unread_);
    unread_.remove_prefix(count);
    return taken;
  }

  void skip_palette(uint8_t flags) {
    if ((flags & 0x80) != 0) take(size_t{6} << (flags & 7));
  }

  std::string_view unread_;
};

}  // namespace

Decoded decode_gif(std::string_view bytes) {
  GifWalker walker(bytes);
  const Size size = walker.read_screen();
  check_size(size);
  const size_t frames = walker.count_frames();
  if (frames == 0) refuse(Refusal::damaged, "it has no frame");

  int width = 0;
  int height = 0;
  int stored_channels = 0;
  stbi_uc* pixels = stbi_load_from_memory(as_bytes(bytes), static_cast<int>(bytes.size()), &width, &height,
                                          &stored_channels, Picture::channels);
  if (pixels == nullptr || size != Size{static_cast<uint32_t>(width), static_cast<uint32_t>(height)}) {
    refuse(Refusal::damaged, "its pixel data is malformed");
  }
  Decoded decoded{.picture = Picture(size), .size = size, .animated = frames > 1};
  std::memcpy(decoded.picture.rgba.data(), pixels, decoded.picture.rgba.size());
  stbi_image_free(pixels);
  return decoded;
}

}  // namespace cordon::image_decoder
