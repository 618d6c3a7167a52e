// The evidence by which a change that could run a program may still stay: that it is the user's, or no news.

#pragma once

#include <set>
#include <string>
#include <vector>

#include "commands/layers/quarantine/corrections.h"
#include "commands/layers/quarantine/users_commits.h"
#include "workspace/tree/provenance.h"

namespace cordon::quarantine {

/// For one thread at a time.
class Evidence {
 public:
  /// `writable` are the host folders that commands can change.
  Evidence(const workspace::Workspace& workspace, std::vector<std::string> writable, UsersCommits& commits)
      : workspace_(workspace),
        provenance_(workspace.user()),
        writable_(std::move(writable)),
        commits_(commits) {}

  /// Which protected files may be written. One command's `protected_path` must not serve another.
  struct Leave {
    /// Every command that runs has the permission.
    bool for_all = false;
    /// The files that the lines of those which have it plainly write, without their folders.
    std::set<std::string, std::less<>> names;
  };
  /// Removes the corrections that are not called for.
  void sift(std::vector<Correction>& corrections, const Leave& leave);
  /// Whether the user's git is writing the worktree of another repository in which `path` lies. Its index
  /// will say what it wrote.
  bool is_being_checked_out(const std::string& path) const;

  /// Notes that a file was as it should be, so that it may be written again, as by `git stash pop`.
  void approve(const std::string& path, const Item& item) const;

  const tree::Provenance& provenance() const { return provenance_; }

 private:
  std::string users_record(const std::string& top, std::string_view pointer) const;
  std::string users_record(const std::string& top) const;
  void sift_checked_out(std::vector<Correction>& corrections);

  const workspace::Workspace& workspace_;
  tree::Provenance provenance_;
  std::vector<std::string> writable_;
  UsersCommits& commits_;
};

}  // namespace cordon::quarantine
