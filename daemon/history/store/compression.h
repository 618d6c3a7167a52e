// zstd, for bytes in memory and for streams.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace cordon::history {

using Sink = std::function<Result<>(std::string_view piece)>;
/// Gives all of some bytes to a sink, in pieces.
using Source = std::function<Result<>(const Sink& sink)>;

std::string compress(std::string_view bytes);
Result<std::string> decompress(std::string_view frame);
Result<> compress(const Source& source, const Sink& sink);
Result<> decompress(const Source& source, const Sink& sink);

/// Reads a file from its start, leaving its offset alone. It stops at `size`, so a file that grows has an
/// end.
Source source_of(int file, uint64_t size);

}  // namespace cordon::history
