// Reads one of Git's files, and parses those that hold a single line: the three kinds of pointer, and HEAD.
//
// A path that a pointer names is returned as it is spelled, made absolute but not normalized. After a
// symlink, ".." does not undo the name before it, so only the caller can say how the path is to be followed.

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/fd.h"
#include "base/io.h"

namespace cordon::git_data {

/// The size limit for every text file of Git's. It must be one number: if the quarantine accepted a larger
/// configuration than the guards read, a command could hide `core.hooksPath` from them by padding the file.
inline constexpr size_t max_text_bytes = 8 * mib;

enum class Symlinks {
  /// As git does. For learning what git would read.
  follow,
  /// In every part of the path. For bytes that reach a result, since a command may have planted the link.
  refuse,
};

/// A value, nothing if the file is missing, or the reason why it could not be read.
template <class T>
using Lookup = Result<std::optional<T>>;

/// Reads the regular file at an absolute path. It never blocks on a FIFO.
Lookup<std::string> read_file(const std::string& path, Symlinks symlinks, size_t limit = max_text_bytes);

/// The same, straight after the caller's own attempt to open the file: an empty `file` is explained by errno.
/// An error's message is a clause that calls the file "it".
Lookup<std::string> read_opened_file(const Fd& file, size_t limit);

/// `path` if it is absolute, and otherwise `folder`/`path`.
std::string path_from(std::string_view folder, std::string_view path);

/// The path in the text of a `.git` file. Nothing if git would refuse the text.
std::optional<std::string_view> parse_git_pointer(std::string_view text);
/// The Git folder that the `.git` file in `top` names. A `.git` that is a folder is `not_a_file`.
Lookup<std::string> read_git_pointer(const std::string& top, Symlinks symlinks);

/// The path in the text of a `commondir` file.
std::string_view parse_common_pointer(std::string_view text);
/// The folder that the `commondir` file in `git_dir` names.
Lookup<std::string> read_common_pointer(const std::string& git_dir, Symlinks symlinks);

/// The `.git` file that the `gitdir` file in a linked worktree's Git folder points back at. It follows
/// symlinks. An empty file counts as missing, since git creates it before it writes the path.
Lookup<std::string> read_back_pointer(const std::string& git_dir);

/// The ref that the text of a HEAD file names, or "" for a commit. Nothing unless it is in a form that git
/// writes.
std::optional<std::string_view> parse_head(std::string_view text);
/// The commit that HEAD leads to, in hex. Nothing before the first commit, or if the refs are in a reftable.
Lookup<std::string> read_head_commit(const std::string& git_dir, const std::string& common_dir);

/// The branch that is checked out in `git_dir`. Nothing if HEAD is detached, or the refs are in a reftable.
/// It follows no symlink.
Lookup<std::string> read_branch(const std::string& git_dir);

}  // namespace cordon::git_data
