#include "tools/ops/checkout.h"

#include <algorithm>
#include <vector>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "git/worktrees/records.h"

namespace cordon::ops {
namespace {

/// As the repository records them. Nothing outside it is looked at.
std::vector<std::string> work_trees_of(const git_data::GitLayout& git) {
  std::vector<std::string> tops{git.top};
  if (base_name(git.common_dir) == ".git") tops.emplace_back(parent_path(git.common_dir));
  for (worktrees::Record& record : worktrees::list_records(git)) {
    if (!record.top.empty()) tops.push_back(std::move(record.top));
  }
  return tops;
}

Result<std::string> find_one_checkout(const workspace::Workspace& workspace, const std::string& given) {
  std::string spelled = normalize_path(given.starts_with('/') ? given : join_path(workspace.path(), given));
  const auto git = workspace.git();
  std::vector<std::string> known = git ? work_trees_of(*git) : std::vector<std::string>();
  known.push_back(workspace.path());
  if (!given.contains('\0')) {
    if (std::ranges::count(known, spelled) > 0) return spelled;
    if (auto real = real_path(spelled); real && std::ranges::count(known, *real) > 0) return std::move(*real);
  }
  return fail(
      Code::path_outside_workspace,
      "{} is neither the workspace nor one of its worktrees. Leave the argument out to use the workspace.",
      excerpt(given));
}

}  // namespace

Result<std::string> find_checkout(const workspace::Workspace& workspace, const InCheckout& named) {
  std::optional<std::string> found;
  for (const auto* given : {&named.repository, &named.repository_root, &named.project_root}) {
    if (!*given) continue;
    std::string checkout = TRY(find_one_checkout(workspace, **given));
    if (found && *found != checkout) {
      return fail(Code::invalid_argument,
                  "repository, repository_root and project_root mean the same, and name different checkouts. "
                  "Give only one.");
    }
    found = std::move(checkout);
  }
  return found.value_or(workspace.path());
}

Result<workspace::Path> find_checkout_folder(const workspace::Workspace& workspace, const InCheckout& named) {
  const std::string checkout = TRY(find_checkout(workspace, named));
  if (is_within(checkout, workspace.path()))
    return workspace.parse_path(relative_to(checkout, workspace.path()));
  return fail(
      Code::path_outside_workspace,
      "The worktree {} lies outside the workspace, so its files cannot be read from here. Start Cordon "
      "with it as the workspace.",
      excerpt(checkout));
}

}  // namespace cordon::ops
