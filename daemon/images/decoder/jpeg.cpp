// jpeglib.h uses FILE and size_t without declaring them, and jerror.h needs its configuration.
// clang-format off
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <algorithm>
#include <array>
#include <cstdlib>

#include "codecs.h"

namespace cordon::image_decoder {
namespace {

/// libjpeg only warns about lost data, and paints it grey. These are the warnings that lose nothing.
constexpr std::array harmless_jpeg_warnings{JWRN_ADOBE_XFORM, JWRN_EXTRANEOUS_DATA, JWRN_JFIF_MAJOR,
                                            JWRN_NOT_SEQUENTIAL};

/// Encoders write about ten. Each is a pass over the whole image, however few bytes it takes.
constexpr int max_jpeg_scans = 500;
constexpr int exif_marker = JPEG_APP0 + 1;

[[noreturn]] void on_jpeg_error(j_common_ptr jpeg) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  jpeg->err->format_message(jpeg, message.data());
  refuse(Refusal::damaged, message.data());
}

void on_jpeg_message(j_common_ptr jpeg, int level) {
  if (level < 0 && std::ranges::count(harmless_jpeg_warnings, jpeg->err->msg_code) == 0) on_jpeg_error(jpeg);
}

void on_jpeg_progress(j_common_ptr jpeg) {
  if (reinterpret_cast<j_decompress_ptr>(jpeg)->input_scan_number <= max_jpeg_scans) return;
  refuse(Refusal::damaged, fmt::format("it has more than {} scans", max_jpeg_scans));
}

jpeg_error_mgr strict_jpeg_errors() {
  jpeg_error_mgr errors{};
  jpeg_std_error(&errors);
  errors.error_exit = on_jpeg_error;
  errors.emit_message = on_jpeg_message;
  return errors;
}

Orientation jpeg_orientation(const jpeg_decompress_struct& jpeg) {
  for (jpeg_saved_marker_ptr marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data = as_text(marker->data, marker->data_length);
    if (data.starts_with("Exif")) return read_orientation(data);
  }
  return {};
}

/// The most, of 8, 4, 2 and 1, by which libjpeg can divide `size` and still cover `wanted`.
unsigned jpeg_divisor(Size size, Size wanted) {
  unsigned divisor = 8;
  while (divisor > 1 && !wanted.fits({size.width / divisor, size.height / divisor})) divisor /= 2;
  return divisor;
}

/// Files with Adobe's marker store 255 for no ink, and the others 0.
void cmyk_to_rgba(Picture& picture, bool adobe) {
  const auto light = [&](uint8_t stored) { return adobe ? stored : 255 - stored; };
  for (size_t at = 0; at < picture.rgba.size(); at += Picture::channels) {
    uint8_t* pixel = &picture.rgba[at];
    for (size_t i = 0; i < 3; ++i) pixel[i] = static_cast<uint8_t>(light(pixel[i]) * light(pixel[3]) / 255);
    pixel[3] = 255;
  }
}

}  // namespace

Decoded decode_jpeg(std::string_view bytes, Size box) {
  jpeg_error_mgr errors = strict_jpeg_errors();
  jpeg_progress_mgr progress{.progress_monitor = on_jpeg_progress};
  jpeg_decompress_struct jpeg{.err = &errors};
  jpeg_create_decompress(&jpeg);
  jpeg.progress = &progress;
  jpeg_mem_src(&jpeg, as_bytes(bytes), bytes.size());
  jpeg_save_markers(&jpeg, exif_marker, 0xFFFF);
  jpeg_read_header(&jpeg, TRUE);
  const Size size{jpeg.image_width, jpeg.image_height};
  check_size(size);

  const Orientation orientation = jpeg_orientation(jpeg);
  const bool cmyk = jpeg.jpeg_color_space == JCS_CMYK || jpeg.jpeg_color_space == JCS_YCCK;
  jpeg.out_color_space = cmyk ? JCS_CMYK : JCS_EXT_RGBA;
  jpeg.scale_num = 1;
  jpeg.scale_denom = jpeg_divisor(size, shrink_to_fit(size, orientation.turn(box)));
  jpeg_start_decompress(&jpeg);
  Picture picture({jpeg.output_width, jpeg.output_height});
  while (jpeg.output_scanline < jpeg.output_height) {
    JSAMPROW row = picture.row(jpeg.output_scanline);
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
  if (cmyk) cmyk_to_rgba(picture, jpeg.saw_Adobe_marker != 0);
  jpeg_finish_decompress(&jpeg);
  jpeg_destroy_decompress(&jpeg);
  return {.picture = std::move(picture), .size = size, .orientation = orientation, .cmyk = cmyk};
}

std::string encode_jpeg(const Picture& picture, int quality) {
  jpeg_error_mgr errors = strict_jpeg_errors();
  jpeg_compress_struct jpeg{.err = &errors};
  jpeg_create_compress(&jpeg);
  unsigned char* buffer = nullptr;
  unsigned long length = 0;
  jpeg_mem_dest(&jpeg, &buffer, &length);
  jpeg.image_width = picture.size.width;
  jpeg.image_height = picture.size.height;
  jpeg.input_components = Picture::channels;
  jpeg.in_color_space = JCS_EXT_RGBA;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, quality, TRUE);
  jpeg.optimize_coding = TRUE;
  jpeg_start_compress(&jpeg, TRUE);
  while (jpeg.next_scanline < jpeg.image_height) {
    auto* row = const_cast<JSAMPROW>(picture.row(jpeg.next_scanline));
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  std::string bytes(as_text(buffer, length));
  std::free(buffer);
  return bytes;
}

}  // namespace cordon::image_decoder
