// Which repositories and protected files are a build's, so that commands may rewrite and remove them.

#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "workspace/tree/entry.h"
#include "workspace/tree/provenance.h"
#include "workspace/tree/rule.h"

namespace cordon::tree {

/// Thread-safe.
class BuildOutput {
 public:
  BuildOutput(const workspace::Workspace& workspace, const Provenance& provenance)
      : workspace_(workspace), provenance_(provenance) {}

  /// Lowers Rule::guarding for what belongs to a repository that a command made or that Git ignores, and for
  /// protected files in a rebuildable folder. People work at the top of one, such as `build`, so that stays
  /// watched. Further down are other people's packages, which bring such files along.
  void ease(const std::shared_ptr<const std::vector<Entry>>& entries, std::vector<Rule>& rules);

 private:
  void read_ignore_rules(const std::vector<Entry>& entries);

  const workspace::Workspace& workspace_;
  const Provenance& provenance_;
  std::mutex mutex_;
  /// Reading Git's rules takes long, so these hold for as long as the entries stay the same. Paths are
  /// absolute.
  std::shared_ptr<const std::vector<Entry>> entries_;
  std::set<std::string, std::less<>> ignored_repositories_;
  std::set<std::string, std::less<>> rebuildable_;
};

}  // namespace cordon::tree
