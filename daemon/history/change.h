#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

// What a plan asks of the filesystem. Paths are relative to the workspace.
namespace cordon::history {

struct Attributes {
  mode_t mode = 0666;
  /// A new file takes its owner, umask and access list from where it is created, and the rest is unused.
  bool is_new = true;
  uid_t owner = 0;
  gid_t group = 0;
  std::map<std::string, std::string> extended;

  bool operator==(const Attributes&) const = default;
};

struct FileState {
  std::string bytes;
  Attributes attributes;

  bool operator==(const FileState&) const = default;
};

/// What is at a path.
struct Found {
  enum class Kind { missing, file, folder, symlink, other };

  Kind kind = Kind::missing;
  /// A folder has only its mode here.
  FileState file;
  nlink_t links = 1;
};

/// One file's old and new state. Each is empty where there is no file.
struct Change {
  std::string path;
  std::optional<FileState> before;
  std::optional<FileState> after;
  /// The nearest folder above the file that exists both before and after. Temporary files go there.
  std::string work_folder;
};

struct Transaction {
  /// Random, and part of each temporary file's name.
  std::string token;
  /// Removals come first.
  std::vector<Change> changes;
  /// Parents come first.
  std::vector<std::string> new_folders;
  /// Folders that give way to a file, with their modes.
  std::map<std::string, mode_t> replaced_folders;
  /// Folders to remove afterwards if they are empty, parents first.
  std::vector<std::string> spare_folders;
  /// The modes that spare folders had, for an undo, and those that an undo gives to its new folders.
  std::map<std::string, mode_t> folder_modes;
};

}  // namespace cordon::history
