// The repository as the git tools see it: how they name paths to git.

#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "git/program.h"
#include "workspace/root/workspace.h"
#include "workspace/tree/path_classes.h"

namespace cordon::git {

struct Invocation {
  /// The subcommand, its options and its revisions.
  std::vector<std::string> arguments;
  /// From Repository::resolve(). They follow a "--" and are literal.
  std::vector<std::string> paths;
  /// Files to leave out of `paths`, or of everything.
  std::vector<std::string> excluded;
  /// KEY=VALUE, which wins over the repository's configuration. Only the key may hold a "=".
  std::vector<std::string> settings;
  size_t max_output = max_git_output;
};

struct Output {
  std::string text;
  /// Git had more to say than `max_output`.
  bool cut = false;
};

/// Removes and gives git's output up to the next `end`. Nothing where there is no `end`, as in cut output.
inline std::optional<std::string_view> take_until(std::string_view& text, char end) {
  const size_t at = text.find(end);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view field = text.substr(0, at);
  text.remove_prefix(at + 1);
  return field;
}

/// The workspace's repository, for the length of one call. Git runs read-only.
class Repository {
 public:
  /// Fails where there is none. The message is empty unless there is a `.git` that cannot be used.
  static std::expected<Repository, std::string> open(const workspace::Workspace& workspace, Run git,
                                                     const tree::Classes& classes, std::stop_token cancelled);

  /// The same repository, seen from its worktree in `folder` of the workspace, for run() and read_status().
  /// Git's paths then start from that folder. "." gives a copy.
  Result<Repository> in_worktree(const std::string& folder) const;

  /// Another repository, whose work tree lies in the workspace, for run().
  Repository nested(git_data::GitLayout layout) const;

  const workspace::Workspace& workspace() const { return workspace_; }
  const git_data::GitLayout& layout() const { return layout_; }
  const tree::Classes& classes() const { return classes_; }
  /// The workspace's path from the top of the work tree: "." unless it is a subfolder.
  std::string_view prefix() const;

  /// Applies the path rules to a client's path, which need not exist, and gives the name that git knows.
  Result<std::string> resolve(std::string_view path) const;
  /// The same for several. None means the whole workspace, and the result never selects more than that.
  Result<std::vector<std::string>> select(std::span<const std::string> paths) const;

  /// A failure is `git_error`, with git's own words.
  Result<Output> run(const Invocation& invocation) const;

  /// Whether HEAD is a branch that has no commit yet. It costs a run, so ask only after a failure.
  bool has_no_commit() const;

 private:
  Repository(const workspace::Workspace& workspace, Run git, git_data::GitLayout layout,
             const tree::Classes& classes, std::stop_token cancelled);

  Result<Answer> launch(const Invocation& invocation) const;

  const workspace::Workspace& workspace_;
  Run git_;
  git_data::GitLayout layout_;
  /// Where git starts, relative to the workspace.
  std::string folder_ = ".";
  const tree::Classes& classes_;
  std::stop_token cancelled_;
};

}  // namespace cordon::git
