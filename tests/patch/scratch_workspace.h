// A workspace to apply patches to, and a way to compare whole trees.

#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "patch/apply.h"
#include "support/project.h"
#include "workspace/tree/path_classes.h"

namespace cordon::patch {

/// Each file's bytes by its path. A folder's path ends with a slash, and an executable file's with a star.
using Snapshot = std::map<std::string, std::string>;

Snapshot snapshot_of(const std::string& folder);

/// A scratch workspace whose history is open in this process.
class ScratchWorkspace {
 public:
  explicit ScratchWorkspace(const Snapshot& files = {}, history::RecorderOptions options = {});

  /// Leaves exactly these files, and no history.
  void reset(const Snapshot& files) const;
  Snapshot tree() const { return snapshot_of(project.workspace); }
  std::string journal() const { return workspace.state_folder() + "/patches"; }
  Applied apply(std::string_view text) { return patch::apply(history, {.text = text}); }
  /// The latest, if `id` is 0.
  Applied undo(int64_t id = 0) const;

  support::Project project;
  workspace::Workspace workspace;
  std::shared_ptr<tree::PathClasses> classes;
  history::History history;
};

/// One on a tmpfs where there is one, for tests that make thousands of files.
ScratchWorkspace scratch_in_memory();

std::string envelope(std::string_view blocks);

/// The error code's name, or "ok".
std::string code_of(const Applied& applied);

}  // namespace cordon::patch
