// What Git's indexes and objects say of a file in a work tree.

#pragma once

#include <map>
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

  /// To git, holding a file that it has checked out looks like a change that takes the checkout back. This
  /// gives the files of which that is so now.
  std::vector<std::string> seeming_changes(const std::vector<HeldItem>& items);

 private:
  git_data::Objects& objects_of(const git_data::GitLayout& git);
  const git_data::GitIndex& index_of(const git_data::GitLayout& git);

  const workspace::Workspace& workspace_;
  std::map<std::string, git_data::Objects> objects_;
  std::map<std::string, git_data::GitIndex> indexes_;
};

}  // namespace cordon::quarantine
