#include <gmock/gmock.h>

#include "base/crypto.h"
#include "samples.h"
#include "support/daemon.h"
#include "support/sanitizer.h"

namespace cordon::samples {
namespace {

using support::Reply;
using testing::HasSubstr;

class ViewImage : public testing::Test {
 protected:
  Reply view(std::string_view bytes, boost::json::object arguments = {}) {
    project.write("picture", bytes);
    arguments["path"] = "picture";
    return daemon.call("view_image", std::move(arguments));
  }

  static std::string image_of(const Reply& reply) {
    EXPECT_TRUE(reply.ok()) << reply;
    const boost::json::value& block = reply.result().at("content").at(1);
    EXPECT_EQ(block.at("mimeType"), reply.at("mime_type"));
    return from_base64(block.at("data").as_string()).value();
  }

  /// The size and the quarters of the image that the model gets, such as "32x16 RGBW".
  static std::string seen(const Reply& reply) {
    const std::string bytes = image_of(reply);
    const Raster raster = decode(bytes);
    EXPECT_EQ(reply.number("width"), raster.width);
    EXPECT_EQ(reply.number("height"), raster.height);
    EXPECT_EQ(reply.number("bytes"), std::ssize(bytes));
    return std::to_string(raster.width) + "x" + std::to_string(raster.height) + " " + raster.quarters();
  }

