#include "history/store/compression.h"

#include <unistd.h>
#include <zstd.h>

#include <memory>

#include "base/io.h"

namespace cordon::history {
namespace {

/// The fastest. A command's result waits for it.
constexpr int zstd_level = 1;

Result<size_t> checked(size_t result) {
  if (ZSTD_isError(result) == 0) return result;
  return fail(Code::internal_error, "a copy in the history is damaged ({})", ZSTD_getErrorName(result));
}

}  // namespace

std::string compress(std::string_view bytes) {
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  frame.resize(
      checked(ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), zstd_level)).value());
  frame.shrink_to_fit();
  return frame;
}

Result<std::string> decompress(std::string_view frame) {
  const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  std::string bytes(size < 1024 * mib ? size : 0, '\0');
  bytes.resize(TRY(checked(ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size()))));
  return bytes;
}

Result<> compress(const Source& source, const Sink& sink) {
  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  TRY(checked(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, zstd_level)));
  std::string buffer(ZSTD_CStreamOutSize(), '\0');
  const auto feed = [&](std::string_view piece, ZSTD_EndDirective directive) -> Result<> {
    ZSTD_inBuffer input{piece.data(), piece.size(), 0};
    for (bool more = true; more;) {
      ZSTD_outBuffer output{buffer.data(), buffer.size(), 0};
      const size_t left = TRY(checked(ZSTD_compressStream2(context.get(), &output, &input, directive)));
      TRY(sink({buffer.data(), output.pos}));
      more = directive == ZSTD_e_end ? left > 0 : input.pos < input.size;
    }
    return {};
  };
  TRY(source([&](std::string_view piece) { return feed(piece, ZSTD_e_continue); }));
  return feed("", ZSTD_e_end);
}

Result<> decompress(const Source& source, const Sink& sink) {
  const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  std::string buffer(ZSTD_DStreamOutSize(), '\0');
  return source([&](std::string_view piece) -> Result<> {
    ZSTD_inBuffer input{piece.data(), piece.size(), 0};
    for (bool more = true; more;) {
      ZSTD_outBuffer output{buffer.data(), buffer.size(), 0};
      TRY(checked(ZSTD_decompressStream(context.get(), &output, &input)));
      TRY(sink({buffer.data(), output.pos}));
      more = input.pos < input.size || output.pos == output.size;
    }
    return {};
  });
}

Source source_of(int file, uint64_t size) {
  return [file, size](const Sink& sink) -> Result<> {
    std::string buffer(std::min<uint64_t>(size, 256 * kib), '\0');
    for (uint64_t offset = 0; offset < size;) {
      const ssize_t count = retry_interrupted([&] {
        return ::pread(file, buffer.data(), std::min<uint64_t>(buffer.size(), size - offset),
                       static_cast<off_t>(offset));
      });
      if (count < 0) return fail_errno("cannot read a file");
      if (count == 0) break;
      TRY(sink({buffer.data(), static_cast<size_t>(count)}));
      offset += count;
    }
    return {};
  };
}

}  // namespace cordon::history
