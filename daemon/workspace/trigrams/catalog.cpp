#include "workspace/trigrams/catalog.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"

namespace cordon::trigrams {
namespace {

constexpr std::string_view segment_suffix = ".segment";

std::vector<std::string> segment_paths(const std::string& folder) {
  const Fd opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  std::vector<std::string> paths;
  if (!opened) return paths;
  for (const std::string& name : list_names(opened.get()).value_or(std::vector<std::string>())) {
    if (name.ends_with(segment_suffix)) paths.push_back(join_path(folder, name));
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

std::shared_ptr<const Catalog> Catalog::read(const std::string& folder,
                                             std::shared_ptr<const Catalog> earlier) {
  if (!earlier) earlier = std::make_shared<Catalog>();
  auto catalog = std::make_shared<Catalog>();
  for (const std::string& path : segment_paths(folder)) {
    const auto known = std::ranges::lower_bound(earlier->segments_, path, {}, &Segment::path);
    if (known != earlier->segments_.end() && (*known)->path() == path) {
      catalog->segments_.push_back(*known);
    } else if (Result<Segment> loaded = Segment::load(path)) {
      catalog->segments_.push_back(std::make_shared<Segment>(std::move(*loaded)));
    } else {
      discard_if_damaged(path, loaded.error());
    }
  }
  if (catalog->segments_ == earlier->segments_) return earlier;
  catalog->fill_table();
  return catalog;
}

std::string Catalog::new_segment_name() {
  return random_hex(8).append(segment_suffix);
}

void Catalog::fill_table() {
  size_t count = 0;
  for (const auto& segment : segments_) count += segment->records().size();
  table_.resize(count + (count / 2) + 1);
  for (uint32_t segment = 0; segment < segments_.size(); ++segment) {
    uint32_t position = 0;
    for (const Record& record : segments_[segment]->records())
      table_[slot_for(record.stamp)] = {record, segment, position++};
  }
}

size_t Catalog::slot_for(const tree::Stamp& stamp) const {
  const uint64_t hash = (stamp.inode + static_cast<uint64_t>(stamp.changed_ns)) * 0x9E3779B97F4A7C15 >> 32;
  size_t slot = hash * table_.size() >> 32;
  while (table_[slot].record.stamp != stamp && table_[slot].record.stamp != tree::Stamp())
    slot = slot + 1 < table_.size() ? slot + 1 : 0;
  return slot;
}

const Catalog::Place* Catalog::find(const tree::Stamp& stamp) const {
  if (table_.empty()) return nullptr;
  const Place& place = table_[slot_for(stamp)];
  return place.record.stamp == tree::Stamp() ? nullptr : &place;
}

void discard_if_damaged(const std::string& path, const Error& error) {
  if (error.system_error == EBADMSG) ::unlink(path.c_str());
}

}  // namespace cordon::trigrams
