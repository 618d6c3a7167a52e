#include "ops/claims/checkouts.h"

#include "base/path.h"
#include "git/worktrees/files.h"
#include "git/worktrees/records.h"

namespace cordon::claims {

Checkouts::Checkouts(const workspace::Workspace& workspace) : workspace_(workspace.path()) {
  const auto git = workspace.git();
  tops_.push_back(git ? git->top : workspace_);
  if (!git) return;
  for (worktrees::Record& record : worktrees::list_records(*git)) {
    // Git keeps the record of a worktree that was deleted by hand, and an ordinary folder may be there now.
    if (!record.top.empty() && is_within(record.top, workspace_) &&
        worktrees::is_present(record.top + "/.git"))
      tops_.push_back(std::move(record.top));
  }
}

Place Checkouts::locate(std::string_view path) const {
  const std::string absolute = join_path(workspace_, path);
  std::string_view deepest = tops_.front();
  for (const std::string& top : tops_) {
    if (top.size() > deepest.size() && is_within(absolute, top)) deepest = top;
  }
  return {std::string(deepest), std::string(relative_to(absolute, deepest))};
}

}  // namespace cordon::claims
