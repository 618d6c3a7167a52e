#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ops/skills/detection/manifests.h"
#include "ops/verify/check.h"
#include "workspace/files/notes.h"

namespace cordon::detection {

/// The files of a scope that have the same nearest manifest. Paths are from the workspace.
struct Part {
  /// The folder of that manifest, or else the checkout's.
  std::string project;
  /// Sorted.
  std::vector<std::string> files;
};

/// What one call has learnt of the workspace. It reads a file only when asked to, and keeps what it found.
class Survey {
 public:
  explicit Survey(const verify::Place& place) : place_(place) {}

  /// `scope` is a folder, or a file, that is free of symlinks. What Git ignores is left out.
  Result<std::vector<Part>> parts_of(const std::string& scope, bool is_folder);
  /// All that a project owns, in any scope.
  Result<const std::vector<std::string>*> files_of(const std::string& project);

  struct Folder {
    /// Of all that it holds directly.
    std::vector<std::string> paths;
    std::map<std::string, Manifest> manifests;
  };
  const Folder& folder(const std::string& path);

  /// Empty for a secret, for what is not text, and once the call has read its share. All but the first two
  /// leave a warning.
  std::optional<std::string> text_of(const std::string& path);
  const std::vector<Mention>& imports_of(const std::string& path);

  std::vector<std::string> warnings() const { return notes_.summary(); }

 private:
  const std::string& project_of(const std::string& path);
  std::optional<std::string> read_text(const std::string& path, bool must_be_text);

  const verify::Place& place_;
  files::Notes notes_;
  std::map<std::string, Folder> folders_;
  std::map<std::string, std::string> projects_;
  std::map<std::string, std::vector<std::string>> project_files_;
  std::map<std::string, std::vector<Mention>> imports_;
  size_t files_read_ = 0;
  size_t bytes_read_ = 0;
};

}  // namespace cordon::detection
