// Reads files below one folder, which may lie outside the workspace, without ever leaving it.

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "sandbox/root.h"
#include "workspace/root/read_check.h"
#include "workspace/root/workspace.h"

namespace cordon::skills {

/// No symlink leads a read out of the folder. An error never holds a path of the host: its message is a
/// sentence about "it", which the caller puts after the name that was asked for. Safe to share between
/// threads.
class Root {
 public:
  /// The folder may itself be a symlink that stays in the workspace.
  static Result<Root> in_workspace(const workspace::Workspace& workspace, const workspace::Path& path);
  /// `real_path` is absolute and has no symlink in it.
  static Result<Root> outside(const std::string& real_path, std::string label);

  /// What results call it.
  const std::string& label() const { return label_; }
  /// Must not be shown to a client.
  const std::string& host_path() const { return root_.path(); }

  /// A file or a folder, by its path from the root. `resolved` is from the root too.
  Result<workspace::Opened> open(const std::string& path) const;
  /// The names in a folder, sorted.
  static Result<std::vector<std::string>> list(const workspace::Opened& folder);
  /// Refuses a secret file. In the workspace `read_check` decides what is secret. Outside it, the file's name
  /// and any private key in it do.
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
