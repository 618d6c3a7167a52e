// Divides a folder's files among the projects that own them, and reads those files for detection. A project
// is a folder with a manifest, and owns every file that has no nearer one above it.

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
struct ProjectPart {
  /// The folder of that manifest, or else the checkout's.
  std::string project;
  /// Sorted.
  std::vector<std::string> files;
};

/// Serves one call. It reads a file only when asked to, and caches folders, manifests and imports.
class ProjectReader {
 public:
  explicit ProjectReader(const verify::Place& place) : place_(place) {}

  /// `scope` is a folder, or a file, that is free of symlinks. What Git ignores is left out.
  Result<std::vector<ProjectPart>> parts_of(const std::string& scope, bool is_folder);
  /// Every file that a project owns, also outside the scopes that were asked for.
  Result<const std::vector<std::string>*> files_of(const std::string& project);

  struct Folder {
    /// The paths of its own entries, sorted.
    std::vector<std::string> paths;
    std::map<std::string, Manifest> manifests;
  };
  const Folder& folder(const std::string& path);

  /// Nothing for a secret or a file that is not text. Also nothing, but with a warning, for a file that
  /// cannot be read and once the call has reached its limit on reading.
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
