#include "workspace/trigrams/signature.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/io.h"
#include "base/text.h"
#include "base/unicode.h"

namespace cordon::trigrams {
namespace {

constexpr int64_t max_signed_bytes = 64 * mib;

constexpr auto ascii_lower = [] {
  std::array<uint8_t, 256> table{};
  for (size_t byte = 0; byte < table.size(); ++byte)
    table[byte] = static_cast<uint8_t>(byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte);
  return table;
}();

/// Calls `take` with the hash of the trigram that ends at each byte. Gives the last bytes, to go on from.
template <class Take>
uint32_t each_hash(std::string_view text, uint32_t last_bytes, Take take) {
  for (const char byte : text) {
    last_bytes = last_bytes << 8 | ascii_lower[static_cast<uint8_t>(byte)];
    take(static_cast<uint32_t>((last_bytes & 0xFFFFFF) * 0x9E3779B97F4A7C15 >> 40));
  }
  return last_bytes;
}

/// Gives all forms of a letter beyond ASCII the same one. Going through upper case joins such as σ and ς.
/// A stray byte becomes U+FFFD, as it does for a search.
std::string fold_beyond_ascii(std::string_view text) {
  std::string folded;
  folded.reserve(text.size());
  while (!text.empty()) {
    const size_t plain =
        std::ranges::find_if(text, [](char byte) { return (byte & 0x80) != 0; }) - text.begin();
    folded += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const size_t length = utf8_sequence_length(text);
    const auto point = static_cast<int32_t>(length == 0 ? U'\uFFFD' : code_point_of(text.substr(0, length)));
    append_code_point(utf8proc_tolower(utf8proc_toupper(point)), folded);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return folded;
}

Signature without_trigrams(uint64_t traits) {
  return {std::vector<uint64_t>(min_signature_bits / 64), traits};
}

}  // namespace

std::optional<Signature> Signer::sign(int file, int64_t size, const std::function<bool()>& go_on) {
  if (size > max_signed_bytes) return without_trigrams(trait::opaque);
  seen_.assign(
      std::clamp(std::bit_ceil(static_cast<uint32_t>(4 * size)), min_signature_bits, max_signature_bits), 0);
  last_bytes_ = 0;
  uint64_t traits = 0;
  reader_.start(file);
  for (bool is_first = true;; is_first = false) {
    const Result<files::Chunk> chunk = reader_.next();
    if (!chunk && chunk.error().system_error != 0) return std::nullopt;
    if (!chunk) {
      const bool is_binary = is_first && chunk.error().code == Code::binary_file;
      return without_trigrams(is_binary ? trait::binary : trait::opaque);
    }
    if (!chunk->ends_line) traits |= trait::long_line;
    // A search takes a long line in larger pieces, and may judge a NUL in those differently.
    if ((traits & trait::long_line) != 0 && chunk->kinds.nul) return without_trigrams(trait::opaque);
    if (chunk->kinds.non_ascii) {
      if (!is_utf8(chunk->text)) traits |= trait::stray_bytes;
      add(fold_beyond_ascii(chunk->text));
    } else {
      add(chunk->text);
    }
    if (chunk->last) return Signature{pack(), traits};
    if (!go_on()) return std::nullopt;
  }
}

void Signer::add(std::string_view text) {
  last_bytes_ = each_hash(text, last_bytes_, [seen = seen_.data(), mask = seen_.size() - 1](uint32_t hash) {
    seen[hash & mask] = 1;
  });
}

std::vector<uint64_t> Signer::pack() const {
  std::vector<uint64_t> words(seen_.size() / 64);
  for (size_t at = 0; at < seen_.size(); at += 8) {
    uint64_t eight = 0;
    std::memcpy(&eight, &seen_[at], sizeof eight);
    // The product has the low bit of each byte in its top byte.
    words[at / 64] |= (eight * 0x0102040810204080 >> 56) << (at % 64);
  }
  // Laying one half over the other gives the signature of half the size.
  while (words.size() * 64 > min_signature_bits) {
    std::vector<uint64_t> halved(words.size() / 2);
    size_t set = 0;
    for (size_t i = 0; i < halved.size(); ++i) {
      halved[i] = words[i] | words[i + halved.size()];
      set += std::popcount(halved[i]);
    }
    if (set > halved.size() * 64 / 4) break;
    words = std::move(halved);
  }
  return words;
}

std::vector<uint32_t> hashes_of(std::string_view text) {
  const std::string folded = fold_beyond_ascii(text);
  std::vector<uint32_t> hashes;
  each_hash(folded, 0, [&](uint32_t hash) { hashes.push_back(hash); });
  // The first two bytes end no trigram.
  hashes.erase(hashes.begin(), hashes.begin() + std::min<ptrdiff_t>(2, std::ssize(hashes)));
  return hashes;
}

std::string_view case_table_version() {
  return utf8proc_unicode_version();
}

}  // namespace cordon::trigrams
