#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "patch/engine.h"
#include "support/project.h"
#include "workspace/tree/path_classes.h"

namespace cordon::patch {

/// Each file's bytes by its path. A folder's path ends with a slash, and an executable file's with a star.
using Snapshot = std::map<std::string, std::string>;

Snapshot snapshot_of(const std::string& folder);

/// A scratch workspace with an engine in this process.
class Site {
 public:
  explicit Site(const Snapshot& files = {}, history::HistoryLimits limits = {});

  /// Leaves exactly these files, and no history.
  void reset(const Snapshot& files) const;
  Snapshot tree() const { return snapshot_of(project.workspace); }
  std::string journal() const { return workspace.state_folder() + "/patches"; }
  history::Applied apply(std::string_view text) { return engine.apply({.text = text}); }

  support::Project project;
  workspace::Workspace workspace;
  std::shared_ptr<tree::PathClasses> classes;
  Engine engine;
};

/// A site on a tmpfs where there is one, for tests that make thousands of files.
Site site_in_memory();

std::string envelope(std::string_view blocks);

/// The error code's name, or "ok".
std::string code_of(const history::Applied& applied);

}  // namespace cordon::patch
