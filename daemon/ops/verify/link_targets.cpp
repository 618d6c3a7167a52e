#include "ops/verify/link_targets.h"

#include <fcntl.h>

#include "base/path.h"
#include "ops/formats/markdown.h"

namespace cordon::verify {

LinkTargets::LinkTargets(const workspace::Workspace& workspace, std::span<const SelectedFile> selected)
    : workspace_(workspace) {
  selected_pages_.reserve(selected.size());
  selected_.reserve(selected.size());
  for (const SelectedFile& file : selected) {
    Page& page = selected_pages_.emplace_back(file.path);
    selected_.emplace(page.path, Target{.resolved = file.path, .page = &page});
  }
}

const Target& LinkTargets::find(const std::string& path) {
  if (const auto known = selected_.find(path); known != selected_.end()) return known->second;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = others_.find(path); known != others_.end()) return known->second;
  }
  Target target = look_at(path);
  const std::scoped_lock lock(mutex_);
  return others_.try_emplace(path, std::move(target)).first->second;
}

Target LinkTargets::look_at(const std::string& path) {
  using enum Target::State;
  if (path.contains('\0') || workspace_.is_git_data(path)) return {.state = missing};
  auto opened = workspace_.root().open_following(path, O_PATH);
  if (!opened) {
    const Error& error = opened.error();
    if (error.code == Code::symlink_escape) return {.state = escapes};
    if (error.code == Code::not_found || is_absent(error)) return {.state = missing};
    return {.state = unknown, .problem = error.message};
  }
  if (workspace_.is_git_data(opened->resolved)) return {.state = missing};
  Target target{.resolved = std::move(opened->resolved)};
  struct stat status{};
  if (::fstat(opened->fd.get(), &status) != 0)
    return {.state = unknown, .problem = fail_errno("cannot inspect it").error().message};
  if (S_ISREG(status.st_mode)) target.page = page_at(target.resolved);
  if (!S_ISDIR(status.st_mode)) return target;
  for (const char* name : {"README.md", "readme.md", "Readme.md"}) {
    if (::fstatat(opened->fd.get(), name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode)) {
      target.page = page_at(join_path(target.resolved, name));
      break;
    }
  }
  return target;
}

Page* LinkTargets::page_at(const std::string& resolved) {
  if (const auto known = selected_.find(resolved); known != selected_.end()) return known->second.page;
  if (!formats::is_markdown_name(resolved)) return nullptr;
  const std::scoped_lock lock(mutex_);
  return &other_pages_.try_emplace(resolved, Page{.path = resolved}).first->second;
}

}  // namespace cordon::verify
