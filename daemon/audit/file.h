// The audit log as a file: opening it safely, and adding whole lines.

#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "base/fd.h"

namespace cordon::audit {

inline constexpr int format_version = 1;

/// A file of records, which other processes may append to, rotate or truncate meanwhile. Not thread-safe.
class File {
 public:
  /// `path` is absolute. Touches nothing yet.
  explicit File(std::string path) : path_(std::move(path)) {}

  /// Creates the file and its folders where they are missing. Refuses all but a regular file of this user's
  /// that has no other name, that nobody else can use, and that is empty or an audit log.
  Result<> open();

  /// Adds the whole line or nothing, to the file that has the name now.
  Result<> append(std::string_view line);

 private:
  bool still_has_the_name() const;
  Result<> append_locked(std::string_view line);

  std::string path_;
  /// The folder without symlinks. It is resolved once, so a link that changes later cannot move the log.
  std::string folder_;
  Fd fd_;
};

}  // namespace cordon::audit
