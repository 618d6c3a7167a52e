#include "workspace/git_data/index.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/git_data/files.h"

namespace cordon::git_data {
namespace {

constexpr size_t max_index_file_bytes = 256 * mib;
/// Version 4 stores only how a path differs from the one before, so a small file can stand for a vast text.
constexpr size_t max_index_text = 256 * mib;
/// Git can open no longer path.
constexpr size_t max_index_path = 16384;
constexpr size_t index_header_size = 12;
constexpr size_t stat_data_size = 40;
constexpr uint64_t has_extended_flags = 0x4000;
constexpr size_t path_length_mask = 0xFFF;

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

struct IndexHeader {
  uint64_t version = 0;
  uint64_t entries = 0;
  /// The file without the checksum at its end.
  std::string_view body;
};

/// Git refuses every file that this refuses.
Result<IndexHeader> read_header(std::string_view bytes, size_t hash_size) {
  FieldReader reader(bytes);
  if (bytes.size() < index_header_size + hash_size || reader.bytes(4) != "DIRC") return damaged_index();
  const uint64_t version = reader.number(4);
  if (version < 2 || version > 4)
    return fail(Code::git_error, "it has version {}, and Cordon reads versions 2 to 4", version);
  return IndexHeader{version, reader.number(4), bytes.substr(0, bytes.size() - hash_size)};
}

struct IndexEntry {
  std::string_view path;
  std::string_view object_id;
  /// Where it starts in the file, or 0 if its path begins with a part of the path before it.
  size_t offset = 0;
  /// Ten numbers of four bytes: ctime and mtime with their nanoseconds, device, inode, mode, owner, group and
  /// size.
  std::string_view stat_data;
  /// With the extended ones in the high half.
  uint64_t flags = 0;

