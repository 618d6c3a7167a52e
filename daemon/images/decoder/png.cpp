#include <png.h>

#include <cstring>
#include <new>

#include "codecs.h"

namespace cordon::image_decoder {
namespace {

[[noreturn]] void on_png_error(png_structp /*png*/, png_const_charp message) {
  refuse(Refusal::damaged, message);
}

void on_png_warning(png_structp /*png*/, png_const_charp /*message*/) {}

void read_png_bytes(png_structp png, png_bytep into, size_t count) {
  auto& unread = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > unread.size()) refuse(Refusal::damaged, "the file ends too soon");
  std::memcpy(into, unread.data(), count);
  unread.remove_prefix(count);
}

void write_png_bytes(png_structp png, png_bytep bytes, size_t count) {
  static_cast<std::string*>(png_get_io_ptr(png))->append(as_text(bytes, count));
}

/// libpng's own limit of a million pixels a side would hide the one that applies here.
void allow_any_shape(png_structp png) {
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
}

/// An animated PNG announces itself in an 8-byte acTL chunk before its first image.
bool is_animated_png(std::string_view bytes) {
  return bytes.substr(0, bytes.find("IDAT")).contains(std::string_view("\0\0\0\bacTL", 8));
}

}  // namespace

Decoded decode_png(std::string_view bytes) {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, on_png_error, on_png_warning);
  png_infop info = png_create_info_struct(png);
  if (info == nullptr) throw std::bad_alloc();
  std::string_view unread = bytes;
  png_set_read_fn(png, &unread, read_png_bytes);
  allow_any_shape(png);
  png_read_info(png, info);
  const Size size{png_get_image_width(png, info), png_get_image_height(png, info)};
  check_size(size);

  png_set_expand(png);
  png_set_scale_16(png);
  png_set_gray_to_rgb(png);
  png_set_add_alpha(png, 0xFF, PNG_FILLER_AFTER);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  Decoded decoded{.picture = Picture(size), .size = size, .animated = is_animated_png(bytes)};
  if (png_get_rowbytes(png, info) != decoded.picture.stride())
    refuse(Refusal::damaged, "unknown pixel format");
  for (int pass = 0; pass < passes; ++pass) {
    for (size_t y = 0; y < size.height; ++y) png_read_row(png, decoded.picture.row(y), nullptr);
  }
  png_read_end(png, info);

  png_uint_32 exif_size = 0;
  png_bytep exif = nullptr;
  if (png_get_eXIf_1(png, info, &exif_size, &exif) != 0) {
    decoded.orientation = read_orientation(as_text(exif, exif_size));
  }
  png_destroy_read_struct(&png, &info, nullptr);
  return decoded;
}

std::string encode_png(const Picture& picture) {
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, on_png_error, on_png_warning);
  png_infop info = png_create_info_struct(png);
  if (info == nullptr) throw std::bad_alloc();
  std::string bytes;
  png_set_write_fn(png, &bytes, write_png_bytes, [](png_structp /*png*/) {});
  allow_any_shape(png);
  const bool opaque = is_opaque(picture);
  png_set_IHDR(png, info, picture.size.width, picture.size.height, 8,
               opaque ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_RGBA, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  // The image is looked at once, so time counts for more than size.
  png_set_compression_level(png, 3);
  png_write_info(png, info);
  if (opaque) png_set_filler(png, 0, PNG_FILLER_AFTER);
  for (size_t y = 0; y < picture.size.height; ++y) png_write_row(png, picture.row(y));
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
  return bytes;
}

}  // namespace cordon::image_decoder
