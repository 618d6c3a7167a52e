#include "samples.h"

// clang-format off
#include <cstdio>
#include <jpeglib.h>
// clang-format on
#include <png.h>
#include <stb_image.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <stdexcept>

#include <webp/encode.h>

namespace cordon::samples {
namespace {

constexpr auto known_colours = std::to_array<Colour>(
    {{255, 0, 0, 255}, {0, 255, 0, 255}, {0, 0, 255, 255}, {255, 255, 255, 255}, {0, 0, 0, 255}});

size_t index_of(Colour colour) {
  const auto near = [](int a, int b) { return std::abs(a - b) < 40; };
  const auto matches = [&](Colour known) { return std::ranges::equal(known, colour, near); };
  return std::ranges::find_if(known_colours, matches) - known_colours.begin();
}

std::string little_endian(size_t number, size_t bytes) {
  std::string text;
  for (size_t i = 0; i < bytes; ++i) text += static_cast<char>(number >> (8 * i));
  return text;
}

std::string riff_chunk(const std::string& name, const std::string& body) {
  return name + little_endian(body.size(), 4) + body + std::string(body.size() % 2, '\0');
}

png_structp start_png(std::string& bytes) {
  png_structp writer = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  const auto append = [](png_structp self, png_bytep data, size_t size) {
    static_cast<std::string*>(png_get_io_ptr(self))->append(reinterpret_cast<char*>(data), size);
  };
  png_set_write_fn(writer, &bytes, append, [](png_structp /*self*/) {});
  return writer;
}

std::vector<uint8_t> png_samples(const Raster& raster, PngKind kind) {
  std::vector<uint8_t> samples;
  for (const Colour& pixel : raster.pixels) {
    if (kind == PngKind::palette || kind == PngKind::grey) {
      samples.push_back(kind == PngKind::grey ? pixel[0] : static_cast<uint8_t>(index_of(pixel)));
      continue;
    }
    for (const uint8_t sample : pixel)
      samples.insert(samples.end(), kind == PngKind::sixteen_bit ? 2 : 1, sample);
  }
  return samples;
}

}  // namespace

std::string Raster::quarters() const {
  std::string letters;
  for (const int y : {height / 4, height * 3 / 4}) {
    for (const int x : {width / 4, width * 3 / 4}) {
      const Colour colour = pixels.at(y * width + x);
      letters += colour[3] == 0 ? 'T' : "RGBWK?"[index_of(colour)];
    }
  }
  return letters;
}

Raster paint(int width, int height, const std::function<Colour(int x, int y)>& colour) {
  Raster raster{width, height};
  for (int at = 0; at < width * height; ++at) raster.pixels.push_back(colour(at % width, at / width));
  return raster;
}

Raster four_colours(int width, int height, Colour last) {
  return paint(width, height, [&](int x, int y) {
    const int quarter = y * 2 / height * 2 + x * 2 / width;
    return quarter == 3 ? last : known_colours[quarter];
  });
}

Raster noise(int width, int height, bool opaque) {
  std::minstd_rand random(1);
  const auto byte = [&] { return static_cast<uint8_t>(random() >> 8); };
  return paint(width, height,
               [&](int, int) { return Colour{byte(), byte(), byte(), opaque ? uint8_t{255} : byte()}; });
}

std::string png(const Raster& raster, PngKind kind, std::string exif) {
  std::string bytes;
  png_structp writer = start_png(bytes);
  png_infop info = png_create_info_struct(writer);
  const int type = kind == PngKind::palette ? PNG_COLOR_TYPE_PALETTE
                   : kind == PngKind::grey  ? PNG_COLOR_TYPE_GRAY
                                            : PNG_COLOR_TYPE_RGBA;
  png_set_IHDR(writer, info, raster.width, raster.height, kind == PngKind::sixteen_bit ? 16 : 8, type,
               kind == PngKind::interlaced ? PNG_INTERLACE_ADAM7 : PNG_INTERLACE_NONE, 0, 0);
  if (kind == PngKind::palette) {
    // Any colour that is not known gets the last entry, which is transparent.
    std::vector<png_color> palette(known_colours.size() + 1);
    std::ranges::transform(known_colours, palette.begin(),
                           [](Colour c) { return png_color{c[0], c[1], c[2]}; });
    std::vector<png_byte> alpha(palette.size(), 255);
    alpha.back() = 0;
    png_set_PLTE(writer, info, palette.data(), static_cast<int>(palette.size()));
    png_set_tRNS(writer, info, alpha.data(), static_cast<int>(alpha.size()), nullptr);
  }
  if (!exif.empty()) {
    png_set_eXIf_1(writer, info, static_cast<png_uint_32>(exif.size()),
                   reinterpret_cast<png_bytep>(exif.data()));
  }
  std::vector<uint8_t> samples = png_samples(raster, kind);
  std::vector<png_bytep> rows(raster.height);
  for (size_t y = 0; y < rows.size(); ++y) rows[y] = &samples[y * (samples.size() / rows.size())];
  png_write_info(writer, info);
  png_write_image(writer, rows.data());
  png_write_end(writer, nullptr);
  png_destroy_write_struct(&writer, &info);
  return bytes;
}

std::string png_header(uint32_t width, uint32_t height) {
  std::string bytes;
  png_structp writer = start_png(bytes);
  png_infop info = png_create_info_struct(writer);
  png_set_IHDR(writer, info, width, height, 8, PNG_COLOR_TYPE_RGBA, PNG_INTERLACE_NONE, 0, 0);
  png_write_info(writer, info);
  png_destroy_write_struct(&writer, &info);
  return bytes + std::string("\0\0\1\0IDAT", 8);
}

std::string jpeg(const Raster& raster, std::string_view exif, bool cmyk) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct writer{.err = jpeg_std_error(&errors)};
  jpeg_create_compress(&writer);
  unsigned char* buffer = nullptr;
  unsigned long length = 0;
  jpeg_mem_dest(&writer, &buffer, &length);
  writer.image_width = raster.width;
  writer.image_height = raster.height;
  writer.input_components = 4;
  // Adobe's inverted CMYK with no black has the same bytes as opaque RGBA.
  writer.in_color_space = cmyk ? JCS_CMYK : JCS_EXT_RGBA;
  jpeg_set_defaults(&writer);
  jpeg_start_compress(&writer, TRUE);
  if (!exif.empty()) {
    const std::string marker = std::string("Exif\0\0", 6).append(exif);
    jpeg_write_marker(&writer, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(marker.data()),
                      static_cast<unsigned>(marker.size()));
  }
  for (int y = 0; y < raster.height; ++y) {
    auto* row = const_cast<JSAMPROW>(raster.pixels[y * raster.width].data());
    jpeg_write_scanlines(&writer, &row, 1);
  }
  jpeg_finish_compress(&writer);
  jpeg_destroy_compress(&writer);
  std::string bytes(reinterpret_cast<char*>(buffer), length);
  std::free(buffer);
  return bytes;
}

