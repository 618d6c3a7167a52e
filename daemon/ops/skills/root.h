#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "sandbox/root.h"
#include "workspace/root/read_check.h"
#include "workspace/root/workspace.h"

namespace cordon::skills {

/// A folder that no read leaves, whatever its symlinks say. No error has a path of the host, and each message
/// is a sentence about "it", to follow the name of what was asked for. Safe to share between threads.
class Root {
 public:
  /// The folder may itself be a symlink that stays in the workspace.
  static Result<Root> in_workspace(const workspace::Workspace& workspace, const workspace::Path& path);
  /// `real_path` is absolute and has no symlink in it.
  static Result<Root> outside(const std::string& real_path, std::string label);

  /// What results call it.
  const std::string& label() const { return label_; }
  /// Never for a result.
  const std::string& host_path() const { return root_.path(); }

  /// A file or a folder, by its path from the root. `resolved` is from the root too.
  Result<workspace::Opened> open(const std::string& path) const;
  /// The names in a folder, sorted.
  static Result<std::vector<std::string>> list(const workspace::Opened& folder);
  /// Refuses a secret file. `read_check` judges those in the workspace, and the usual names and keys the
  /// others.
  Result<std::string> read(const workspace::Opened& file, size_t limit,
                           const workspace::ReadCheck& read_check) const;

 private:
  Root(sandbox::Root root, std::string label, std::optional<std::string> place)
      : root_(std::move(root)), label_(std::move(label)), place_(std::move(place)) {}

  sandbox::Root root_;
  std::string label_;
  /// Where it really is in the workspace, if it is.
  std::optional<std::string> place_;
};

}  // namespace cordon::skills
