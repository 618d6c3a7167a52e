#include "workspace/git_data/git_index.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/io.h"

namespace cordon::git_data {
namespace {

/// Version 4 stores only how a path differs from the one before, so a small file can stand for a vast text.
constexpr size_t max_index_text = 256 * mib;
constexpr size_t stat_data_size = 40;
constexpr uint64_t has_extended_flags = 0x4000;

std::unexpected<Error> damaged_index() {
  return fail(Code::git_error, "it is damaged");
}

/// Reads big-endian fields. Past the end it gives zeros and remembers that it failed.
class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  bool failed() const { return failed_; }
  std::string_view rest() const { return rest_; }

  std::string_view bytes(size_t count) {
    if (count > rest_.size()) failed_ = true;
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  uint64_t number(size_t size) {
    uint64_t value = 0;
    for (const char byte : bytes(size)) value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }

  /// The "offset encoding" of gitformat-pack(5).
  uint64_t varint() {
    uint64_t value = 0;
    for (int length = 0; length < 5; ++length) {
      const uint64_t byte = number(1);
      value = value << 7 | (byte & 0x7F);
      if (byte < 0x80) return value;
      ++value;
    }
    failed_ = true;
    return 0;
  }

  std::string_view c_string() {
    const std::string_view text = bytes(rest_.find('\0'));
    bytes(1);
    return text;
  }

 private:
  std::string_view rest_;
  bool failed_ = false;
};

/// The first `count` bits of an EWAH bitmap: runs of equal words, each followed by some literal words.
Result<std::vector<bool>> read_bitmap(FieldReader& reader, size_t count) {
  reader.number(4);
  FieldReader words(reader.bytes(reader.number(4) * 8));
  reader.number(4);
  std::vector<bool> bits;
  while (!words.rest().empty() && bits.size() < count) {
    const uint64_t marker = words.number(8);
    const uint64_t run = (marker >> 1 & 0xFFFFFFFF) * 64;
    bits.resize(std::min<uint64_t>(bits.size() + run, count), (marker & 1) != 0);
    for (uint64_t literals = marker >> 33; literals > 0 && bits.size() < count; --literals) {
      const uint64_t word = words.number(8);
      for (int bit = 0; bit < 64; ++bit) bits.push_back((word >> bit & 1) != 0);
    }
  }
  if (reader.failed() || words.failed()) return damaged_index();
  bits.resize(count);
  return bits;
}

}  // namespace

Result<GitIndex> GitIndex::parse(std::string_view bytes, size_t hash_size, const ReadSibling& read_sibling) {
  GitIndex index;
  index.id_size_ = hash_size;
  FieldReader extensions(TRY(index.read_entries(bytes, hash_size)));
  bool is_split = false;
  while (!extensions.rest().empty()) {
    const std::string_view name = extensions.bytes(4);
    const std::string_view data = extensions.bytes(extensions.number(4));
    if (extensions.failed()) return damaged_index();
    if (name == "link") {
      if (std::exchange(is_split, true)) return damaged_index();
      TRY(index.add_shared_entries(data, hash_size, read_sibling));
    } else if (name != "sdir" && (name[0] < 'A' || name[0] > 'Z')) {
      return fail(Code::git_error, "it needs an extension that this version of Cordon does not know");
    }
  }
  const auto text = [&](Span span) { return index.text_of(span); };
  if (!std::ranges::is_sorted(index.paths_, {}, text)) std::ranges::sort(index.paths_, {}, text);
  return index;
}

Result<std::string_view> GitIndex::read_entries(std::string_view bytes, size_t hash_size) {
  if (bytes.size() < 12 + hash_size) return damaged_index();
  FieldReader reader(bytes.substr(0, bytes.size() - hash_size));
  if (reader.bytes(4) != "DIRC") return damaged_index();
  const uint64_t version = reader.number(4);
  if (version < 2 || version > 4) {
    return fail(Code::git_error, "it has version {}, and Cordon reads versions 2 to 4", version);
  }

  std::string path;
  for (uint64_t count = reader.number(4); count > 0; --count) {
    const size_t before = reader.rest().size();
    reader.bytes(stat_data_size);
    const std::string_view id = reader.bytes(hash_size);
    if ((reader.number(2) & has_extended_flags) != 0) reader.number(2);
    // The first path of each block that Git can load in parallel drops the whole of the path before it.
    const uint64_t dropped = version == 4 ? reader.varint() : path.size();
    if (dropped > path.size()) return damaged_index();
    path.resize(path.size() - dropped);
    path += reader.c_string();
    if (version < 4) reader.bytes((8 - (before - reader.rest().size()) % 8) % 8);

    if (reader.failed()) return damaged_index();
    if (text_.size() + path.size() > max_index_text) {
      return fail(Code::git_error, "its paths take more than {} MiB", max_index_text / mib);
    }
    paths_.push_back({static_cast<uint32_t>(text_.size()), static_cast<uint32_t>(path.size()),
                      static_cast<uint32_t>(ids_.size())});
    ids_ += id;
    text_ += path;
  }
  return reader.rest();
}

Result<> GitIndex::add_shared_entries(std::string_view link, size_t hash_size,
                                      const ReadSibling& read_sibling) {
  FieldReader reader(link);
  const std::string_view hash = reader.bytes(hash_size);
  if (reader.failed()) return damaged_index();
  if (hash.find_first_not_of('\0') == std::string_view::npos) return {};

  const size_t own_count = paths_.size();
  const std::string shared = TRY(read_sibling("sharedindex." + to_hex(hash)));
  TRY(read_entries(shared, hash_size));
  if (!reader.rest().empty()) {
    const std::vector<bool> deleted = TRY(read_bitmap(reader, paths_.size() - own_count));
    const std::vector<bool> replaced = TRY(read_bitmap(reader, deleted.size()));
    for (size_t i = 0, next_own = 0; i < deleted.size(); ++i) {
      if (replaced[i] && next_own < own_count) paths_[own_count + i].id = paths_[next_own++].id;
      if (deleted[i]) paths_[own_count + i].size = 0;
    }
  }
  // An entry that replaces a shared one has no path of its own either.
  std::erase_if(paths_, [](Span span) { return span.size == 0; });
  return {};
}

std::string_view GitIndex::first_from(std::string_view path) const {
  const auto found = std::ranges::lower_bound(paths_, path, {}, [&](Span span) { return text_of(span); });
  return found == paths_.end() ? std::string_view() : text_of(*found);
}

bool GitIndex::has(std::string_view path) const {
  return first_from(path) == path;
}

std::string_view GitIndex::object_id(std::string_view path) const {
  const auto found = std::ranges::lower_bound(paths_, path, {}, [&](Span span) { return text_of(span); });
  if (found == paths_.end() || text_of(*found) != path) return {};
  return std::string_view(ids_).substr(found->id, id_size_);
}

bool GitIndex::has_any_below(std::string_view folder) const {
  const std::string prefix = std::string(folder) + '/';
  return first_from(prefix).starts_with(prefix);
}

}  // namespace cordon::git_data
