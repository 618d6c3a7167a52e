#include "history/commit/guarded_tree.h"

#include <fcntl.h>

#include <algorithm>
#include <climits>

#include "base/path.h"
#include "base/text.h"
#include "workspace/root/nearest.h"

namespace cordon::history {
namespace {

/// From a folder below the top, a path may start by climbing back up.
std::string from_base(std::string_view base, std::string_view text) {
  if (text.starts_with('/')) return std::string(text);
  for (; text.starts_with("../") && base != "." && base != "/"; text.remove_prefix(3))
    base = parent_path(base);
  return join_path(base, text);
}

/// The reverse: how a patch sent from `base` names a path of the workspace.
std::string to_base(std::string_view base, std::string_view path) {
  std::string up;
  for (; base != "." && !is_within(path, base); base = parent_path(base)) up += "../";
  return up + std::string(base == "." ? path : relative_to(path, base));
}

}  // namespace

Result<std::string> GuardedTree::parse(std::string_view text) const {
  std::string path = TRY(workspace_.parse_path(from_base(base_, text))).str();
  if (path == "." || text.ends_with('/')) {
    return fail(Code::is_directory, "\"{}\" names a folder. A patch names each file.", excerpt(text));
  }
  if (std::ranges::any_of(path_components(path),
                          [](std::string_view name) { return name.size() > NAME_MAX; })) {
    return fail(Code::invalid_argument, "{} has a name of more than {} bytes.", excerpt(path), NAME_MAX);
  }
  const auto kind = classes_.class_for_writing(path);
  if (kind == tree::Class::git_data) {
    return fail(Code::permission_denied, "{} is Git's own data, which patches do not touch. Use git.",
                excerpt(path));
  }
  if (kind == tree::Class::git_program) {
    return fail(Code::permission_denied,
                "{} is one of Git's hooks or part of its configuration, which the user's own git runs. No "
                "permission lets it be changed. Give the user the change to make.",
                excerpt(path));
  }
  return path;
}

bool GuardedTree::lacks_protected_path(const std::string& path) const {
  return !permissions_.contains(policy::Permission::protected_path) && classes_.class_for_writing(path);
}

Result<std::string> GuardedTree::admit(std::string_view text) const {
  std::string path = TRY(parse(text));
  if (lacks_protected_path(path))
    return fail(Code::permission_required, "{} is a protected file, and needs protected_path.",
                excerpt(path));
  return path;
}

std::vector<policy::Need> GuardedTree::lacks(std::string_view text) const {
  std::vector<policy::Need> needs;
  const auto path = parse(text);
  if (!path) return needs;
  if (lacks_protected_path(*path))
    needs.push_back({.permission = policy::Permission::protected_path,
                     .reason = excerpt(*path) + " is a protected file",
                     .writes = true,
                     .file = *path});
  if (!classes_.may_be_secret(*path)) return needs;
  if (const auto found = look(*path); !found && found.error().code == Code::permission_required)
    needs.push_back({.permission = policy::Permission::secret_files,
                     .reason = excerpt(*path) + " is a secret file",
                     .writes = true,
                     .file = *path});
  return needs;
}

Result<Found> GuardedTree::look(const std::string& path) const {
  Found found = TRY(disk_.read(path));
  if (found.kind == Found::Kind::behind_symlink) return std::unexpected(symlink_error(path));
  if (found.kind == Found::Kind::other) {
    return fail(Code::not_a_file, "{} is a FIFO, a socket or a device, not a regular file.", excerpt(path));
  }
  if (found.kind == Found::Kind::file && !permissions_.contains(policy::Permission::secret_files) &&
      classes_.is_secret(path, std::string_view(found.file.bytes))) {
    return fail(Code::permission_required, "{} is a secret file, and needs secret_files.", excerpt(path));
  }
  return found;
}

std::string GuardedTree::nearest_advice(const std::string& path) const {
  const std::string nearest = workspace::nearest_path(workspace_, path);
  return workspace::nearest_advice(nearest.empty() ? "" : to_base(base_, nearest));
}

/// Names the real path where there is one in the workspace.
Error GuardedTree::symlink_error(const std::string& path) const {
  std::string advice;
  for (std::string known = path; known != "."; known = std::string(parent_path(known))) {
    const auto target = workspace_.root().open_following(known, O_PATH);
    if (!target && target.error().code == Code::symlink_escape) return target.error();
    if (!target) continue;
    if (target->resolved != known) {
      advice = fmt::format(" Use \"{}\" instead.",
                           visible(to_base(base_, join_path(target->resolved, relative_to(path, known)))));
    }
    break;
  }
  return fail(Code::symlink_escape, "{} is, or passes through, a symlink, and patches follow none.{}",
              excerpt(path), advice)
      .error();
}

}  // namespace cordon::history
