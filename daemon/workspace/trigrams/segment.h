// One stored file of the index: the stamps of some files, and their signatures, which are all of one size.
//
// The signatures are stored sideways. Row N has bit N of each, so a query reads one row for each trigram.
// A segment never changes, and every part of it has a checksum.

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "workspace/tree/entry.h"
#include "workspace/trigrams/signature.h"

namespace cordon::trigrams {

/// A file, as it was when it was signed. It has no path, so it stays valid when a folder above is renamed.
struct Record {
  tree::Stamp stamp;
  uint64_t traits = 0;
};

/// A file may match if, for each clause, it has all the hashes of one of the clause's texts.
using Clause = std::vector<std::vector<uint32_t>>;

/// A bit for each record of a segment.
class RecordSet {
 public:
  RecordSet(size_t records, bool is_full) : bytes_((records + 7) / 8, is_full ? 0xFF : 0) {}

  bool has(size_t record) const { return (bytes_[record / 8] >> (record % 8) & 1) != 0; }

 private:
  friend class Segment;
  std::vector<uint8_t> bytes_;
};

/// Only the records are kept in memory. A damaged file, or one of another version, gives EBADMSG.
class Segment {
 public:
  /// How many signatures of this size make a full segment.
  static size_t capacity(uint32_t signature_bits);

  /// The file's bytes. The two lists go together, and are not empty.
  static std::string encode(std::span<const Record> records, std::span<const Signature> signatures);
  static Result<Segment> load(std::string path);

  const std::string& path() const { return path_; }
  const std::vector<Record>& records() const { return records_; }
  bool is_full() const { return records_.size() == capacity(rows_); }

  /// The files that may match.
  Result<RecordSet> select(std::span<const Clause> clauses) const;

 private:
  Segment() = default;
  Result<> keep_those_with(int file, uint32_t hash, RecordSet& set) const;

  std::string path_;
  std::vector<Record> records_;
  uint32_t rows_ = 0;
  /// Of the header and the records. Each other checksum starts from it.
  uint32_t checksum_ = 0;
};

}  // namespace cordon::trigrams
