#include "workspace/files/ignored.h"

#include <fcntl.h>

#include <algorithm>

#include "workspace/files/folder.h"

namespace cordon::files {
namespace {

/// As with a virtual environment, whose own .gitignore holds "*".
bool holds_only_ignored(const std::string& path, const IgnoreScope& outer) {
  const auto folder = read_subfolder(path, outer);
  return folder && !folder->entries.empty() && std::ranges::all_of(folder->entries, &Entry::ignored);
}

}  // namespace

bool is_ignored(const workspace::Workspace& workspace, std::string_view relative_path) {
  const auto parsed = workspace.parse_path(relative_path);
  if (!parsed || parsed->str() == "." || workspace.is_git_data(parsed->str())) return false;
  const std::string& path = parsed->str();
  const int root = workspace.root().fd();

  const Fd found = sandbox::open_beneath(root, path, O_PATH);
  struct stat status{};
  if (found ? ::fstat(found.get(), &status) != 0 : errno != ENOENT) return false;
  const bool is_folder = !found || S_ISDIR(status.st_mode);
  if (sandbox::open_beneath(root, path + "/.git", O_PATH | O_NOFOLLOW)) return false;

  Notes unheard;
  const IgnoreScope outer = IgnoreScope::of(workspace, parent_path(path), unheard);
  if (!outer.repository().exists() || !outer.repository().index_is_readable()) return false;
  return outer.ignores(base_name(path), is_folder) || (is_folder && holds_only_ignored(path, outer));
}

}  // namespace cordon::files
