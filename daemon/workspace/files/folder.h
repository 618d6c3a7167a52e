#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "workspace/files/entry.h"
#include "workspace/files/ignore_scope.h"

namespace cordon::files {

/// One folder as it was read.
struct Folder {
  Fd fd;
  IgnoreScope scope;
  /// In the order of their keys, without Git's data.
  std::vector<Entry> entries;
};

/// Opens a folder by its path from the workspace, following no symlink. The message names the folder.
Result<Fd> open_folder(const workspace::Workspace& workspace, std::string_view path);

/// Reads the folder at `path`, whose own scope is `scope`. More than `limit` entries is `output_too_large`.
Result<Folder> read_folder(std::string_view path, IgnoreScope scope,
                           size_t limit = std::numeric_limits<size_t>::max());

/// The same for a folder whose parent has the scope `outer`.
Result<Folder> read_subfolder(std::string_view path, const IgnoreScope& outer,
                              size_t limit = std::numeric_limits<size_t>::max());

}  // namespace cordon::files
