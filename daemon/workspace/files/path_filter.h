// Choosing paths by the globs that a client gives.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "workspace/files/glob.h"
#include "workspace/root/workspace.h"

namespace cordon::files {

/// Globs as a client gives them, with braces. An `include` that starts with "!" excludes.
struct Globs {
  std::vector<std::string> include;
  std::vector<std::string> exclude;
};

/// The same globs, where each that starts with the workspace's absolute path starts with "./" instead.
Globs from_workspace(Globs globs, const workspace::Workspace& workspace);

/// Chooses paths by a client's globs. A glob with no slash is tried on the name. One with a slash is tried on
/// the path from the workspace and on the path from the folder that the call starts in. Brackets also match
/// themselves, as in `app/[id]`, and an accent matches whether or not it is composed.
class PathFilter {
 public:
  static Result<PathFilter> compile(const Globs& globs, std::string start);

  /// `path` is relative to the workspace. A folder is refused only by an exclusion.
  bool admits(std::string_view path, bool is_folder) const;

  /// Whether a file that admits() refuses has a name that some glob's last part would take, in any letter
  /// case.
  bool name_fits(std::string_view path) const;
  bool excludes(std::string_view path) const;

  /// The folders with which the globs start, as far as they have no wildcard.
  const std::vector<std::string>& bases() const { return bases_; }

 private:
  struct Pattern {
    Glob glob;
    bool has_slash = false;
  };

  Result<> add(std::string_view text, std::vector<Pattern>& patterns);
  bool any_matches(const std::vector<Pattern>& patterns, std::string_view path) const;

  std::string start_;
  std::vector<Pattern> include_;
  std::vector<Pattern> exclude_;
  /// In lower case.
  std::vector<Glob> names_;
  std::vector<std::string> bases_;
};

}  // namespace cordon::files
