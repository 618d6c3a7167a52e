#include "server/daemon_paths.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "base/io.h"
#include "base/path.h"
#include "ops/skills/places.h"
#include "sandbox/proxy/credentials.h"
#include "workspace/tree/git_rules.h"

namespace cordon::server {
namespace {

using Access = sandbox::PathRule::Access;

void add_system(DaemonPaths& paths, const std::string& home) {
  std::ranges::move(sandbox::system_rules(home), std::back_inserter(paths.path_rules));
  if (const char* authorities = std::getenv("SSL_CERT_FILE"); authorities != nullptr && *authorities == '/')
    paths.named_files.emplace_back(authorities);
  // Root looks there for private files to hide from commands.
  if (const auto opt = real_path("/opt"); opt && ::geteuid() == 0)
    paths.path_rules.push_back({Access::list, *opt});
}

/// What decides, from outside the workspace, which files git ignores and which it runs.
void add_git_surroundings(DaemonPaths& paths, const workspace::Workspace& workspace) {
  const auto git = workspace.git();
  const std::string ignore = workspace::global_ignore_file(workspace);
  if (!ignore.empty()) paths.named_files.push_back(ignore);
  for (std::string folder = workspace.path(); git && folder != git->top;) {
    folder = std::string(parent_path(folder));
    paths.named_files.push_back(join_path(folder, ".gitignore"));
  }
  const std::array repositories{workspace.git_or_default()};
  for (const tree::Rule& rule : tree::find_git_programs(workspace, repositories)) {
    if (is_within(rule.place.path, workspace.path())) continue;
    if (rule.place.type == tree::Type::folder) {
      paths.path_rules.push_back({Access::list, rule.place.path});
    } else {
      paths.named_files.push_back(rule.place.path);
    }
  }
}

void add_skill_places(DaemonPaths& paths, const Setup& setup) {
  if (setup.settings.stdio && setup.settings.toolset != settings::Toolset::ops) return;
  for (std::string& folder : skills::folders_outside(setup.workspace, setup.settings))
    paths.path_rules.push_back({Access::read, std::move(folder)});
  if (!setup.settings.detection_registry.empty())
    paths.named_files.push_back(setup.settings.detection_registry);
}

}  // namespace

DaemonPaths plan_daemon_paths(const Setup& setup) {
  const workspace::Workspace& workspace = setup.workspace;
  const std::string state = state_root(workspace);
  DaemonPaths paths{.path_rules = {{Access::write, workspace.path()},
                                   {Access::write, state},
                                   // The patch journal syncs it.
                                   {Access::list, std::string(parent_path(state))}}};
  if (const auto git = workspace.git(); git && !is_within(git->common_dir, workspace.path()))
    paths.path_rules.push_back({Access::write, git->common_dir});
  add_system(paths, workspace.user().home);
  add_git_surroundings(paths, workspace);
  add_skill_places(paths, setup);
  paths.named_files.push_back(proxy::credentials_file(workspace.user().config));
  for (const std::string& file : {setup.settings.tls_cert, setup.settings.tls_key}) {
    if (!file.empty()) paths.named_files.push_back(file);
  }
  return paths;
}

std::string state_root(const workspace::Workspace& workspace) {
  return std::string(parent_path(workspace.state_folder()));
}

}  // namespace cordon::server
