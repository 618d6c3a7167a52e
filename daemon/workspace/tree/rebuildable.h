// Which folders hold only dependencies or build output. The history keeps no copy of them, a command may
// delete them unasked, and nothing watches inside dependencies.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/path.h"
#include "workspace/files/ignore.h"
#include "workspace/files/notes.h"
#include "workspace/root/workspace.h"
#include "workspace/tree/entry.h"

namespace cordon::tree {

/// A file by which a tool marks a folder as its own, such as CACHEDIR.TAG.
bool is_rebuildable_mark(std::string_view name);

/// Judges folders by one table, by marks, and by what Git says of them, and notices when a verdict has
/// become wrong. No folder in which Git tracks something is rebuildable. For one thread at a time.
class Rebuildable {
 public:
  enum class Which {
    all,
    /// Only folders of other people's packages, and only if Git ignores them.
    dependencies,
  };

  Rebuildable(const workspace::Workspace& workspace, Which which) : workspace_(workspace), which_(which) {}

  /// Of the folder itself, whatever it lies in. A caller that has listed it knows whether it has a mark.
  bool judge(const std::string& folder, bool may_have_mark = true);
  /// The last verdict.
  bool was_rebuildable(const std::string& folder) const;
  bool is_ignored(const std::string& folder) { return scope_of(folder).is_ignored(); }

  /// By the rules above it, which for a nested repository are not its own.
  bool ignores_folder(std::string_view path) {
    return scope_of(std::string(parent_path(path))).ignores(base_name(path), true);
  }
  bool ignores_file(std::string_view path) {
    return scope_of(std::string(parent_path(path))).ignores(base_name(path), false);
  }

  /// For each name that an event reports.
  void note_changed(std::string_view name) { rules_changed_ |= files::RuleSources::is_one(name); }
  /// The folders whose verdicts no longer hold. It costs a few stats unless Git's rules or index have
  /// changed.
  std::vector<std::string> take_overturned();
  /// Forgets what it has read of Git's rules, which may be large, so that later verdicts read them again.
  void end_round() { scopes_.clear(); }
  /// With all below it.
  void forget(const std::string& folder) { erase_tree(verdicts_, folder); }

 private:
  const files::IgnoreScope& scope_of(const std::string& folder);
  std::vector<std::string> names_in(const std::string& folder) const;
  bool holds_repository(const std::string& folder, int depth) const;
  bool has_mark(const std::string& folder) const;

  const workspace::Workspace& workspace_;
  const Which which_;
  files::Notes unheard_;
  std::map<std::string, files::IgnoreScope> scopes_;
  /// Only of the folders that have a name in the table, or a mark.
  std::map<std::string, bool> verdicts_;
  /// The files behind those verdicts, by their absolute paths. One without a stamp had only just changed.
  std::map<std::string, std::optional<Stamp>> rule_files_;
  bool rules_changed_ = false;
};

/// Whether `path` is a rebuildable folder or lies in one.
bool is_within_rebuildable(const workspace::Workspace& workspace, std::string_view path);

}  // namespace cordon::tree
