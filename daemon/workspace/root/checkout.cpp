#include "workspace/root/checkout.h"

#include <fcntl.h>

#include <algorithm>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::workspace {
namespace {

/// As the repository records them. Records that cannot be read name no checkout.
std::vector<std::string> linked_worktrees(const git_data::GitLayout& git) {
  std::vector<std::string> tops;
  for (auto& record : git_data::list_worktrees(git).value_or(std::vector<git_data::WorktreeRecord>())) {
    if (!record.top.empty()) tops.push_back(std::move(record.top));
  }
  return tops;
}

}  // namespace

Result<std::string> find_checkout(const Workspace& workspace, const std::string& given) {
  std::vector<std::string> known;
  if (const auto git = workspace.git()) {
    known = linked_worktrees(*git);
    known.push_back(git->top);
    if (base_name(git->common_dir) == ".git") known.emplace_back(parent_path(git->common_dir));
  }
  known.push_back(workspace.path());
  if (!given.contains('\0')) {
    std::string spelled = normalize_path(git_data::path_from(workspace.path(), given));
    if (std::ranges::count(known, spelled) > 0) return spelled;
    if (auto real = real_path(spelled); real && std::ranges::count(known, *real) > 0) return std::move(*real);
  }
  return fail(
      Code::path_outside_workspace,
      "{} is neither the workspace nor one of its worktrees. Leave the argument out to use the workspace.",
      excerpt(given));
}

Result<Path> checkout_folder(const Workspace& workspace, const std::string& checkout) {
  if (is_within(checkout, workspace.path()))
    return workspace.parse_path(relative_to(checkout, workspace.path()));
  return fail(
      Code::path_outside_workspace,
      "The worktree {} lies outside the workspace, so its files cannot be read from here. Start Cordon "
      "with it as the workspace.",
      excerpt(checkout));
}

Checkouts::Checkouts(const Workspace& workspace) : workspace_(workspace.path()) {
  const auto git = workspace.git();
  tops_.push_back(git ? git->top : workspace_);
  if (!git) return;
  for (std::string& top : linked_worktrees(*git)) {
    if (!is_within(top, workspace_)) continue;
    // Git keeps the record of a worktree that was deleted by hand, and an ordinary folder may be there now.
    if (sandbox::open_without_symlinks(top + "/.git", O_PATH) || errno != ENOENT)
      tops_.push_back(std::move(top));
  }
}

CheckoutPath Checkouts::locate(std::string_view path) const {
  const std::string absolute = join_path(workspace_, path);
  std::string_view deepest = tops_.front();
  for (const std::string& top : tops_) {
    if (top.size() > deepest.size() && is_within(absolute, top)) deepest = top;
  }
  return {std::string(deepest), std::string(relative_to(absolute, deepest))};
}

}  // namespace cordon::workspace
