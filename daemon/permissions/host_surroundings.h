#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "policy/judge.h"
#include "workspace/workspace.h"

namespace cordon::permissions {

/// Answers the rules' questions from the real filesystem. It keeps references to its arguments.
class HostSurroundings final : public policy::Surroundings {
 public:
  HostSurroundings(const workspace::Workspace& workspace, const std::vector<std::string>& visible_paths)
      : workspace_(workspace), visible_paths_(visible_paths) {}

  const std::string& workspace() const override { return workspace_.path(); }
  Entry inspect(const std::string& path) const override;
  std::optional<std::vector<std::string>> names_in(const std::string& folder) const override;
  bool is_visible(const std::string& path) const override;
  bool is_ignored(std::string_view path) const override;
  std::vector<Remote> git_remotes() const override;

 private:
  const workspace::Workspace& workspace_;
  const std::vector<std::string>& visible_paths_;
};

/// Resolves the path of a `filesystem_escape` request, and refuses one that no person should be asked for.
Result<std::string> resolve_grantable_path(const workspace::Workspace& workspace,
                                           const std::string& absolute);

}  // namespace cordon::permissions
