// What Git's indexes and objects say of a file in a work tree, and how git is told to overlook one that is
// held.

#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "commands/layers/quarantine/held.h"
#include "commands/layers/quarantine/users_commits.h"
#include "workspace/git_data/index.h"
#include "workspace/git_data/objects.h"

namespace cordon::quarantine {

/// Whether what was found is something that git could have checked out.
bool is_in_work_tree(const workspace::Workspace& workspace, const Correction& correction);

/// The innermost one around `path`. Only `top` is filled in where its data is out of reach.
git_data::GitLayout checkout_of(const workspace::Workspace& workspace, const std::string& path);

/// Reads each index and each list of packs once, so it is for one check. Paths are absolute.
class Checkouts {
 public:
  explicit Checkouts(const workspace::Workspace& workspace) : workspace_(workspace) {}

  /// The entries of which a commit of the workspace's repository needs one, for a checkout to write `bytes`
  /// at `path`. For a file in a submodule, that is the submodule's commit.
  std::vector<UsersCommits::Entry> entries_that_give(const std::string& path, std::string_view bytes);

  /// Whether the index in a Git folder outside has `bytes` at `name`.
  bool stages(const std::string& git_dir, std::string_view name, std::string_view bytes);

 private:
  git_data::Objects& objects_of(const git_data::GitLayout& git);
  const git_data::GitIndex& index_of(const git_data::GitLayout& git);

  const workspace::Workspace& workspace_;
  std::map<std::string, git_data::Objects> objects_;
  std::map<std::string, git_data::GitIndex> indexes_;
};

/// To git, holding a file that it has checked out looks like a change that takes the checkout back, and the
/// next `git commit -a` would commit that. So such files are marked in the index as unchanged.
enum class Overlook {
  nothing,
  /// A mark on a file that is there would hide the user's edits to it, and `git stash` would lose them.
  missing_files,
  /// For as long as a command's git runs.
  all,
};

/// Sets or lifts the marks of these changes.
Result<> have_git_overlook(const workspace::Workspace& workspace, const std::vector<HeldItem>& items,
                           Overlook which);

}  // namespace cordon::quarantine
