#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workspace/files/path_filter.h"
#include "workspace/root/workspace.h"

// The `paths` argument of delegate_task.
namespace cordon::delegate {

/// What a task's patches may change.
class AllowedPaths {
 public:
  /// Each entry is a file, a folder or a glob, and one that starts with "!" takes away. With no list every
  /// path is allowed, and with an empty list none is.
  static Result<AllowedPaths> compile(const workspace::Workspace& workspace,
                                      const std::optional<std::vector<std::string>>& entries);

  /// `path` is from the task's checkout.
  bool allows(std::string_view path) const;

 private:
  struct Entry {
    /// A glob also matches as a plain path, so that "[id].tsx" needs no escape.
    std::string path;
    std::optional<files::PathFilter> glob;

    bool covers(std::string_view other) const;
  };

  bool allows_all_ = false;
  std::vector<Entry> allowed_;
  std::vector<Entry> taken_away_;
};

}  // namespace cordon::delegate
