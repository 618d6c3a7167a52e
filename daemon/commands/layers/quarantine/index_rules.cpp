#include "commands/layers/quarantine/index_rules.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"

// The layout is that of gitformat-index(5). The daemon's own reader, files::GitIndex, wants the paths of a
// well-formed file. This one must rule out every other way in which git could come by a path.
namespace cordon::quarantine {
namespace {

constexpr size_t index_header_size = 12;
constexpr size_t stat_data_size = 40;
constexpr size_t extended_flag = 0x4000;
constexpr size_t length_mask = 0xFFF;
/// Git opens no longer path, and version 4 could otherwise repeat a vast one at no cost.
constexpr size_t max_index_path = 16384;

/// Big-endian. What lies past the end is left out.
size_t number_at(std::string_view bytes, size_t at, size_t size) {
  size_t value = 0;
  for (const char byte : bytes.substr(std::min(at, bytes.size()), size))
    value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

bool leaves_work_tree(std::string_view path) {
  for (size_t dot = path.find('.'); dot != std::string_view::npos; dot = path.find('.', dot + 1)) {
    if (dot > 0 && path[dot - 1] != '/') continue;
    const std::string_view name = path.substr(dot, path.find('/', dot) - dot);
    if (name == ".." || equals_ignoring_case(name, ".git")) return true;
  }
  return path.starts_with('/');
}

struct IndexEntries {
  /// Where each starts, or 0 for one that cannot be read without the one before.
  std::vector<size_t> starts;
  size_t end = index_header_size;
};

/// Nothing if one is malformed or has a bad path.
std::optional<IndexEntries> read_sound_entries(std::string_view bytes, size_t hash_size,
                                               bool shares_prefixes) {
  IndexEntries entries;
  std::string path;
  for (size_t count = number_at(bytes, 8, 4); count > 0; --count) {
    const size_t start = entries.end;
    size_t at = start + stat_data_size + hash_size;
    const size_t flags = number_at(bytes, at, 2);
    at += (flags & extended_flag) != 0 ? 4 : 2;

    size_t dropped = shares_prefixes ? 0 : path.size();
    for (bool more = shares_prefixes; more && dropped <= path.size();) {
      const size_t byte = number_at(bytes, at++, 1);
      more = byte >= 0x80;
      dropped = (dropped << 7 | (byte & 0x7F)) + (more ? 1 : 0);
    }
    const size_t nul = bytes.find('\0', at);
    if (nul == std::string_view::npos || dropped > path.size()) return std::nullopt;
    path.resize(path.size() - dropped);
    entries.starts.push_back(path.empty() ? start : 0);
    path += bytes.substr(at, nul - at);
    // Git finds the next entry by the stated length.
    if ((flags & length_mask) != std::min(path.size(), length_mask)) return std::nullopt;
    if (path.size() > max_index_path || leaves_work_tree(path)) return std::nullopt;
    entries.end = shares_prefixes ? nul + 1 : start + (nul - start + 8) / 8 * 8;
  }
  return entries;
}

/// Git's threads read entries from wherever this table says.
bool offset_table_agrees(std::string_view table, const IndexEntries& entries) {
  size_t next = 0;
  for (size_t at = 4; at + 8 <= table.size(); at += 8) {
    const size_t offset = number_at(table, at, 4);
    if (next >= entries.starts.size() || offset == 0 || offset != entries.starts[next]) return false;
    next += number_at(table, at + 4, 4);
  }
  return next == entries.starts.size();
}

bool extensions_agree(std::string_view bytes, size_t hash_size, const IndexEntries& entries) {
  // Git looks for this one from the end, and then for the others where it says. Older versions give it a
  // SHA-1 in any repository.
  for (const size_t size : {12 + hash_size, size_t{32}}) {
    const std::string_view last = bytes.substr(bytes.size() - std::min(size, bytes.size()));
    if (last.starts_with("EOIE") && number_at(last, 4, 4) == size - 8 && number_at(last, 8, 4) != entries.end)
      return false;
  }
  size_t at = entries.end;
  while (at + 8 <= bytes.size()) {
    const size_t size = number_at(bytes, at + 4, 4);
    if (bytes.substr(at, 4) == "IEOT" && !offset_table_agrees(bytes.substr(at + 8, size), entries))
      return false;
    at += 8 + size;
  }
  return at == bytes.size();
}

}  // namespace

bool index_may_lead_astray(std::string_view bytes, size_t hash_size) {
  const size_t version = number_at(bytes, 4, 4);
  // Git refuses these.
  if (bytes.size() < index_header_size + hash_size || !bytes.starts_with("DIRC") || version < 2 ||
      version > 4)
    return false;
  bytes.remove_suffix(hash_size);
  const auto entries = read_sound_entries(bytes, hash_size, version == 4);
  return !entries || !extensions_agree(bytes, hash_size, *entries);
}

}  // namespace cordon::quarantine
