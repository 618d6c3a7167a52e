// The trigrams of a file, as a Bloom filter with one hash, and those that a query needs.

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/files/chunk_reader.h"

namespace cordon::trigrams {

/// A signature has a power of two of bits, from the first of these to the second.
inline constexpr uint32_t min_signature_bits = 1U << 9;
inline constexpr uint32_t max_signature_bits = 1U << 18;

/// What a search reports of a file even where nothing in it matches. The values are stored.
namespace trait {
inline constexpr uint64_t binary = 1;
inline constexpr uint64_t stray_bytes = 2;
inline constexpr uint64_t long_line = 4;
/// Too large to index, or binary only after some text. It is always read.
inline constexpr uint64_t opaque = 8;
}  // namespace trait

struct Signature {
  /// For each trigram, the bit at its hash modulo the size is set. About a fifth of the bits are.
  std::vector<uint64_t> words;
  uint64_t traits = 0;

  uint32_t bits() const { return static_cast<uint32_t>(words.size() * 64); }
};

/// Reads files as a search does, so that encodings and line ends make no difference. It keeps its buffers.
class Signer {
 public:
  /// Nothing where the file cannot be read, or once `go_on`, asked between chunks, is false.
  std::optional<Signature> sign(int file, int64_t size, const std::function<bool()>& go_on);

 private:
  void add(std::string_view text);
  std::vector<uint64_t> pack() const;

  files::ChunkReader reader_;
  /// A byte for each bit, which is faster to set.
  std::vector<uint8_t> seen_;
  uint32_t last_bytes_ = 0;
};

/// The hashes of the trigrams of UTF-8 text, in any letter case. None if it is too short.
std::vector<uint32_t> hashes_of(std::string_view text);

/// Signatures that were made with other tables of letter case do not compare.
std::string_view case_table_version();

}  // namespace cordon::trigrams
