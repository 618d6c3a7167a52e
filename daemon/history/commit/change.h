// Change sets: the old and the new state of each file that is to change. Paths are relative to a root
// folder, which is the workspace except when Cordon edits the user's own configuration.

#pragma once

#include <sys/types.h>

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/io.h"
#include "history/store/version.h"

namespace cordon::history {

inline constexpr size_t max_file_bytes = 64 * mib;
/// A change set is planned in memory, so the files that it reads and copies are bounded together too.
inline constexpr size_t max_total_bytes = 512 * mib;

struct Attributes {
  mode_t mode = 0666;
  /// A new file gets its owner and access list from where it is created, and `mode` less the umask. The
  /// members below are then unused.
  bool is_new = true;
  uid_t owner = 0;
  gid_t group = 0;
  std::map<std::string, std::string> extended;

  bool operator==(const Attributes&) const = default;
};

struct FileState {
  std::string bytes;
  Attributes attributes;
  /// A symlink, whose target is `bytes`.
  bool is_link = false;
  /// In place of `bytes`, for a file that is in the store. An undo may hold more than memory does.
  std::optional<Content> stored;

  bool operator==(const FileState&) const = default;
};

/// What is at a path.
struct Found {
  enum class Kind {
    missing,
    file,
    folder,
    symlink,
    /// A folder on the way to it is a symlink.
    behind_symlink,
    other,
  };

  Kind kind = Kind::missing;
  /// Also for a symlink. A folder has only its mode here.
  FileState file;
  nlink_t links = 1;
  uint64_t size = 0;

  bool is_file_or_link() const { return kind == Kind::file || kind == Kind::symlink; }
};

/// One file's old and new state. Each is empty where there is no file.
struct Change {
  std::string path;
  std::optional<FileState> before;
  std::optional<FileState> after;
  /// The nearest folder above the file that exists both before and after. Temporary files go in a staging
  /// folder there.
  std::string work_folder;
};

/// The modes of a file or folder that is not replaced. Each is empty where it is not there at that time.
struct Modes {
  std::optional<mode_t> before;
  /// While the commit runs, which needs to work in every folder.
  std::optional<mode_t> during;
  std::optional<mode_t> after;
  /// For a folder that is made. It gets them if that is allowed.
  std::optional<uid_t> owner;
  gid_t group = 0;
};

/// The files and folders that one commit changes.
struct ChangeSet {
  /// Random, and part of each staging folder's name.
  std::string token;
  /// False in a record of version 1, whose temporary files lie in the work folders themselves.
  bool has_staging_folders = true;
  /// Removals come first.
  std::vector<Change> changes;
  /// Parents come first.
  std::vector<std::string> new_folders;
  /// Folders that are removed because a file takes their place, with their modes.
  std::map<std::string, mode_t> replaced_folders;
  /// Folders to remove afterwards if they are empty, parents first.
  std::vector<std::string> folders_to_prune;
  /// The modes to give to new folders, and the modes that pruned folders had, for an undo to restore.
  std::map<std::string, mode_t> folder_modes;
  std::map<std::string, Modes> modes;
};

}  // namespace cordon::history
