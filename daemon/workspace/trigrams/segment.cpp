#include "workspace/trigrams/segment.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/io.h"
#include "base/text.h"

namespace cordon::trigrams {
namespace {

/// The file is this, the records, and then the rows in blocks that each end in a checksum.
struct SegmentHeader {
  std::array<char, 8> magic{'c', 'o', 'r', 'd', 't', 'r', 'i', 'g'};
  /// Raise it with any change to the layout, the hash or the way in which text is read.
  uint32_t version = 1;
  uint32_t rows = 0;
  uint32_t records = 0;
  uint32_t checksum = 0;
};
static_assert(std::has_unique_object_representations_v<SegmentHeader> &&
              std::has_unique_object_representations_v<Record>);

struct RowLayout {
  explicit RowLayout(size_t records)
      : start(sizeof(SegmentHeader) + (records * sizeof(Record))),
        row_bytes((records + 7) / 8),
        rows_in_block(std::bit_floor(std::max<size_t>(128 / row_bytes, 1))),
        block_bytes(rows_in_block * row_bytes) {}

  size_t block_at(size_t block) const { return start + (block * (block_bytes + sizeof(uint32_t))); }
  size_t row_within_block(size_t row) const { return row % rows_in_block * row_bytes; }

  size_t start;
  size_t row_bytes;
  size_t rows_in_block;
  /// Without the checksum.
  size_t block_bytes;
};

uint32_t crc_of(size_t seed, const void* bytes, size_t size) {
  return static_cast<uint32_t>(
      ::crc32_z(static_cast<uint32_t>(seed), static_cast<const Bytef*>(bytes), size));
}

uint32_t checksum_of(SegmentHeader header, std::span<const Record> records) {
  header.checksum = 0;
  const uint32_t tables = crc_of(0, case_table_version().data(), case_table_version().size());
  return crc_of(crc_of(tables, &header, sizeof header), records.data(), records.size_bytes());
}

std::unexpected<Error> damaged_segment() {
  return std::unexpected(system_error(EBADMSG, "cannot use a part of the search index"));
}

Result<Fd> open_segment(const std::string& path) {
  Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
  if (!file) return errno == EACCES ? damaged_segment() : fail_errno("cannot open {}", visible(path));
  return file;
}

Result<> read_exactly(int file, void* into, size_t size, size_t offset) {
  if (::pread(file, into, size, static_cast<off_t>(offset)) != static_cast<ssize_t>(size))
    return damaged_segment();
  return {};
}

}  // namespace

size_t Segment::capacity(uint32_t signature_bits) {
  return std::min<size_t>(2 * mib * 8 / signature_bits, 8192);
}

std::string Segment::encode(std::span<const Record> records, std::span<const Signature> signatures) {
  SegmentHeader header{.rows = signatures.front().bits(), .records = static_cast<uint32_t>(records.size())};
  header.checksum = checksum_of(header, records);
  const RowLayout layout(records.size());
  const size_t blocks = header.rows / layout.rows_in_block;
  std::string bytes(layout.block_at(blocks), '\0');
  std::memcpy(bytes.data(), &header, sizeof header);
  std::memcpy(&bytes[sizeof header], records.data(), records.size_bytes());

  // One word of every signature at a time, so that the 64 rows being written stay in the cache.
  for (size_t word = 0; word < header.rows / 64; ++word) {
    std::array<uint8_t*, 64> rows{};
    for (size_t bit = 0; bit < rows.size(); ++bit) {
      const size_t row = (word * 64) + bit;
      rows[bit] = reinterpret_cast<uint8_t*>(
          &bytes[layout.block_at(row / layout.rows_in_block) + layout.row_within_block(row)]);
    }
    for (size_t record = 0; record < signatures.size(); ++record) {
      for (uint64_t bits = signatures[record].words[word]; bits != 0; bits &= bits - 1)
        rows[std::countr_zero(bits)][record / 8] |= static_cast<uint8_t>(1U << (record % 8));
    }
  }
  for (size_t block = 0; block < blocks; ++block) {
    char* start = &bytes[layout.block_at(block)];
    const uint32_t checksum = crc_of(header.checksum + block, start, layout.block_bytes);
    std::memcpy(start + layout.block_bytes, &checksum, sizeof checksum);
  }
  return bytes;
}

Result<Segment> Segment::load(std::string path) {
  const Fd file = TRY(open_segment(path));
  SegmentHeader header;
  TRY(read_exactly(file.get(), &header, sizeof header, 0));
  if (header.magic != SegmentHeader().magic || header.version != SegmentHeader().version ||
      !std::has_single_bit(header.rows) || header.rows < min_signature_bits || header.records == 0 ||
      header.records > capacity(header.rows))
    return damaged_segment();
  Segment segment;
  segment.records_.resize(header.records);
  TRY(read_exactly(file.get(), segment.records_.data(), header.records * sizeof(Record), sizeof header));
  if (checksum_of(header, segment.records_) != header.checksum) return damaged_segment();
  segment.path_ = std::move(path);
  segment.rows_ = header.rows;
  segment.checksum_ = header.checksum;
  return segment;
}

Result<> Segment::keep_those_with(int file, uint32_t hash, RecordSet& set) const {
  const RowLayout layout(records_.size());
  const size_t row = hash % rows_;
  const size_t block = row / layout.rows_in_block;
  std::vector<uint8_t> bytes(layout.block_bytes + sizeof(uint32_t));
  TRY(read_exactly(file, bytes.data(), bytes.size(), layout.block_at(block)));
  uint32_t checksum = 0;
  std::memcpy(&checksum, &bytes[layout.block_bytes], sizeof checksum);
  if (checksum != crc_of(checksum_ + block, bytes.data(), layout.block_bytes)) return damaged_segment();
  std::ranges::transform(set.bytes_, std::span(bytes).subspan(layout.row_within_block(row)),
                         set.bytes_.begin(), std::bit_and<uint8_t>());
  return {};
}

Result<RecordSet> Segment::select(std::span<const Clause> clauses) const {
  const Fd file = TRY(open_segment(path_));
  RecordSet selected(records_.size(), true);
  for (const Clause& clause : clauses) {
    RecordSet with_any(records_.size(), false);
    for (const std::vector<uint32_t>& text : clause) {
      RecordSet with_all = selected;
      for (const uint32_t hash : text) {
        if (std::ranges::all_of(with_all.bytes_, [](uint8_t byte) { return byte == 0; })) break;
        TRY(keep_those_with(file.get(), hash, with_all));
      }
      std::ranges::transform(with_any.bytes_, with_all.bytes_, with_any.bytes_.begin(),
                             std::bit_or<uint8_t>());
    }
    selected = std::move(with_any);
  }
  return selected;
}

}  // namespace cordon::trigrams
