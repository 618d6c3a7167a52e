#include "workspace/git_data/objects.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/crypto.h"
#include "base/io.h"
#include "base/text.h"

namespace cordon::git_data {
namespace {

/// Git makes no delta of a file of half this size.
constexpr uint64_t max_object_bytes = 1024 * mib;
constexpr size_t max_delta_depth = 4096;
constexpr std::string_view pack_index_magic{"\xFFtOc\0\0\0\2", 8};
constexpr size_t fanout_bytes = size_t{256} * 4;
/// Enough for "commit SIZE", and for the two sizes that start a delta.
constexpr size_t object_header_bytes = 32;

enum PackedType : unsigned { packed_commit = 1, packed_blob = 3, offset_delta = 6, name_delta = 7 };

std::string bytes_at(int file, uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(std::max<ssize_t>(::pread(file, bytes.data(), size, static_cast<off_t>(offset)), 0));
  return bytes;
}

uint64_t big_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

/// 0 past the end.
uint64_t take_byte(std::string_view& bytes) {
  const uint64_t byte = big_endian(bytes.substr(0, 1));
  bytes.remove_prefix(bytes.empty() ? 0 : 1);
  return byte;
}

/// The "size encoding": seven bits in each byte, the lowest first.
uint64_t take_size(std::string_view& bytes) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 56; shift += 7) {
    const uint64_t byte = take_byte(bytes);
    value |= (byte & 0x7F) << shift;
    if (byte < 0x80) break;
  }
  return value;
}

/// The first `size` bytes of the zlib stream at `offset`, or as many as it has.
std::string inflate_at(int file, uint64_t offset, uint64_t size) {
  std::string bytes(std::min(size, max_object_bytes), '\0');
  z_stream stream{};
  if (::inflateInit(&stream) != Z_OK) return {};
  stream.next_out = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_out = static_cast<uInt>(bytes.size());
  for (int status = Z_OK; status == Z_OK && stream.avail_out > 0;) {
    std::string input =
        bytes_at(file, offset + stream.total_in, std::min<size_t>(stream.avail_out + 256, 64 * kib));
    stream.next_in = reinterpret_cast<Bytef*>(input.data());
    stream.avail_in = static_cast<uInt>(input.size());
    status = ::inflate(&stream, Z_NO_FLUSH);
  }
  bytes.resize(stream.total_out);
  ::inflateEnd(&stream);
  return bytes;
}

std::optional<std::string> apply_delta(std::string_view base, std::string_view delta) {
  if (take_size(delta) != base.size()) return std::nullopt;
  const uint64_t size = take_size(delta);
  std::string result;
  while (!delta.empty() && result.size() <= std::min(size, max_object_bytes)) {
    const uint64_t instruction = take_byte(delta);
    if (instruction < 0x80) {
      result += delta.substr(0, instruction);
      delta.remove_prefix(std::min(instruction, delta.size()));
      continue;
    }
    // Seven bits say which bytes follow, of an offset of four and a length of three.
    uint64_t fields = 0;
    for (unsigned bit = 0; bit < 7; ++bit)
      fields |= (instruction >> bit & 1) != 0 ? take_byte(delta) << 8 * bit : 0;
    const uint64_t offset = fields & 0xFFFFFFFF;
    if (offset > base.size()) return std::nullopt;
    result += base.substr(offset, fields >> 32 == 0 ? 0x10000 : fields >> 32);
  }
  return result.size() == size ? std::optional(std::move(result)) : std::nullopt;
}

std::optional<uint64_t> size_in_header(std::string_view header, std::string_view type) {
  if (!header.starts_with(type) || !header.contains('\0')) return std::nullopt;
  return parse_integer<uint64_t>(trim(header.substr(type.size(), header.find('\0') - type.size())));
}

std::string object_id(std::string_view type, std::string_view bytes, size_t id_size) {
  const std::string object = fmt::format("{} {}{}{}", type, bytes.size(), '\0', bytes);
  return from_hex(id_size == 20 ? sha1_hex(object) : sha256_hex(object));
}

