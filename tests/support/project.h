#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/child.h"
#include "support/scratch.h"

namespace cordon::support {

/// A scratch user: a home folder with a Git identity, a workspace, and a folder outside both.
class Project {
 public:
  Project() : Project(std::string()) {}
  /// In `top`, or in a scratch folder if that is empty.
  explicit Project(const std::string& top);

  std::string home() const { return top_ + "/home"; }
  /// For canaries.
  std::string outside() const { return top_ + "/outside"; }
  /// The absolute form of a path in the workspace.
  std::string path(std::string_view relative) const;

  void write(std::string_view relative, std::string_view bytes, mode_t mode = 0644) const;
  std::string read(std::string_view relative) const;

  /// Runs a bash script in the workspace, unconfined, and gives its stdout. Throws unless it succeeds.
  std::string sh(const std::string& script) const;
  /// Deletes what a shell pattern matches, which must exist. A daemon may be adding files there meanwhile.
  void delete_while_in_use(std::string_view pattern) const;
  /// Makes the workspace a repository on branch main if it is none, and commits everything.
  void commit_all(std::string_view message = "Start") const;
  /// Runs the real binary in the workspace.
  Finished cordon(const std::vector<std::string>& arguments, std::string_view input = "") const;

  /// An empty folder at first. A test may point it elsewhere, such as at a linked worktree.
  std::string workspace;
  /// For everything that is started here. It has HOME, LANG and the caller's PATH.
  Environment environment;

 private:
  Scratch scratch_;
  std::string top_;
};

}  // namespace cordon::support
