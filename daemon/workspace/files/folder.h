#pragma once

#include <dirent.h>

#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "base/io.h"
#include "workspace/files/entry.h"
#include "workspace/files/ignore_scope.h"

namespace cordon::files {

/// Calls `visit(const char* name, unsigned char d_type)` for all that a newly opened folder holds but "." and
/// "..", until that gives false. Gives 0, or the errno of a failure.
template <class Visit>
int for_each_name(int folder, Visit visit) {
  alignas(dirent64) std::array<char, 32 * kib> buffer;
  for (;;) {
    const ssize_t size =
        retry_interrupted([&] { return ::getdents64(folder, buffer.data(), buffer.size()); });
    if (size <= 0) return size == 0 ? 0 : errno;
    for (ssize_t at = 0; at < size;) {
      const auto& record = *reinterpret_cast<const dirent64*>(buffer.data() + at);
      at += record.d_reclen;
      const char* name = record.d_name;
      if (name[0] == '.' && (name[1] == '\0' || (name[1] == '.' && name[2] == '\0'))) continue;
      if (!visit(name, record.d_type)) return 0;
    }
  }
}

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
