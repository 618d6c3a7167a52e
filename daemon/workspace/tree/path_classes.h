// Which paths of the workspace are Git's data, programs that Git runs, protected files or secrets.

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/tree/git_rules.h"
#include "workspace/tree/rule.h"
#include "workspace/tree/secrets.h"
#include "workspace/tree/state.h"

namespace cordon::tree {

/// The classes of the workspace's paths at one moment: the one judgement behind file tools, git tools,
/// patches and commands. Arguments are resolved paths, relative to the workspace. Safe to share between
/// threads.
class Classes {
 public:
  bool is_git_data(std::string_view path) const;
  /// `git_data`, `git_program` or `protected_file`, for a file that need not exist.
  std::optional<Class> class_for_writing(std::string_view path) const;

  /// By its name alone.
  bool may_be_secret(std::string_view path) const { return secrecy_of(path) != policy::Secrecy::none; }
  /// `content` is the file's bytes, or a descriptor of it.
  template <class Content>
  bool is_secret(const std::string& path, Content content) const {
    return secrets_->is_secret(path, secrecy_of(path), content);
  }
  /// Refuses to have Git's data read, or a secret (`permission_required`). Suits workspace::ReadCheck.
  Result<> check_read(const std::string& path, int file) const;

  /// Every rule but those for secrets.
  const std::vector<Rule>& rules() const { return rules_; }
  /// This and the next examine each file that has a secret's name, so they cost more.
  std::vector<Rule> secret_rules() const;
  /// The secrets that the workspace's own repository tracks, with other bytes than the file has now.
  std::vector<std::string> tracked_secrets() const;

  /// The entries of PathClasses::tree() that these classes were worked out from, and the mark of that moment.
  const TreeState::Snapshot& snapshot() const { return snapshot_; }

 private:
  friend class PathClasses;
  /// A symlink whose name gives a class to what it leads to.
  struct Alias {
    std::string name;
    Destination place;
  };

  Classes(const workspace::Workspace& workspace, Secrets& secrets, TreeState::Snapshot snapshot)
      : workspace_(&workspace), secrets_(&secrets), snapshot_(std::move(snapshot)) {}

  void add(const Entry& entry);
  void add_symlink(const std::string& name);
  /// What `path` is called through the symlinks that lead to it or to a folder above it.
  std::vector<std::string> other_names(std::string_view path) const;
  policy::Secrecy secrecy_of(std::string_view path) const;
  bool has_rule(Class kind, std::string_view path) const;

  const workspace::Workspace* workspace_;
  Secrets* secrets_;
  TreeState::Snapshot snapshot_;
  std::vector<Rule> rules_;
  std::vector<Alias> aliases_;
  std::vector<Destination> maybe_secret_;
};

/// Covers the entries whose names may give them a class, and sealed folders. Ignored folders are included,
/// but for the packages in a folder of dependencies.
Coverage classed_names();

/// Gives the Classes of one workspace. Thread-safe.
class PathClasses {
 public:
  struct Options {
    /// From Secrets::compile_exemptions().
    std::vector<files::Glob> exemptions;
    /// Absolute. Those inside the workspace are protected.
    std::vector<std::string> own_programs;
  };

  PathClasses(const workspace::Workspace& workspace, Options options);

  /// Follows classed_names() of the workspace.
  TreeState& tree() { return tree_; }
  /// The path of every entry named `.git`, and of every sealed folder, which could hide one.
  Result<std::vector<std::string>> git_entries();

  /// Enough to judge a read. It leaves out the class `git_program`, which takes reading Git's configuration.
  Result<Classes> for_reading() { return gather(false); }
  Result<Classes> for_writing() { return gather(true); }

 private:
  Result<Classes> gather(bool with_git_programs);

  const workspace::Workspace& workspace_;
  TreeState tree_;
  Secrets secrets_;
  std::vector<std::string> own_programs_;
};

/// The running program, and Cordon's helpers in `folder`.
std::vector<std::string> find_own_programs(const std::string& folder);

}  // namespace cordon::tree
