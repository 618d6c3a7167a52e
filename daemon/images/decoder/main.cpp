// cordon-image: checks the image on stdin and fits it to the limits in its arguments. Image libraries parse
// hostile input in C, so they run here, confined, and not in the daemon. See images/wire/wire.h.

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <new>
#include <tuple>

#include "codecs.h"

namespace cordon::image_decoder {
namespace {

using image_wire::Format;
using image_wire::Limits;

constexpr int jpeg_quality = 85;

struct Encoded {
  Size size;
  std::string bytes;
};

Decoded decode(Format format, std::string_view bytes, Size box) {
  switch (format) {
    case Format::png:
      return decode_png(bytes);
    case Format::jpeg:
      return decode_jpeg(bytes, box);
    case Format::webp:
      return decode_webp(bytes);
    case Format::gif:
      break;
  }
  return decode_gif(bytes);
}

/// PNG keeps text sharp and keeps transparency, so JPEG is for photographs and for what PNG cannot fit.
std::string encode(const Picture& picture, bool photograph, size_t max_bytes) {
  if (!is_opaque(picture) || !picture.size.fits(largest_jpeg)) return encode_png(picture);
  if (!photograph) {
    if (std::string png = encode_png(picture); png.size() <= max_bytes) return png;
  }
  return encode_jpeg(picture, jpeg_quality);
}

Encoded encode_within(const Picture& picture, bool photograph, const Limits& limits) {
  Encoded encoded{picture.size, encode(picture, photograph, limits.max_bytes)};
  while (encoded.bytes.size() > limits.max_bytes) {
    if (!limits.may_resize || encoded.size.pixels() == 1) {
      refuse(Refusal::too_large,
             fmt::format("it takes {} bytes at {}x{} pixels, and max_bytes is {}. Raise max_bytes{}",
                         encoded.bytes.size(), encoded.size.width, encoded.size.height, limits.max_bytes,
                         limits.may_resize ? "" : " or set auto_resize"));
    }
    // Bytes go roughly with area. Aiming a tenth lower makes one more round the usual case.
    const double scale =
        0.9 * std::sqrt(static_cast<double>(limits.max_bytes) / static_cast<double>(encoded.bytes.size()));
    const auto side =
        std::max(1U, static_cast<uint32_t>(scale * std::max(encoded.size.width, encoded.size.height)));
    encoded.size = shrink_to_fit(picture.size, {side, side});
    encoded.bytes = encode(resize(picture, encoded.size), photograph, limits.max_bytes);
  }
  return encoded;
}

std::string answer(std::string_view file, const Limits& limits) {
  const auto format = image_wire::recognize(file);
  if (!format) refuse(Refusal::damaged, "it has no known signature");
  constexpr uint32_t any_length = std::numeric_limits<uint32_t>::max();
  const Size box = limits.may_resize ? limits.box : Size{any_length, any_length};
  Decoded decoded = decode(*format, file, box);
  const Size original = decoded.orientation.turn(decoded.size);

  // Model APIs differ on animation, CMYK and EXIF orientation, so none of these passes as it is.
  const bool plain = !decoded.animated && !decoded.cmyk && decoded.orientation == Orientation{};
  if (plain && original.fits(box) && file.size() <= limits.max_bytes) {
    return image_wire::to_line({original, original});
  }
  if (plain && !limits.may_resize) {
    refuse(Refusal::too_large,
           fmt::format("it has {} bytes, and max_bytes is {}. Raise max_bytes or set auto_resize",
                       file.size(), limits.max_bytes));
  }

  const Size wanted = decoded.orientation.turn(shrink_to_fit(original, box));
  if (decoded.picture.size != wanted) decoded.picture = resize(decoded.picture, wanted);
  const Encoded encoded = encode_within(turn_upright(std::move(decoded.picture), decoded.orientation),
                                        format == Format::jpeg, limits);
  return image_wire::to_line({original, encoded.size, decoded.animated}) + encoded.bytes;
}

int run(std::span<const std::string_view> arguments) {
  const auto limits = image_wire::parse_arguments(arguments);
  if (!limits) {
    std::ignore = write_all(STDERR_FILENO, "cordon-image is a part of Cordon that view_image runs.\n");
    return 2;
  }
  const auto file = read_all(STDIN_FILENO, image_wire::max_file_bytes);
  if (!file) refuse(Refusal::too_large, file.error().message);
  try {
    return write_all(STDOUT_FILENO, answer(*file, *limits)) ? 0 : 1;
  } catch (const std::bad_alloc&) {
    refuse(Refusal::too_large, "there is not enough memory to decode it");
  }
}

}  // namespace
}  // namespace cordon::image_decoder

int main(int argc, char** argv) {
  return cordon::image_decoder::run(std::vector<std::string_view>(argv + std::min(argc, 1), argv + argc));
}