std::string webp(const Raster& raster) {
  uint8_t* buffer = nullptr;
  const size_t length =
      WebPEncodeLosslessRGBA(raster.pixels[0].data(), raster.width, raster.height, raster.width * 4, &buffer);
  std::string bytes(reinterpret_cast<char*>(buffer), length);
  WebPFree(buffer);
  return bytes;
}

std::string animated_webp(const Raster& first, const Raster& second) {
  const std::string size = little_endian(first.width - 1, 3) + little_endian(first.height - 1, 3);
  std::string body =
      "WEBP" + riff_chunk("VP8X", little_endian(2, 4) + size) + riff_chunk("ANIM", little_endian(0, 6));
  for (const Raster* frame : {&first, &second}) {
    body += riff_chunk("ANMF", little_endian(0, 6) + size + little_endian(100, 4) + webp(*frame).substr(12));
  }
  return riff_chunk("RIFF", body);
}

std::string gif(const Raster& raster, int frames) {
  const std::string size = little_endian(raster.width, 2) + little_endian(raster.height, 2);
  std::string bytes = "GIF89a" + size + little_endian(0x81, 3);
  for (size_t i = 0; i < 4; ++i) bytes.append(known_colours[i].begin(), known_colours[i].end() - 1);
  for (int frame = 0; frame < frames; ++frame) {
    // With 7-bit symbols and a clear code before each, every LZW code is one byte.
    bytes += "," + little_endian(0, 4) + size + little_endian(0x0700, 2);
    for (const Colour& pixel : raster.pixels)
      bytes += {2, '\x80', static_cast<char>((index_of(pixel) + frame) % 4)};
    bytes += {1, '\x81', 0};
  }
  return bytes + ";";
}

std::string exif_orientation(char value, bool big_endian) {
  const auto number = [&](size_t n, size_t bytes) {
    std::string text = little_endian(n, bytes);
    if (big_endian) std::ranges::reverse(text);
    return text;
  };
  return (big_endian ? "MM" : "II") + number(42, 2) + number(8, 4) + number(1, 2) + number(0x0112, 2) +
         number(3, 2) + number(1, 4) + number(value, 2) + number(0, 6);
}

Raster decode(std::string_view bytes) {
  Raster raster;
  stbi_uc* pixels =
      stbi_load_from_memory(reinterpret_cast<const stbi_uc*>(bytes.data()), static_cast<int>(bytes.size()),
                            &raster.width, &raster.height, nullptr, 4);
  if (pixels == nullptr) throw std::runtime_error(stbi_failure_reason());
  raster.pixels.resize(static_cast<size_t>(raster.width) * raster.height);
  std::memcpy(raster.pixels.data(), pixels, raster.pixels.size() * sizeof(Colour));
  stbi_image_free(pixels);
  return raster;
}

}  // namespace cordon::samples
