#include <cstring>
#include <memory>

#include <webp/decode.h>
#include <webp/demux.h>

#include "codecs.h"

namespace cordon::image_decoder {
namespace {

Orientation webp_orientation(const WebPDemuxer* demuxer) {
  WebPChunkIterator exif{};
  if (WebPDemuxGetChunk(demuxer, "EXIF", 1, &exif) == 0) return {};
  const Orientation orientation = read_orientation(as_text(exif.chunk.bytes, exif.chunk.size));
  WebPDemuxReleaseChunkIterator(&exif);
  return orientation;
}

bool read_first_webp_frame(const WebPData& data, Picture& picture) {
  const std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder*)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  uint8_t* canvas = nullptr;
  int timestamp = 0;
  if (!decoder || WebPAnimDecoderGetNext(decoder.get(), &canvas, &timestamp) == 0) return false;
  std::memcpy(picture.rgba.data(), canvas, picture.rgba.size());
  return true;
}

bool read_still_webp(const WebPData& data, Picture& picture) {
  return WebPDecodeRGBAInto(data.bytes, data.size, picture.rgba.data(), picture.rgba.size(),
                            static_cast<int>(picture.stride())) != nullptr;
}

}  // namespace

Decoded decode_webp(std::string_view bytes) {
  const WebPData data{as_bytes(bytes), bytes.size()};
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> demuxer(WebPDemux(&data), WebPDemuxDelete);
  if (!demuxer) refuse(Refusal::damaged, "its chunks are malformed, or the file ends too soon");
  const Size size{WebPDemuxGetI(demuxer.get(), WEBP_FF_CANVAS_WIDTH),
                  WebPDemuxGetI(demuxer.get(), WEBP_FF_CANVAS_HEIGHT)};
  check_size(size);

  Decoded decoded{.picture = Picture(size),
                  .size = size,
                  .orientation = webp_orientation(demuxer.get()),
                  .animated = (WebPDemuxGetI(demuxer.get(), WEBP_FF_FORMAT_FLAGS) & ANIMATION_FLAG) != 0};
  const auto read = decoded.animated ? read_first_webp_frame : read_still_webp;
  if (!read(data, decoded.picture)) refuse(Refusal::damaged, "its pixel data is malformed");
  return decoded;
}

}  // namespace cordon::image_decoder
