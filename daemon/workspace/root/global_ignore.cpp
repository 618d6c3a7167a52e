#include "workspace/root/global_ignore.h"

#include "base/path.h"

namespace cordon::workspace {

std::string resolve_ignore_file(const Workspace& workspace, std::string_view top, std::string_view setting) {
  if (setting.empty()) return "";
  if (setting.starts_with("~/"))
    return normalize_path(workspace.user().home + std::string(setting.substr(1)));
  return normalize_path(setting.starts_with('/') ? std::string(setting) : join_path(top, setting));
}

std::string global_ignore_file(const Workspace& workspace, std::string_view top) {
  const auto setting = git_data::find_setting(workspace.global_git_config(), "core.excludesfile");
  return resolve_ignore_file(workspace, top, setting.value_or(workspace.user().config + "/git/ignore"));
}

std::string global_ignore_file(const Workspace& workspace) {
  const auto git = workspace.git();
  return global_ignore_file(workspace, git ? git->top : workspace.path());
}

}  // namespace cordon::workspace