/// Each entry of a tree is a mode, a space, a name, a NUL and a raw object name.
std::string find_in_tree(std::string_view tree, std::string_view name, size_t id_size) {
  for (size_t end = tree.find('\0'); end != std::string_view::npos && tree.size() - end > id_size;
       end = tree.find('\0')) {
    const std::string_view heading = tree.substr(0, end);
    if (heading.substr(heading.find(' ') + 1) == name) return std::string(tree.substr(end + 1, id_size));
    tree.remove_prefix(end + 1 + id_size);
  }
  return "";
}

}  // namespace

std::string blob_id(std::string_view bytes, size_t id_size) {
  return object_id("blob", bytes, id_size);
}

struct Objects::Packed {
  unsigned type = 0;
  /// Of the object or the delta.
  uint64_t size = 0;
  /// Where its zlib stream starts, and for a delta the object that it applies to.
  uint64_t stream = 0;
  uint64_t base = 0;
};

Objects::Objects(std::string folder, Filter wanted) : folder_(std::move(folder)), wanted_(std::move(wanted)) {
  const Fd packs(::open((folder_ + "/pack").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (const std::string& name :
       packs ? list_names(packs.get()).value_or(std::vector<std::string>()) : std::vector<std::string>()) {
    if (!name.ends_with(".idx")) continue;
    const std::string data_name = name.substr(0, name.size() - 3) + "pack";
    if (wanted_ && (!wanted_("pack/" + name) || !wanted_("pack/" + data_name))) continue;
    Pack pack{Fd(::openat(packs.get(), name.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)),
              Fd(::openat(packs.get(), data_name.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC))};
    pack.fanout = bytes_at(pack.index.get(), pack_index_magic.size(), fanout_bytes);
    if (pack.data && pack.fanout.size() == fanout_bytes &&
        bytes_at(pack.index.get(), 0, pack_index_magic.size()) == pack_index_magic)
      packs_.push_back(std::move(pack));
  }
}

std::optional<uint64_t> Objects::offset_in(Pack& pack, std::string_view id) {
  const auto count_up_to = [&](size_t byte) {
    return big_endian(std::string_view(pack.fanout).substr(4 * byte, 4));
  };
  const auto byte = static_cast<unsigned char>(id.front());
  const uint64_t first = byte == 0 ? 0 : count_up_to(byte - 1);
  const uint64_t names_start = pack_index_magic.size() + fanout_bytes;
  // The names are followed by their checksums, their offsets, and then the offsets that need more than 31
  // bits.
  const uint64_t total = count_up_to(255);
  const uint64_t offsets_start = names_start + total * (id.size() + 4);
  if (std::exchange(pack.loaded_byte, byte) != byte) {
    const uint64_t count = std::min<uint64_t>(count_up_to(byte) - first, mib);
    pack.names = bytes_at(pack.index.get(), names_start + first * id.size(), count * id.size());
    pack.offsets = bytes_at(pack.index.get(), offsets_start + first * 4, count * 4);
  }
  const auto name_at = [&](size_t at) {
    return std::string_view(pack.names).substr(at * id.size(), id.size());
  };
  const auto positions =
      std::views::iota(size_t{0}, std::min(pack.names.size() / id.size(), pack.offsets.size() / 4));
  const auto found = std::ranges::lower_bound(positions, id, {}, name_at);
  if (found == positions.end() || name_at(*found) != id) return std::nullopt;
  const uint64_t offset = big_endian(std::string_view(pack.offsets).substr(4 * *found, 4));
  if (offset < 0x80000000) return offset;
  return big_endian(bytes_at(pack.index.get(), offsets_start + 4 * total + 8 * (offset - 0x80000000), 8));
}

std::optional<Objects::Packed> Objects::header_at(Pack& pack, uint64_t offset, size_t id_size) {
  const std::string header = bytes_at(pack.data.get(), offset, 10 + id_size);
  std::string_view rest = header;
  const uint64_t first = take_byte(rest);
  Packed packed{.type = static_cast<unsigned>(first >> 4 & 7), .size = first & 15};
  if (first >= 0x80) packed.size |= take_size(rest) << 4;
  if (packed.type == offset_delta) {
    uint64_t byte = take_byte(rest);
    uint64_t distance = byte & 0x7F;
    while (byte >= 0x80) {
      byte = take_byte(rest);
      distance = (distance + 1) << 7 | (byte & 0x7F);
    }
    packed.base = offset - distance;
  } else if (packed.type == name_delta) {
    const auto base = rest.size() < id_size ? std::nullopt : offset_in(pack, rest.substr(0, id_size));
    if (!base) return std::nullopt;
    packed.base = *base;
    rest.remove_prefix(id_size);
  } else if (packed.type < packed_commit || packed.type > packed_blob) {
    return std::nullopt;
  }
  packed.stream = offset + (header.size() - rest.size());
  return packed;
}

std::optional<std::string> Objects::unpack(Pack& pack, uint64_t offset, size_t id_size) {
  std::vector<Packed> chain;
  do {
    const auto packed = header_at(pack, chain.empty() ? offset : chain.back().base, id_size);
    if (!packed || chain.size() == max_delta_depth) return std::nullopt;
    chain.push_back(*packed);
  } while (chain.back().type >= offset_delta);

  std::optional<std::string> bytes;
  for (const Packed& packed : std::views::reverse(chain)) {
    std::string stream = inflate_at(pack.data.get(), packed.stream, packed.size);
    bytes = bytes ? apply_delta(*bytes, stream) : std::move(stream);
    if (!bytes) break;
  }
  return bytes;
}

Fd Objects::open_loose(std::string_view id) const {
  const std::string path = to_hex(id).insert(2, "/");
  return wanted_ && !wanted_(path)
             ? Fd()
             : Fd(::open((folder_ + "/" + path).c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

std::optional<std::string> Objects::read_loose(std::string_view id, std::string_view type) const {
  const Fd file = open_loose(id);
  const std::string header = inflate_at(file.get(), 0, object_header_bytes);
  const std::optional<uint64_t> size = size_in_header(header, type);
  if (!size) return std::nullopt;
  const size_t start = header.find('\0') + 1;
  return inflate_at(file.get(), 0, start + *size).erase(0, start);
}

bool Objects::has(std::string_view id) {
  return std::ranges::any_of(packs_, [&](Pack& pack) { return offset_in(pack, id).has_value(); }) ||
         open_loose(id);
}

std::optional<uint64_t> Objects::size_of(std::string_view id) {
  for (Pack& pack : packs_) {
    const auto offset = offset_in(pack, id);
    const auto packed = offset ? header_at(pack, *offset, id.size()) : std::nullopt;
    if (!packed || packed->type < packed_blob) continue;
    if (packed->type == packed_blob) return packed->size;
    const std::string start =
        inflate_at(pack.data.get(), packed->stream, std::min<uint64_t>(packed->size, 10));
    std::string_view sizes = start;
    take_size(sizes);
    return take_size(sizes);
  }
  const Fd file = open_loose(id);
  return file ? size_in_header(inflate_at(file.get(), 0, object_header_bytes), "blob") : std::nullopt;
}

Result<std::string> Objects::read(std::string_view id, std::string_view type) {
  const auto is_right = [&](const std::optional<std::string>& bytes) {
    return bytes && object_id(type, *bytes, id.size()) == id;
  };
  for (Pack& pack : packs_) {
    const auto offset = offset_in(pack, id);
    if (auto bytes = offset ? unpack(pack, *offset, id.size()) : std::nullopt; is_right(bytes))
      return std::move(*bytes);
  }
  if (auto bytes = read_loose(id, type); is_right(bytes)) return std::move(*bytes);
  return fail(Code::not_found, "Git's object {} is missing or damaged", to_hex(id));
}

std::string Objects::find(std::string_view commit, std::string_view path) {
  constexpr std::string_view start = "tree ";
  const std::string text = commit.empty() ? "" : read(commit, "commit").value_or("");
  if (!text.starts_with(start) || text.find('\n') != start.size() + (2 * commit.size())) return "";
  std::string id = from_hex(text.substr(start.size(), 2 * commit.size()));
  for (const std::string_view name : split(path, '/')) {
    if (!id.empty()) id = find_in_tree(read(id, "tree").value_or(""), name, commit.size());
  }
  return id;
}

}  // namespace cordon::git_data
