// Reads objects from a folder that is laid out as Git's `objects/`: loose ones, and packs with an index of
// version 2 (gitformat-pack(5)). The files are not trusted, and are never mapped, since a command may cut one
// short.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/fd.h"

namespace cordon::git_data {

/// The raw name that Git gives to these bytes. `id_size` is 20 for SHA-1 and 32 for SHA-256.
std::string blob_id(std::string_view bytes, size_t id_size);

/// Object names are raw. For one thread at a time.
class Objects {
 public:
  /// It takes notice only of the files for whose paths from `folder` the function holds.
  using Filter = std::function<bool(const std::string& path)>;
  explicit Objects(std::string folder, Filter wanted = {});

  /// Of any type.
  bool has(std::string_view id);
  /// Nothing where there is no such blob. It is quickest for names that are grouped by their first byte.
  std::optional<uint64_t> size_of(std::string_view id);
  /// The bytes are checked against the name.
  Result<std::string> read(std::string_view id, std::string_view type = "blob");
  /// The name of what a commit has at `path`. Empty where it has nothing, or an object on the way is damaged.
  std::string find(std::string_view commit, std::string_view path);

 private:
  struct Pack {
    Fd index;
    Fd data;
    /// For each first byte of a name, how many objects have that one or a lower one.
    std::string fanout;
    /// The names and offsets of those with the first byte that was asked for last.
    int loaded_byte = -1;
    std::string names;
    std::string offsets;
  };
  struct Packed;

  static std::optional<uint64_t> offset_in(Pack& pack, std::string_view id);
  static std::optional<Packed> header_at(Pack& pack, uint64_t offset, size_t id_size);
  static std::optional<std::string> unpack(Pack& pack, uint64_t offset, size_t id_size);
  Fd open_loose(std::string_view id) const;
  std::optional<std::string> read_loose(std::string_view id, std::string_view type) const;

  std::string folder_;
  Filter wanted_;
  std::vector<Pack> packs_;
};

}  // namespace cordon::git_data
