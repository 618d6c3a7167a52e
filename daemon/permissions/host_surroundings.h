// What the command rules need to know about the real filesystem and repository, and which outside paths may
// be granted.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.h"
#include "policy/judge.h"
#include "workspace/root/workspace.h"

namespace cordon::permissions {

/// Answers the rules' questions from the real filesystem. It keeps references to its arguments.
class HostSurroundings final : public policy::Surroundings {
 public:
  using PathTest = std::function<bool(const std::string&)>;

  HostSurroundings(const workspace::Workspace& workspace, const std::vector<std::string>& visible_paths,
                   uint64_t max_kept_bytes, PathTest is_private)
      : workspace_(workspace),
        visible_paths_(visible_paths),
        max_kept_bytes_(max_kept_bytes),
        is_private_(std::move(is_private)) {}

  const std::string& workspace() const override { return workspace_.path(); }
  Entry inspect(const std::string& path) const override;
  std::optional<std::vector<std::string>> names_in(const std::string& folder) const override;
  bool is_visible(const std::string& path) const override;
  std::string home() const override { return workspace_.user().home; }
  bool is_private(const std::string& path) const override { return is_private_(path); }
  bool is_rebuildable(std::string_view path) const override;
  bool is_too_large_to_keep(std::string_view path) const override;
  std::vector<Remote> git_remotes() const override;

 private:
  const workspace::Workspace& workspace_;
  const std::vector<std::string>& visible_paths_;
  uint64_t max_kept_bytes_;
  PathTest is_private_;
};

std::vector<policy::Surroundings::Remote> remotes_of(const git_data::GitLayout& git);

/// Resolves the path of a `filesystem_escape` request, and refuses one that no person should be asked for.
Result<std::string> resolve_grantable_path(const workspace::Workspace& workspace,
                                           const std::string& absolute);

}  // namespace cordon::permissions
