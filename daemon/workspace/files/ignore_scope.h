#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "workspace/files/ignore_rules.h"
#include "workspace/files/notes.h"
#include "workspace/files/repository.h"
#include "workspace/root/workspace.h"

namespace cordon::files {

/// Whether a folder may hold each of the two names that change the rules in it. A caller that has listed the
/// folder knows, which saves looking for them.
struct RuleSources {
  static bool is_one(std::string_view name) { return name == ".git" || name == ".gitignore"; }
  /// Takes account of one name in the folder.
  void note(std::string_view name) {
    dot_git |= name == ".git";
    ignore_file |= name == ".gitignore";
  }

  bool dot_git = true;
  bool ignore_file = true;
};

/// All that decides what Git ignores in one folder. A nested repository starts afresh with its own rules.
class IgnoreScope {
 public:
  /// The scope of a folder, by its path from the workspace. `workspace` and `notes` must outlive it.
  static IgnoreScope of(const workspace::Workspace& workspace, std::string_view folder, Notes& notes);

  /// The scope of a folder that lies directly in this one, by its path from the workspace.
  IgnoreScope enter(std::string_view folder, RuleSources sources = {}) const;

  /// Whether a rule excludes this entry, or a folder above it, and Git tracks nothing at or below it.
  bool ignores(std::string_view name, bool is_folder) const;
  /// The same for the folder itself.
  bool is_ignored() const;

  const Repository& repository() const { return *repository_; }

 private:
  explicit IgnoreScope(std::shared_ptr<const Repository> repository);
  static IgnoreScope of_workspace(const workspace::Workspace& workspace, Notes& notes);

  bool excludes(std::string_view path, bool is_folder) const;
  void descend(std::string_view name);
  void read_ignore_file(const std::string& absolute_folder, std::string_view note_key);

  std::shared_ptr<const Repository> repository_;
  IgnoreRules::Chain rules_;
  /// The folder's path in its repository, with a final slash. Empty at the top.
  std::string prefix_;
  /// No rule can bring back what lies in an excluded folder.
  bool excluded_ = false;
};

}  // namespace cordon::files
