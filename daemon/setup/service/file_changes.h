#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

namespace cordon::service {

/// Writes small files, each all at once, and can put everything back.
class FileChanges {
 public:
  /// Creates its folders. False if the file already had this text.
  Result<bool> write(const std::string& path, const std::string& text, mode_t mode);

  /// Restores the old texts, and removes the new files and the folders made for them. What it cannot is
  /// logged.
  void take_back();

 private:
  struct Written {
    std::string path;
    std::optional<std::string> old_text;
    mode_t mode = 0;
  };

  std::vector<Written> written_;
  /// Children before their parents.
  std::vector<std::string> new_folders_;
};

}  // namespace cordon::service
