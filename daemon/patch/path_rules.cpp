#include "patch/path_rules.h"

#include <fcntl.h>

#include <algorithm>
#include <climits>

#include "base/path.h"
#include "base/text.h"

namespace cordon::patch {
namespace {

/// From a folder below the top, a path may start by climbing back up.
std::string from_base(std::string_view base, std::string_view text) {
  if (text.starts_with('/')) return std::string(text);
  for (; text.starts_with("../") && base != "." && base != "/"; text.remove_prefix(3))
    base = parent_path(base);
  return join_path(base, text);
}

}  // namespace

Result<std::string> GuardedTree::admit(std::string_view text) const {
  std::string path = TRY(workspace_.parse_path(from_base(base_, text))).str();
  if (path == "." || text.ends_with('/')) {
    return fail(Code::is_directory, "\"{}\" names a folder. A patch names each file.", excerpt(text));
  }
  if (std::ranges::any_of(path_components(path),
                          [](std::string_view name) { return name.size() > NAME_MAX; })) {
    return fail(Code::invalid_argument, "{} has a name of more than {} bytes.", excerpt(path), NAME_MAX);
  }
  if (workspace_.is_git_data(path)) {
    return fail(Code::permission_denied, "{} is Git's own data, which patches do not touch. Use git.",
                excerpt(path));
  }
  return path;
}

Result<Found> GuardedTree::look(const std::string& path) const {
  Found found = TRY(disk_.read(path));
  if (found.kind == Found::Kind::symlink) return refuse_symlink(path);
  if (found.kind == Found::Kind::other) {
    return fail(Code::not_a_file, "{} is a FIFO, a socket or a device, not a regular file.", excerpt(path));
  }
  return found;
}

/// Names the real path where there is one in the workspace.
std::unexpected<Error> GuardedTree::refuse_symlink(const std::string& path) const {
  std::string advice;
  for (std::string known = path; known != "."; known = std::string(parent_path(known))) {
    const auto target = workspace_.root().open_following(known, O_PATH);
    if (!target && target.error().code == Code::symlink_escape) return std::unexpected(target.error());
    if (!target) continue;
    if (target->resolved != known) {
      advice =
          fmt::format(" Use \"{}\" instead.", visible(join_path(target->resolved, relative_to(path, known))));
    }
    break;
  }
  return fail(Code::symlink_escape, "{} is, or passes through, a symlink, and patches follow none.{}",
              excerpt(path), advice);
}

}  // namespace cordon::patch
