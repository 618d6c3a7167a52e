#include "ops/claims/scope.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "git/worktrees/files.h"
#include "workspace/root/checkout.h"

namespace cordon::claims {
namespace {

bool has_path_or_parent(const Scope& scope, std::string_view path) {
  for (;; path = parent_path(path)) {
    if (scope.files.contains(path) || scope.trees.contains(path)) return true;
    if (path == ".") return false;
  }
}

bool has_name_below(const Names& names, std::string_view folder) {
  if (folder == ".") return !names.empty();
  const auto next = names.lower_bound(std::string(folder) + '/');
  return next != names.end() && is_within(*next, folder);
}

void add_covered_paths(const Scope& inner, const Scope& outer, Scope& both) {
  for (Names Scope::* part : {&Scope::files, &Scope::trees}) {
    for (const std::string& path : inner.*part) {
      if (has_path_or_parent(outer, path)) (both.*part).insert(path);
    }
  }
}

/// Resolves the symlinks in as much of the path as exists.
Result<std::string> resolve_claimed_path(const workspace::Workspace& workspace, std::string_view base,
                                         const std::string& text, bool is_tree) {
  if (trim(text).empty()) return fail(Code::invalid_argument, "A path is empty. all_files takes every file.");
  const std::string path =
      join_path(text.starts_with('/') ? "." : base, TRY(workspace.parse_path(text)).str());
  std::string known = path;
  auto found = workspace.root().open_following(known, O_PATH);
  while (!found && found.error().code == Code::not_found && known != ".") {
    known = std::string(parent_path(known));
    found = workspace.root().open_following(known, O_PATH);
  }
  if (!found) return std::unexpected(std::move(found.error()));

  const std::string_view missing = known == path ? "" : known == "." ? path : relative_to(path, known);
  std::string resolved = join_path(found->resolved, missing);
  if (workspace.is_git_data(resolved)) {
    return fail(Code::invalid_argument, "{} is Git's own data. Claim a resource such as git:index instead.",
                excerpt(text));
  }
  if (missing.find_first_of("*?\\") != std::string_view::npos) {
    return fail(
        Code::invalid_argument,
        "{} does not exist. A scope takes no globs, and \"/\" separates names. Name each file, or the "
        "folder as a tree.",
        excerpt(text));
  }
  struct stat status{};
  if (::fstat(found->fd.get(), &status) != 0) return fail_errno("cannot inspect {}", excerpt(text));
  const bool is_folder = missing.empty() ? S_ISDIR(status.st_mode) : is_tree || text.ends_with('/');
  if (is_folder == is_tree) return resolved;
  return fail(Code::invalid_argument, "{} is a {}, so it belongs in `{}`.", excerpt(text),
              is_folder ? "folder" : "file", is_folder ? "trees" : "files");
}

}  // namespace

bool Scope::meets(std::string_view path) const {
  return has_path_or_parent(*this, path) || has_name_below(files, path) || has_name_below(trees, path);
}

void Scope::add(const Scope& more) {
  for (const ScopePart& part : scope_parts)
    (this->*part.names).insert((more.*part.names).begin(), (more.*part.names).end());
}

Scope overlap(const Scope& one, const Scope& other) {
  Scope both;
  add_covered_paths(one, other, both);
  add_covered_paths(other, one, both);
  for (Names Scope::* part : {&Scope::resources, &Scope::work_items})
    std::ranges::set_intersection(one.*part, other.*part, std::inserter(both.*part, (both.*part).end()));
  return both;
}

std::string scope_text(const Scope& scope, size_t most) {
  std::vector<std::string> shown;
  for (const ScopePart& part : scope_parts) {
    for (const std::string& name : scope.*part.names) {
      if (shown.size() == most) return fmt::format("{} and {} more", join(shown, ", "), scope.size() - most);
      const bool is_all = part.names == &Scope::trees && name == ".";
      shown.push_back(is_all ? "all files" : fmt::format("{} {}", part.label, visible(name)));
    }
  }
  return join(shown, ", ");
}

Result<Scope> resolve_scope(const workspace::Workspace& workspace, const WantedScope& wanted) {
  if (wanted.files.size() + wanted.trees.size() + wanted.resources.size() > max_scope_entries)
    return fail(Code::invalid_argument, "A scope has at most {} entries. Claim trees.", max_scope_entries);
  // A checkout elsewhere cannot be looked at, so the workspace's own files stand in for its.
  const bool is_elsewhere = !wanted.checkout.empty() && !is_within(wanted.checkout, workspace.path());
  const std::string_view base =
      wanted.checkout.empty() || is_elsewhere ? "." : relative_to(wanted.checkout, workspace.path());
  const workspace::Checkouts checkouts(workspace);
  if (is_elsewhere && checkouts.locate(".").path != ".") {
    return fail(Code::invalid_argument,
                "The workspace is only a part of the repository, so give paths from it and name no other.");
  }

  Scope scope;
  const auto locate = [&](const std::string& text, bool is_tree) -> Result<std::string> {
    workspace::CheckoutPath place =
        checkouts.locate(TRY(resolve_claimed_path(workspace, base, text, is_tree)));
    // Once a worktree is there, its files go by other paths, so this would hold nothing.
    if (!is_within(place.path, worktrees::worktrees_folder)) return std::move(place.path);
    return fail(Code::invalid_argument,
                "{} is in no worktree that exists. Give the path as the main checkout has it, which holds it "
                "in every worktree.",
                excerpt(text));
  };
  for (const std::string& file : wanted.files) scope.files.insert(TRY(locate(file, false)));
  for (const std::string& tree : wanted.trees) scope.trees.insert(TRY(locate(tree, true)));
  if (wanted.all_files) scope.trees.insert(checkouts.locate(base).path);
  for (const std::string& resource : wanted.resources) {
    TRY(check_name("A resource", resource));
    scope.resources.emplace(trim(resource));
  }
  if (!wanted.work_item_id.empty()) {
    TRY(check_name("work_item_id", wanted.work_item_id));
    scope.work_items.emplace(trim(wanted.work_item_id));
  }
  if (scope.size() == 0)
    return fail(Code::invalid_argument, "Give a scope: files, trees, resources, all_files or work_item_id.");
  return scope;
}

Result<> check_name(std::string_view what, std::string_view name, size_t limit) {
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7F; };
  if (!trim(name).empty() && name.size() <= limit && is_utf8(name) && std::ranges::none_of(name, is_control))
    return {};
  return fail(Code::invalid_argument, "{} must be one line of 1 to {} bytes of UTF-8, and \"{}\" is not.",
              what, limit, excerpt(name, 80));
}

}  // namespace cordon::claims
