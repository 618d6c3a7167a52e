// The paths that the history records, and what those inside a `.git` are to Git.
#pragma once

#include <optional>
#include <string_view>

namespace cordon::history {

/// A path is relative to the workspace. The exception is this one and those below it, which stand for the
/// repository of a workspace that is a linked worktree or a submodule.
inline constexpr std::string_view outer_git = "/.git";

enum class GitPart {
  /// It is not Git's.
  none,
  /// A lock, a temporary file or a cache. It is not recorded.
  transient,
  /// An undo brings objects back, but removes none, since later commits may need them.
  object,
  index,
  /// A reflog or a note such as ORIG_HEAD, which every later command adds to. It never causes a conflict.
  note,
  /// A ref, or other data that names no program.
  data,
  /// Anything else, such as the configuration, a hook or a `.git` file. Git may run what it names.
  control,
};

GitPart git_part_of(std::string_view path);

/// The outermost `.git` on the way to `path`, or "".
std::string_view git_folder_of(std::string_view path);

/// A loose ref, the list of stashes or `packed-refs`.
struct RefFile {
  std::string_view git_dir;
  /// From there, such as "refs/heads/main".
  std::string_view name;
};
inline constexpr std::string_view packed_refs = "packed-refs";
inline constexpr std::string_view stash_list = "logs/refs/stash";
std::optional<RefFile> ref_file_of(std::string_view path);

/// For a loose object, a pack or a pack's index, which never change: its path below `objects/`. Otherwise "".
std::string_view immutable_name_of(std::string_view path);

}  // namespace cordon::history