  uint64_t stat_field(size_t index) const { return FieldReader(stat_data.substr(4 * index)).number(4); }
};

/// Calls `visit` with each entry until that returns false. Gives the extensions, which follow the entries,
/// or nothing if an entry was malformed or `visit` stopped.
template <class Visit>
std::optional<std::string_view> for_each_entry(const IndexHeader& header, size_t hash_size, Visit visit) {
  FieldReader reader(header.body.substr(index_header_size));
  const auto position = [&] { return header.body.size() - reader.rest().size(); };
  std::string path;
  for (uint64_t count = header.entries; count > 0; --count) {
    const size_t start = position();
    const std::string_view stat_data = reader.bytes(stat_data_size);
    const std::string_view id = reader.bytes(hash_size);
    uint64_t flags = reader.number(2);
    if ((flags & has_extended_flags) != 0) flags |= reader.number(2) << 16;
    // Version 4 says how many bytes to drop from the end of the previous path, and then what to append.
    const uint64_t dropped = header.version == 4 ? reader.varint() : path.size();
    if (dropped > path.size()) return std::nullopt;
    path.resize(path.size() - dropped);
    const size_t offset = path.empty() ? start : 0;
    path += reader.c_string();
    if (header.version < 4) reader.bytes((8 - (position() - start) % 8) % 8);
    // Git finds the next entry by the stated length, so with any other length it would see other entries.
    if (reader.failed() || (flags & path_length_mask) != std::min(path.size(), path_length_mask))
      return std::nullopt;
    if (!visit(IndexEntry{path, id, offset, stat_data, flags})) return std::nullopt;
  }
  return reader.rest();
}

struct IndexExtension {
  std::string_view name;
  std::string_view data;
};

Result<IndexExtension> take_extension(FieldReader& reader) {
  const std::string_view name = reader.bytes(4);
  const std::string_view data = reader.bytes(reader.number(4));
  if (reader.failed()) return damaged_index();
  return IndexExtension{name, data};
}

bool leaves_work_tree(std::string_view path) {
  for (size_t dot = path.find('.'); dot != std::string_view::npos; dot = path.find('.', dot + 1)) {
    if (dot > 0 && path[dot - 1] != '/') continue;
    const std::string_view name = path.substr(dot, path.find('/', dot) - dot);
    if (name == ".." || equals_ignoring_case(name, ".git")) return true;
  }
  return path.starts_with('/');
}

/// Git's threads read blocks of entries from wherever the IEOT extension says. `offsets` are the real ones.
bool offset_table_agrees(std::string_view table, const std::vector<size_t>& offsets) {
  FieldReader reader(table);
  reader.number(4);
  size_t next = 0;
  while (reader.rest().size() >= 8) {
    const size_t offset = reader.number(4);
    if (next >= offsets.size() || offset == 0 || offset != offsets[next]) return false;
    next += reader.number(4);
  }
  return next == offsets.size();
}

/// Git looks for the EOIE extension from the end of the file, and then for the others where that says the
/// entries end. Older versions give it a SHA-1 in any repository.
bool end_marker_agrees(std::string_view body, size_t hash_size, size_t entries_end) {
  return std::ranges::all_of(std::array{12 + hash_size, size_t{32}}, [&](size_t size) {
    FieldReader marker(body.substr(body.size() - std::min(size, body.size())));
    return marker.bytes(4) != "EOIE" || marker.number(4) != size - 8 || marker.number(4) == entries_end;
  });
}

}  // namespace

Result<GitIndex> GitIndex::parse(std::string_view bytes, size_t hash_size, const ReadSibling& read_sibling) {
  GitIndex index;
  index.id_size_ = hash_size;
  FieldReader extensions(TRY(index.read_entries(bytes, hash_size)));
  bool is_split = false;
  while (!extensions.rest().empty()) {
    const auto [name, data] = TRY(take_extension(extensions));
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

Result<GitIndex> GitIndex::read(const std::string& git_dir, size_t hash_size) {
  const auto read_named = [&](const std::string& name) {
    return read_file(join_path(git_dir, name), Symlinks::refuse, max_index_file_bytes);
  };
  const auto bytes = TRY(read_named("index"));
  if (!bytes) return GitIndex();
  return parse(*bytes, hash_size, [&](const std::string& name) -> Result<std::string> {
    auto shared = TRY(read_named(name));
    if (!shared) return fail(Code::not_found, "its shared part, {}, is missing", name);
    return std::move(*shared);
  });
}

Result<std::string_view> GitIndex::read_entries(std::string_view bytes, size_t hash_size) {
  const IndexHeader header = TRY(read_header(bytes, hash_size));
  paths_.reserve(paths_.size() + std::min<size_t>(header.entries, bytes.size() / stat_data_size));
  ids_.reserve(paths_.capacity() * hash_size);
  bool fits = true;
  const auto extensions = for_each_entry(header, hash_size, [&](const IndexEntry& entry) {
    fits = text_.size() + entry.path.size() <= max_index_text;
    if (!fits) return false;
    paths_.push_back({static_cast<uint32_t>(text_.size()), static_cast<uint32_t>(entry.path.size()),
                      static_cast<uint32_t>(ids_.size()), static_cast<uint32_t>(entry.stat_field(5)),
                      static_cast<int64_t>(entry.stat_field(0) * 1'000'000'000 + entry.stat_field(1))});
    ids_ += entry.object_id;
    text_ += entry.path;
    return true;
  });
  if (!fits) return fail(Code::git_error, "its paths take more than {} MiB", max_index_text / mib);
  if (!extensions) return damaged_index();
  return *extensions;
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
      if (Span& shared_one = paths_[own_count + i]; replaced[i] && next_own < own_count) {
        const Span& own = paths_[next_own++];
        shared_one = {shared_one.start, shared_one.size, own.id, own.inode, own.changed_ns};
      }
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

const GitIndex::Span* GitIndex::find(std::string_view path) const {
  const auto found = std::ranges::lower_bound(paths_, path, {}, [&](Span span) { return text_of(span); });
  return found == paths_.end() || text_of(*found) != path ? nullptr : &*found;
}

std::string_view GitIndex::object_id(std::string_view path) const {
  const Span* found = find(path);
  return found == nullptr ? std::string_view() : std::string_view(ids_).substr(found->id, id_size_);
}

bool GitIndex::has_stamp(std::string_view path, uint64_t inode, int64_t changed_ns) const {
  const Span* found = find(path);
  return found != nullptr && found->inode == static_cast<uint32_t>(inode) && found->changed_ns == changed_ns;
}

bool GitIndex::has_any_below(std::string_view folder) const {
  const std::string prefix = std::string(folder) + '/';
  return first_from(prefix).starts_with(prefix);
}

bool stages_the_same(std::string_view index, std::string_view other) {
  const auto digest = [](std::string_view bytes, size_t hash_size) -> std::optional<std::string> {
    const auto header = read_header(bytes, hash_size);
    Sha256 staged;
    const auto add = [&](const IndexEntry& entry) {
      staged.update(
          fmt::format("{} {} {}{}\n", entry.stat_field(6), entry.flags, entry.object_id, entry.path));
      return true;
    };
    const auto rest = header ? for_each_entry(*header, hash_size, add) : std::nullopt;
    if (!rest) return std::nullopt;
    for (FieldReader extensions(*rest); !extensions.rest().empty();) {
      const auto extension = take_extension(extensions);
      if (!extension) return std::nullopt;
      if (extension->name == "link") staged.update(extension->data);
    }
    return staged.finish();
  };
  return std::ranges::any_of(std::array<size_t, 2>{20, 32}, [&](size_t hash_size) {
    const auto first = digest(index, hash_size);
    return first && first == digest(other, hash_size);
  });
}

bool index_may_leave_work_tree(std::string_view bytes, size_t hash_size) {
  const auto header = read_header(bytes, hash_size);
  if (!header) return false;
  std::vector<size_t> offsets;
  const auto rest = for_each_entry(*header, hash_size, [&](const IndexEntry& entry) {
    offsets.push_back(entry.offset);
    return entry.path.size() <= max_index_path && !leaves_work_tree(entry.path);
  });
  if (!rest || !end_marker_agrees(header->body, hash_size, header->body.size() - rest->size())) return true;
  for (FieldReader extensions(*rest); !extensions.rest().empty();) {
    const auto extension = take_extension(extensions);
    if (!extension || (extension->name == "IEOT" && !offset_table_agrees(extension->data, offsets)))
      return true;
  }
  return false;
}

}  // namespace cordon::git_data
