// Which paths of the workspace are Git's data, programs that Git runs, protected files or secrets.

#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/tree/build_output.h"
#include "workspace/tree/followed_secrets.h"
#include "workspace/tree/git_rules.h"
#include "workspace/tree/provenance.h"
#include "workspace/tree/rule.h"
#include "workspace/tree/secrets.h"
#include "workspace/tree/state.h"

namespace cordon::tree {

class PathClasses;

/// The classes of the workspace's paths at one moment: the one judgement behind file tools, git tools,
/// patches and commands. Arguments are resolved paths, relative to the workspace. Safe to share between
/// threads.
class Classes {
 public:
  bool is_git_data(std::string_view path) const;
  /// `git_data`, `git_program` or `protected_file`, for a file that need not exist.
  std::optional<Class> class_for_writing(std::string_view path) const;

  /// Without reading it.
  bool may_be_secret(std::string_view path) const {
    return secrecy_of(path) != policy::Secrecy::none || has_moved_here(path);
  }
  bool is_secret(const std::string& path, std::string_view bytes) const;
  /// `file` is open for reading, or -1.
  bool is_secret(const std::string& path, int file) const;
  /// Refuses to have Git's data read, or a secret (`permission_required`). Suits workspace::ReadCheck.
  Result<> check_read(const std::string& path, int file) const;

  /// Every rule but those for secrets.
  const std::vector<Rule>& rules() const { return rules_; }
  /// This and the next examine each file that has a secret's name, so they cost more.
  std::vector<Rule> secret_rules() const;
  /// The same with the secrets that have moved, and with sealed folders.
  std::vector<Rule> hidden_rules() const;
  /// The files whose bytes decide what is hidden. Absolute.
  std::vector<std::string> deciding_files() const;
  const std::vector<git_data::GitLayout>& repositories() const { return repositories_; }
  /// The secrets that the workspace's own repository tracks, with other bytes than the file has now.
  std::vector<std::string> tracked_secrets() const;
  /// The files that are secret or may be so by their contents, from the workspace and sorted. It reads none.
  std::vector<std::string> possible_secrets() const;

  /// The entries of PathClasses::tree() that these classes were worked out from, and the mark of that moment.
  const TreeState::Snapshot& snapshot() const { return snapshot_; }

 private:
  friend class PathClasses;
  /// A symlink whose name gives a class to what it leads to.
  struct Alias {
    std::string name;
    Destination place;
  };

  Classes(PathClasses& source, TreeState::Snapshot snapshot);

  void add(const Entry& entry);
  void add_symlink(const std::string& name);
  /// What `path` is called through the symlinks that lead to it or to a folder above it.
  std::vector<std::string> other_names(std::string_view path) const;
  policy::Secrecy secrecy_of(std::string_view path) const;
  bool has_rule(Class kind, std::string_view path) const;
  bool could_make_bare_repository(std::string_view path) const;
  bool has_moved_here(std::string_view path) const;

  PathClasses* source_;
  const workspace::Workspace* workspace_;
  Secrets* secrets_;
  TreeState::Snapshot snapshot_;
  std::vector<Rule> rules_;
  std::vector<Alias> aliases_;
  std::vector<Destination> maybe_secret_;
  std::set<std::string> moved_secrets_;
  std::vector<git_data::GitLayout> repositories_;
};

/// Gives the Classes of one workspace. Thread-safe.
class PathClasses {
 public:
  struct Options {
    /// From compile_globs().
    std::vector<files::Glob> exemptions;
    /// The same, for what the user adds to the tables of names.
    std::vector<files::Glob> more_secrets;
    std::vector<files::Glob> more_protected;
    /// Absolute. Those inside the workspace are protected.
    std::vector<std::string> own_programs;
  };

  PathClasses(const workspace::Workspace& workspace, Options options);

  /// Follows the entries whose names may give them a class, and sealed folders. Ignored folders are included,
  /// but for the packages in a folder of dependencies.
  TreeState& tree() { return tree_; }
  /// Rung by each event in that tree.
  Wakeup& wakeup() { return wakeup_; }
  void set_commands_running(bool are_running) { followed_.set_commands_running(are_running); }
  const Provenance& provenance() const { return provenance_; }

  /// Enough to judge a read. It leaves out the class `git_program`, which takes reading Git's configuration.
  Result<Classes> for_reading() { return gather(false); }
  Result<Classes> for_writing() { return gather(true); }

 private:
  friend class Classes;
  Result<Classes> gather(bool with_git_programs);
  bool is_protected(std::string_view path) const;
  policy::Secrecy secrecy_of(std::string_view path) const;
  bool may_have_class(std::string_view path, Type type) const;

  const workspace::Workspace& workspace_;
  Options options_;
  Wakeup wakeup_;
  TreeState tree_;
  Secrets secrets_;
  Provenance provenance_;
  FollowedSecrets followed_;
  BuildOutput build_output_;
  std::mutex mutex_;
  /// Those for which `followed_` was last asked.
  std::shared_ptr<const std::vector<Entry>> last_entries_;
};

/// For the setting `flag`. A glob without a slash matches a name in any folder, and one that matches a folder
/// covers what it holds.
Result<std::vector<files::Glob>> compile_globs(std::span<const std::string> globs, std::string_view flag);

/// The running program, and Cordon's helpers in `folder`.
std::vector<std::string> find_own_programs(const std::string& folder);

}  // namespace cordon::tree
