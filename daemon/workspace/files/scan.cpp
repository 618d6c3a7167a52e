#include "workspace/files/scan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>

namespace cordon::files {
namespace {

/// Sixteen bytes that one instruction works on. Each is a lane, in the SIMD sense.
using Lanes = int8_t __attribute__((vector_size(16)));
using UnsignedLanes = uint8_t __attribute__((vector_size(16)));
using LaneWords = uint64_t __attribute__((vector_size(16)));
constexpr size_t lane_count = sizeof(Lanes);
static_assert(std::endian::native == std::endian::little, "find_first() maps low bits to early bytes");

Lanes load_lanes(const char* bytes) {
  Lanes lanes;
  std::memcpy(&lanes, bytes, sizeof lanes);
  return lanes;
}

bool any_lane(Lanes lanes) {
  const auto words = reinterpret_cast<LaneWords>(lanes);
  return (words[0] | words[1]) != 0;
}

/// `test` takes a vector of bytes or a single one.
template <class Test>
size_t count_bytes(std::string_view text, Test test) {
  size_t count = 0;
  while (text.size() >= lane_count) {
    // A true lane is -1, and a lane can count to 127.
    const size_t rounds = std::min<size_t>(text.size() / lane_count, 127);
    Lanes sums{};
    for (size_t i = 0; i < rounds; ++i) sums -= test(load_lanes(text.data() + i * lane_count));
    for (size_t lane = 0; lane < lane_count; ++lane) count += sums[lane];
    text.remove_prefix(rounds * lane_count);
  }
  for (const char byte : text) count += test(static_cast<int8_t>(byte)) ? 1 : 0;
  return count;
}

/// The first place from `at`, and below `places`, for which `is_match` holds. `candidates` gives the lanes
/// that are worth asking about, for the places that start at its argument.
template <class Candidates, class IsMatch>
[[gnu::always_inline]] inline size_t find_first(size_t at, size_t places, const Candidates& candidates,
                                                const IsMatch& is_match) {
  for (; at + 2 * lane_count <= places; at += 2 * lane_count) {
    const Lanes early = candidates(at);
    const Lanes late = candidates(at + lane_count);
    if (!any_lane(early | late)) continue;
    const auto words = std::bit_cast<std::array<uint64_t, 4>>(std::array{early, late});
    for (size_t word = 0; word < words.size(); ++word) {
      for (uint64_t bits = words[word] & 0x0101010101010101; bits != 0; bits &= bits - 1) {
        const size_t place = at + word * 8 + std::countr_zero(bits) / 8;
        if (is_match(place)) return place;
      }
    }
  }
  for (; at < places; ++at) {
    if (is_match(at)) return at;
  }
  return std::string_view::npos;
}

/// A rough order of how often bytes occur in source code. Any that is not here counts as rare.
size_t rarity(char byte) {
  constexpr std::string_view common_first = " e_tsirnaoc\tdlp0,umf*)(x;h/gb-.v=1y>\"2kw:#<{}";
  return std::min(common_first.find(byte), common_first.size());
}

/// Setting this bit makes a letter lower case. It merges a few other bytes too, which is_at() tells apart.
constexpr int8_t case_bit = 0x20;

}  // namespace

ByteKinds find_byte_kinds(std::string_view text) {
  // The smallest unsigned byte is 0 if there is a NUL, and the same holds for CR after an exclusive or.
  using Unsigned = UnsignedLanes;
  const auto smaller = [](Unsigned a, Unsigned b) { return a < b ? a : b; };
  std::array<char, lane_count> tail{};
  tail.fill(' ');
  const size_t whole = text.size() - text.size() % lane_count;
  text.copy(tail.data(), lane_count, whole);

  auto all = reinterpret_cast<Unsigned>(load_lanes(tail.data()));
  Unsigned least = all;
  Unsigned least_from_return = all ^ '\r';
#pragma GCC unroll 4
  for (size_t at = 0; at < whole; at += lane_count) {
    const auto bytes = reinterpret_cast<Unsigned>(load_lanes(text.data() + at));
    all |= bytes;
    least = smaller(least, bytes);
    least_from_return = smaller(least_from_return, bytes ^ '\r');
  }
  return {any_lane(least == 0), any_lane(least_from_return == 0), any_lane(all >= 0x80)};
}

bool is_printable_ascii(std::string_view text) {
  // As signed numbers, the bytes above ASCII are below the space.
  const auto is_odd = [](auto bytes) { return (bytes < ' ') | (bytes > '~'); };
  if (text.size() < lane_count) return count_bytes(text, is_odd) == 0;
  Lanes odd = is_odd(load_lanes(text.data() + text.size() - lane_count));
  for (size_t at = 0; at + lane_count < text.size(); at += lane_count)
    odd |= is_odd(load_lanes(text.data() + at));
  return !any_lane(odd);
}

size_t count_newlines(std::string_view text) {
  return count_bytes(text, [](auto bytes) { return bytes == '\n'; });
}

size_t count_characters(std::string_view text) {
  // As signed numbers, continuation bytes are -128 to -65.
  return count_bytes(text, [](auto bytes) { return bytes > -65; });
}

Needle::Needle(std::string text) : text_(std::move(text)) {
  for (size_t i = 1; i < text_.size(); ++i) {
    if (rarity(text_[i]) > rarity(text_[rarest_])) {
      next_rarest_ = std::exchange(rarest_, i);
    } else if (next_rarest_ == rarest_ || rarity(text_[i]) >= rarity(text_[next_rarest_])) {
      next_rarest_ = i;
    }
  }
}

bool Needle::is_at(std::string_view haystack, size_t at) const {
  return std::equal(text_.begin(), text_.end(), haystack.begin() + at, [](char wanted, char byte) {
    return wanted == (byte >= 'A' && byte <= 'Z' ? byte | case_bit : byte);
  });
}

size_t Needle::find(std::string_view haystack, size_t from) const {
  if (haystack.size() < text_.size()) return std::string_view::npos;
  const size_t places = haystack.size() - text_.size() + 1;
  const char* first = haystack.data() + rarest_;
  const char* second = haystack.data() + next_rarest_;
  const Lanes first_byte = Lanes{} + static_cast<int8_t>(text_[rarest_] | case_bit);
  const Lanes second_byte = Lanes{} + static_cast<int8_t>(text_[next_rarest_] | case_bit);
  const auto candidates = [&](size_t at) -> Lanes {
    return ((load_lanes(first + at) | case_bit) == first_byte) &
           ((load_lanes(second + at) | case_bit) == second_byte);
  };

  return find_first(from, places, candidates, [&](size_t at) { return is_at(haystack, at); });
}

double usual_share(const ByteClass& members) {
  double share = 0;
  for (size_t byte = 0; byte < 0x80; ++byte) {
    if (members[byte]) share += byte == ' ' ? 0.15 : byte >= 'a' && byte <= 'z' ? 0.017 : 0.004;
  }
  return share;
}

ClassNeedle::ClassNeedle(std::vector<ByteClass> classes) : classes_(std::move(classes)) {
  std::vector<size_t> chosen;
  for (Probe& probe : probes_) {
    // Neighbours tend to be alike, so a probe tells more if it has another class and lies further away.
    const auto weakness = [&](size_t offset) {
      double share = usual_share(classes_[offset]);
      for (const size_t other : chosen) {
        const auto distance = static_cast<double>(std::max(offset, other) - std::min(offset, other));
        share += (classes_[other] == classes_[offset] ? 1 : 0) + (0.1 / (distance + 0.01));
      }
      return share;
    };
    for (size_t offset = 1; offset < classes_.size(); ++offset) {
      if (weakness(offset) < weakness(probe.offset)) probe.offset = offset;
    }
    probe.ranges = cover(classes_[probe.offset]);
    chosen.push_back(probe.offset);
  }
}

/// From the first member to the last, without the widest gap.
std::array<ClassNeedle::Range, 2> ClassNeedle::cover(const ByteClass& members) {
  std::vector<uint8_t> bytes;
  for (uint8_t byte = 0; byte < 0x80; ++byte) {
    if (members[byte]) bytes.push_back(byte);
  }
  if (bytes.empty()) return {};
  Range gap{bytes.front(), bytes.front()};
  for (size_t i = 1; i < bytes.size(); ++i) {
    if (bytes[i] - bytes[i - 1] > gap.last - gap.first) gap = {bytes[i - 1], bytes[i]};
  }
  return {Range{bytes.front(), gap.first}, Range{gap.last, bytes.back()}};
}

bool ClassNeedle::is_at(std::string_view haystack, size_t at) const {
  return std::equal(classes_.begin(), classes_.end(), haystack.begin() + at,
                    [](const ByteClass& members, char byte) { return members[static_cast<uint8_t>(byte)]; });
}

size_t ClassNeedle::find(std::string_view haystack, size_t from) const {
  if (haystack.size() < classes_.size()) return std::string_view::npos;
  // Adding `shift` takes a range's last byte to the largest signed one, so that one comparison tests both
  // ends.
  struct Test {
    explicit Test(Range range)
        : shift(UnsignedLanes{} + static_cast<uint8_t>(127 - range.last)),
          floor(Lanes{} + static_cast<int8_t>(126 - (range.last - range.first))) {}
    Lanes operator()(UnsignedLanes bytes) const { return reinterpret_cast<Lanes>(bytes + shift) > floor; }
    UnsignedLanes shift;
    Lanes floor;
  };
  const auto tester = [&](const Probe& probe) {
    return [bytes = haystack.data() + probe.offset, low = Test(probe.ranges[0]),
            high = Test(probe.ranges[1])](size_t at) {
      const auto lanes = reinterpret_cast<UnsignedLanes>(load_lanes(bytes + at));
      return low(lanes) | high(lanes);
    };
  };
  const auto candidates = [a = tester(probes_[0]), b = tester(probes_[1]),
                           c = tester(probes_[2])](size_t at) -> Lanes { return a(at) & b(at) & c(at); };
  return find_first(from, haystack.size() - classes_.size() + 1, candidates,
                    [&](size_t at) { return is_at(haystack, at); });
}

}  // namespace cordon::files
