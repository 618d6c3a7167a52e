#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

namespace cordon::tree {

enum class Type : uint8_t {
  /// Anything but the next two.
  file,
  folder,
  symlink,
  /// What it is or holds cannot be found out.
  sealed,
};

struct Entry {
  std::string path;
  Type type = Type::file;

  bool operator==(const Entry&) const = default;
};

/// What an open folder holds, by name. The descriptor must be fresh.
Result<std::vector<Entry>> list_entries(int folder);
/// The same for an absolute path that has no symlink in it. Empty where it cannot be read.
std::vector<Entry> entries_in(const std::string& folder);

/// Of a name in `folder`, or of an absolute path. Nothing where it does not exist.
std::optional<Type> type_at(int folder, const std::string& name);
std::optional<Type> type_at(const std::string& path);

}  // namespace cordon::tree
