// Turning a client's paths and globs into the files to check, and reading those files.

#pragma once

#include <cstddef>
#include <expected>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/verify/check.h"

namespace cordon::verify {

/// The files that a check is for.
struct FileKind {
  std::string_view name;
  bool (*has_name)(std::string_view path);
  size_t max_bytes = 0;
};

struct SelectedFile {
  /// Relative to the workspace and free of symlinks.
  std::string path;
  /// The client gave its exact path, rather than a glob or a folder.
  bool named = false;
};

/// Whether a failure to open a path means that nothing is there.
bool is_absent(const Error& error);

/// The regular files that the patterns stand for, in order and each once. A pattern that stands for none is a
/// finding. A folder, and a glob that ends in "*", stand only for files with the kind's names.
Result<std::vector<SelectedFile>> select_files(const Place& place, std::span<const std::string> patterns,
                                               const FileKind& kind, Tally& tally);

/// The bytes of a file that passes the read check. A finding has no path, and is FILE_TOO_LARGE, SECRET_FILE
/// or FILE_UNREADABLE.
std::expected<std::string, formats::Finding> read_checked(const Place& place, const std::string& path,
                                                          size_t max_bytes);

/// Records why a file was not checked. A secret that no pattern names gives only a warning.
void note_unchecked(const SelectedFile& file, formats::Finding why, Tally& tally);

}  // namespace cordon::verify
