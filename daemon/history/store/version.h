// What was at a path at one moment, and how a path changed. File contents are references into the store.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "history/store/fields.h"

namespace cordon::history {

/// The bytes of a file, or the target of a symlink. The numbers of the enums in this file are stored.
struct Content {
  enum class Place : uint8_t {
    /// `id` is the content itself. A folder's is empty.
    inline_text,
    /// Cordon's own copy. `id` is its raw SHA-256.
    copy,
    /// A blob among the Git objects that the store holds. `id` is its raw name.
    git_blob,
    /// One of those objects' own files. `id` is its path below `objects/`.
    git_file,
    /// Too large or unreadable, so there is no copy. `id` changes whenever the file does.
    nowhere,
  };

  Place place = Place::inline_text;
  std::string id;
  uint64_t size = 0;

  bool is_kept() const { return place != Place::nowhere; }
  bool operator==(const Content&) const = default;
};

/// Who may have written a version. An undo must not bring back a hook that a command planted.
enum class Origin : uint8_t {
  /// The user, or a patch, which has passed the guards.
  outside,
  /// A command, and the Git quarantine has seen it since.
  command,
  /// A command that was still running.
  unchecked,
};

struct Version {
  /// As `stat` gives it, with the bits for the type.
  mode_t mode = 0;
  uid_t owner = 0;
  gid_t group = 0;
  Content content;
  Origin origin = Origin::outside;
  /// Extended attributes. Only patches record them.
  std::map<std::string, std::string> extended;

  bool is_file() const { return S_ISREG(mode); }
  bool is_folder() const { return S_ISDIR(mode); }
  bool is_link() const { return S_ISLNK(mode); }
};

/// Each side is empty where there was nothing.
struct PathChange {
  std::string path;
  std::optional<Version> before;
  std::optional<Version> after;
};

inline bool is_folder(const std::optional<Version>& version) {
  return version && version->is_folder();
}

/// Whether the two differ in type, mode or the name of their content.
inline bool differs(const std::optional<Version>& a, const std::optional<Version>& b) {
  return a && b ? a->mode != b->mode || a->content != b->content : a.has_value() != b.has_value();
}

void each_field(Is<Content> auto& v, auto& io) {
  io(v.place, v.id, v.size);
}

void each_field(Is<Version> auto& v, auto& io) {
  io(v.mode, v.owner, v.group, v.content, v.origin, v.extended);
}

void each_field(Is<PathChange> auto& v, auto& io) {
  io(v.path, v.before, v.after);
}

}  // namespace cordon::history
