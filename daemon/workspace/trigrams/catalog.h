// The segments in the index's folder at one moment, and which of them has a file.

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "workspace/trigrams/segment.h"

namespace cordon::trigrams {

/// Immutable, so searches share it.
class Catalog {
 public:
  /// Lists `folder`, and loads what `earlier`, which may be null, does not have. Damaged segments are
  /// deleted.
  static std::shared_ptr<const Catalog> read(const std::string& folder,
                                             std::shared_ptr<const Catalog> earlier);

  /// A name that no segment has had.
  static std::string new_segment_name();

  const std::vector<std::shared_ptr<const Segment>>& segments() const { return segments_; }

  /// A record, and where it is. The copy saves a search two cache misses for each file.
  struct Place {
    Record record;
    uint32_t segment = 0;
    uint32_t position = 0;
  };
  /// Null where there is none.
  const Place* find(const tree::Stamp& stamp) const;

 private:
  void fill_table();
  /// Where the stamp is, or would go.
  size_t slot_for(const tree::Stamp& stamp) const;

  /// Sorted by path.
  std::vector<std::shared_ptr<const Segment>> segments_;
  /// A hash table with open addressing. An empty slot has a default stamp.
  std::vector<Place> table_;
};

/// Deletes the segment if `error` says that it is damaged, so that its files are indexed again.
void discard_if_damaged(const std::string& path, const Error& error);

}  // namespace cordon::trigrams
