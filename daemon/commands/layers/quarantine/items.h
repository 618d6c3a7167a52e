// An item is one file that the quarantine watches. This reads and writes single items, and never follows a
// symlink in the last name of a path.

#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/fd.h"

namespace cordon::quarantine {

/// Git runs and reads nothing whose name ends like this.
inline constexpr std::string_view set_aside_suffix = ".quarantined";

/// One file that decides what git, an editor or an agent client runs. The numbers of both enums are stored.
struct Item {
  enum class Role : uint8_t {
    /// Git may run whatever it holds or leads to: a hook, or a symlink in place of one of Git's folders.
    program,
    config,
    /// A `.git` that is no folder.
    pointer,
    commondir,
    /// A rebase's list of steps.
    todo,
    /// A rebase's merge strategy.
    strategy,
    /// An index that could lead git out of the work tree. Other indexes are no items.
    index,
    /// A folder of the user's own that cannot be searched for repositories.
    closed_folder,
    /// The options with which a stopped `git am` goes on.
    apply_options,
    /// The paths whose resolution rerere is waiting to record.
    conflict_list,
    protected_file,
    /// No file. Its content is a place that every command had guarded when the baseline was taken.
    guarded_place,
  };
  /// `other` includes a file that is too large, or cannot be read.
  enum class Kind : uint8_t { file, symlink, other };

  Role role = Role::program;
  Kind kind = Kind::file;
  mode_t mode = 0;
  /// It has a second hard link, through which it could be changed later.
  bool linked = false;
  /// A file's bytes, a symlink's target, or for an `other` its inode and ctime.
  std::string content;
  /// The real path that a pointer leads to, if any.
  std::string destination;

  bool operator==(const Item&) const = default;
};

/// By absolute path.
using Items = std::map<std::string, Item>;

/// One line: role, kind, mode, linked, then path, content and destination in base64.
std::string encode_item(const std::string& path, const Item& item);
std::optional<std::pair<std::string, Item>> decode_item(std::string_view line);

/// The S_IFMT bits of a name in `folder`, or 0 where there is nothing.
mode_t type_at(int folder, const char* name);

/// An item for a file whose bytes cannot be kept. Its inode and ctime stand in for them.
Item unreadable_item(const struct stat& status, Item::Role role);
Result<Item> read_item(int folder, const std::string& name, const struct stat& status, Item::Role role);
/// Puts a file or a symlink in the place of `name`, in one step.
Result<> write_item(int folder, const std::string& name, const Item& item);
/// Puts a new file in the place of `name`, in one step and durably.
Result<> replace_file(int folder, const std::string& name, std::string_view bytes, mode_t mode);
/// A fresh variant of `name` that git ignores.
std::string inert_name(std::string_view name);

/// Whether git is sure to take `folder` for a Git folder. It refuses a submodule whose Git folder lies inside
/// another, so there is no need to search this one for more.
bool is_surely_repository(int folder);

/// The path in a pointer, as it is spelled. Nothing if git would not follow it.
std::optional<std::string_view> pointer_target(const Item& pointer);

/// Opens a folder with O_PATH, following no symlink. Its owner gets back any of the `access` bits that a
/// command took away. On failure the Fd is empty and errno is set.
Fd open_git_folder(const std::string& path, mode_t access);

}  // namespace cordon::quarantine
