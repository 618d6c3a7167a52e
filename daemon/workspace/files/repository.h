#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/files/ignore_rules.h"
#include "workspace/files/notes.h"
#include "workspace/git_data/index.h"
#include "workspace/root/workspace.h"

namespace cordon::files {

/// What one repository says about ignoring, as it stood when it was read. Each walk reads it afresh. Commands
/// may have written all of it: no symlink in it is followed, and no file that it names is read unless that
/// lies in the workspace or in Git's folder. Safe to share between threads.
class Repository {
 public:
  /// Without a layout it tracks nothing and has only the user's global rules.
  Repository(const workspace::Workspace& workspace, std::optional<git_data::GitLayout> layout, Notes& notes);

  /// The repository whose `.git` is in `folder`, below the top of the workspace.
  std::optional<git_data::GitLayout> find_nested(std::string_view folder) const;

  const workspace::Workspace& workspace() const { return workspace_; }
  Notes& notes() const { return notes_; }
  bool exists() const { return layout_.has_value(); }

  /// The absolute paths of the files that decide all this, apart from `.gitignore` files. Some may not exist.
  std::vector<std::string> rule_files() const;

  /// The global file and info/exclude.
  const IgnoreRules::Chain& own_rules() const { return own_rules_; }
  /// Puts the ignore file at an absolute path in front of `weaker`. One that cannot be used leaves a note.
  IgnoreRules::Chain add_rules(const std::string& file, size_t folder_length, IgnoreRules::Chain weaker,
                               std::string_view note_key) const;
  bool excludes(const IgnoreRules& rules, std::string_view path, bool is_folder) const;

  /// Read on first use. Empty, with a note, where it cannot be read.
  const git_data::GitIndex& index() const;
  bool index_is_readable() const;

 private:
  IgnoreRules::Chain parse_rules(const Result<std::string>& text, const std::string& file,
                                 size_t folder_length, IgnoreRules::Chain weaker,
                                 std::string_view note_key) const;
  IgnoreRules::Chain read_global_rules();

  const workspace::Workspace& workspace_;
  std::optional<git_data::GitLayout> layout_;
  Notes& notes_;
  git_data::GitSettings settings_;
  /// The one that read_global_rules() chose, or empty.
  std::string global_file_;
  bool ignores_case_ = false;
  IgnoreRules::Chain own_rules_;

  mutable std::once_flag index_once_;
  mutable git_data::GitIndex index_;
  mutable bool index_is_readable_ = true;
};

}  // namespace cordon::files
