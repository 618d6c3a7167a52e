#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

// Makes and reads the images that the tests use.
namespace cordon::samples {

using Colour = std::array<uint8_t, 4>;

struct Raster {
  int width = 0;
  int height = 0;
  std::vector<Colour> pixels;

  /// A letter for each quarter, by rows: Red, Green, Blue, White, blacK, Transparent or "?".
  std::string quarters() const;
};

Raster paint(int width, int height, const std::function<Colour(int x, int y)>& colour);
/// Red and green above blue and `last`.
Raster four_colours(int width, int height, Colour last = {255, 255, 255, 255});
Raster noise(int width, int height, bool opaque);

enum class PngKind { rgba, sixteen_bit, palette, interlaced, grey };
std::string png(const Raster& raster, PngKind kind = PngKind::rgba, std::string exif = "");
std::string jpeg(const Raster& raster, std::string_view exif = "", bool cmyk = false);
std::string webp(const Raster& raster);
std::string animated_webp(const Raster& first, const Raster& second);
/// Of the raster's red, green, blue and white.
std::string gif(const Raster& raster, int frames = 1);
/// The start of a PNG that claims this size.
std::string png_header(uint32_t width, uint32_t height);

std::string exif_orientation(char value, bool big_endian);

/// PNG or JPEG, by stb, which shares no code with the encoders under test.
Raster decode(std::string_view bytes);

}  // namespace cordon::samples