  support::Project project;
  support::Daemon daemon{project};
  Raster colours = four_colours(64, 32);
  std::map<std::string, std::string> files{{"image/png", png(colours)},
                                           {"image/jpeg", jpeg(colours)},
                                           {"image/webp", webp(colours)},
                                           {"image/gif", gif(colours)}};
};

TEST_F(ViewImage, PassesAFileThatFitsThroughUntouched) {
  for (const auto& [mime_type, bytes] : files) {
    const Reply reply = view(bytes, {{"max_bytes", bytes.size()}, {"max_width", 64}, {"max_height", 32}});
    EXPECT_EQ(image_of(reply), bytes);
    EXPECT_EQ(reply.str("mime_type"), mime_type);
    EXPECT_FALSE(reply.flag("resized"));
    EXPECT_THAT(reply.text(), HasSubstr("picture: 64x32 " + mime_type));
  }
}

TEST_F(ViewImage, ShrinksEachFormatAndKeepsItsShape) {
  for (const auto& [mime_type, bytes] : files) {
    const Reply reply = view(bytes, {{"max_width", 40}});
    EXPECT_EQ(seen(reply), "40x20 RGBW") << mime_type;
    EXPECT_TRUE(reply.flag("resized"));
    EXPECT_EQ(reply.number("original/width"), 64);
    EXPECT_EQ(reply.str("original/mime_type"), mime_type);
  }
  EXPECT_EQ(seen(view(jpeg(four_colours(801, 403)), {{"max_height", 50}})), "99x50 RGBW");
  EXPECT_EQ(view(png(four_colours(9000, 2))).number("height"), 1);
}

TEST_F(ViewImage, ReadsEveryKindOfPngAndKeepsTransparency) {
  const Raster holed = four_colours(64, 32, {0, 0, 0, 0});
  for (const PngKind kind : {PngKind::rgba, PngKind::sixteen_bit, PngKind::palette, PngKind::interlaced}) {
    EXPECT_EQ(seen(view(png(holed, kind), {{"max_width", 32}})), "32x16 RGBT");
  }
  EXPECT_EQ(seen(view(png(colours, PngKind::grey), {{"max_width", 32}})), "32x16 WKKW");
  EXPECT_EQ(seen(view(webp(holed), {{"max_width", 32}})), "32x16 RGBT");
}

TEST_F(ViewImage, TurnsAPhotographUpright) {
  const std::vector<std::string> upright{"64x32 RGBW", "64x32 GRWB", "64x32 WBGR", "64x32 BWRG",
                                         "32x64 RBGW", "32x64 BRWG", "32x64 WGBR", "32x64 GWRB"};
  for (char value = 1; value <= 8; ++value) {
    const Reply reply = view(jpeg(colours, exif_orientation(value, value % 2 == 0)));
    EXPECT_EQ(seen(reply), upright[value - 1]);
    EXPECT_FALSE(reply.flag("resized"));
  }
  EXPECT_EQ(seen(view(png(colours, PngKind::rgba, exif_orientation(6, false)), {{"max_width", 16}})),
            "16x32 BRWG");
  EXPECT_EQ(seen(view(jpeg(colours, exif_orientation(6, true).substr(0, 13)))), "64x32 RGBW");
}

TEST_F(ViewImage, ConvertsCmyk) {
  const std::string cmyk = jpeg(four_colours(64, 32, {255, 255, 255, 0}), "", true);
  const Reply reply = view(cmyk);
  EXPECT_EQ(seen(reply), "64x32 RGBK");
  EXPECT_NE(image_of(reply), cmyk);
}

TEST_F(ViewImage, ShowsTheFirstFrameOfAnAnimationAndSaysSo) {
  for (const std::string& bytes : {gif(colours, 3), animated_webp(colours, noise(64, 32, true))}) {
    const Reply reply = view(bytes);
    EXPECT_EQ(seen(reply), "64x32 RGBW");
    EXPECT_THAT(reply.str("warnings/0"), HasSubstr("first frame"));
  }
}

TEST_F(ViewImage, ShrinksUntilMaxBytesHolds) {
  for (const bool opaque : {true, false}) {
    const std::string bytes = png(noise(300, 200, opaque));
    for (const int max_bytes : {100'000, 10'000, 1000}) {
      const Reply reply = view(bytes, {{"max_bytes", max_bytes}});
      EXPECT_LE(std::ssize(image_of(reply)), max_bytes);
      EXPECT_GT(std::ssize(image_of(reply)), max_bytes / 4);
      EXPECT_EQ(reply.str("mime_type"), opaque ? "image/jpeg" : "image/png");
    }
    EXPECT_EQ(view(bytes, {{"max_bytes", 10}}).code(), "OUTPUT_TOO_LARGE");
  }
}

TEST_F(ViewImage, WithoutAutoResizeGivesTheFileOrRefuses) {
  const std::string& bytes = files["image/png"];
  EXPECT_EQ(image_of(view(bytes, {{"auto_resize", false}, {"max_width", 8}})), bytes);
  EXPECT_EQ(view(bytes, {{"auto_resize", false}, {"max_bytes", bytes.size() - 1}}).code(),
            "OUTPUT_TOO_LARGE");
}

TEST_F(ViewImage, RefusesTooManyPixelsByTheHeaderAlone) {
  std::string huge_jpeg = files["image/jpeg"];
  huge_jpeg.replace(huge_jpeg.find("\xFF\xC0") + 5, 4, "\xF0\x01\xF0\x01");
  std::string huge_gif = files["image/gif"];
  huge_gif.replace(6, 4, "\xFF\xFF\xFF\xFF");
  std::string huge_webp = animated_webp(colours, colours);
  huge_webp.replace(24, 6, std::string("\xFF\x7F\0\xFF\x7F\0", 6));
  for (const std::string& bytes : {png_header(10'001, 10'000), huge_jpeg, huge_gif, huge_webp}) {
    const Reply reply = view(bytes);
    EXPECT_EQ(reply.code(), "OUTPUT_TOO_LARGE");
    // In the decoder's sandbox ASan cannot find the stack, and its remark on that crowds out the reason.
    if (support::sanitized_programs() != nullptr) continue;
    EXPECT_THAT(reply.text(), HasSubstr("100 megapixels"));
  }
}

TEST_F(ViewImage, RefusesACutOrDamagedFile) {
  for (const auto& [mime_type, bytes] : files) {
    for (const size_t length : {size_t{13}, bytes.size() / 2, bytes.size() - 2}) {
      const Reply reply = view(bytes.substr(0, length));
      EXPECT_EQ(reply.code(), "BINARY_FILE") << mime_type << " cut at " << length;
      EXPECT_THAT(reply.text(), HasSubstr("damaged or incomplete"));
    }
  }
  std::string flipped = files["image/png"];
  flipped[flipped.size() / 2] ^= 1;
  EXPECT_EQ(view(flipped).code(), "BINARY_FILE");
}

TEST_F(ViewImage, SaysWhatAFileIsWhenItIsNoImage) {
  EXPECT_THAT(view("").text(), HasSubstr("It is empty"));
  EXPECT_THAT(view("<svg/>").text(), HasSubstr("SVG"));
  EXPECT_EQ(view("plain text").code(), "BINARY_FILE");
  support::write_file(project.outside() + "/a.png", files["image/png"]);
  project.sh(
      "mkfifo fifo; ln -s ../outside/a.png link; truncate -s 129M ../outside/a.png; cp ../outside/a.png big");
  EXPECT_EQ(daemon.call("view_image", {{"path", "fifo"}}).code(), "NOT_A_FILE");
  EXPECT_EQ(daemon.call("view_image", {{"path", "link"}}).code(), "SYMLINK_ESCAPE");
  EXPECT_EQ(daemon.call("view_image", {{"path", "big"}}).code(), "OUTPUT_TOO_LARGE");
}

}  // namespace
}  // namespace cordon::samples
