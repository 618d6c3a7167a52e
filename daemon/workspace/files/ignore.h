// What Git ignores, decided without running git. IgnoreRules is one ignore file, Repository is what holds
// throughout one repository, and IgnoreScope puts them together for one folder.

#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/files/glob.h"
#include "workspace/files/notes.h"
#include "workspace/git_data/index.h"
#include "workspace/root/workspace.h"

namespace cordon::files {

/// The rules of one ignore file, chained to those that it overrides. Immutable, so threads share it.
class IgnoreRules {
 public:
  using Chain = std::shared_ptr<const IgnoreRules>;

  /// Reads `text` as gitignore(5) describes. `folder_length` is the length of the path of the file's folder
  /// in its repository, with the final slash. Gives `weaker` itself where the text has no rule.
  static Chain parse(std::string_view text, size_t folder_length, Chain weaker);

  /// Whether the strongest rule that matches `path` excludes it. The path is relative to the repository and
  /// lies below the folder of each file in the chain. Its parents are not looked at.
  bool excludes(std::string_view path, bool is_folder) const;

 private:
  struct Rule {
    Glob glob;
    bool negated = false;
    bool folders_only = false;
    bool has_slash = false;
  };

  static constexpr size_t bucket_count = 32;
  static size_t bucket_of(char last_byte) { return static_cast<unsigned char>(last_byte) % bucket_count; }

  void add_line(std::string_view line);
  const Rule* last_match(std::string_view path, std::string_view name, bool is_folder) const;

  std::vector<Rule> rules_;
  /// Positions in `rules_`, by the byte that a match must end with, so that a path meets only a few rules.
  std::array<std::vector<uint32_t>, bucket_count> by_ending_;
  std::vector<uint32_t> any_ending_;
  size_t folder_length_ = 0;
  Chain weaker_;
};

/// What one repository says about ignoring, as it stood when it was read. Each walk reads it afresh. Commands
/// may have written all of it: no symlink in it is followed, and no file that it names is read unless that
/// lies in the workspace or in Git's folder. The system's and the user's own configuration are as of
/// start-up. Safe to share between threads.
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
  /// True also where the index cannot be read.
  bool may_track_something() const;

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

/// Whether Git would ignore a file at this resolved path, and does not track it.
bool is_ignored_file(const workspace::Workspace& workspace, std::string_view path);

}  // namespace cordon::files
