#include "tools/coding/command_bounds.h"

#include <unistd.h>

#include <algorithm>

#include "base/io.h"
#include "base/path.h"
#include "commands/cell/confinement.h"
#include "permissions/host_surroundings.h"
#include "settings/settings.h"
#include "workspace/tree/path_classes.h"

namespace cordon::tools {
namespace {

policy::Permissions guards_near(tree::PathClasses& source, const std::string& path) {
  policy::Permissions permissions;
  const auto classes = source.for_reading();
  if (!classes) return permissions;
  // An editor such as sed names only the new file that it could not rename over the guarded one.
  const bool is_folder = tree::type_at(path) == tree::Type::folder;
  const auto add = [&](const std::vector<tree::Rule>& rules, tree::Class kind, policy::Permission lifts) {
    for (const tree::Rule& rule : rules) {
      const std::string& place = rule.place.path;
      const bool is_near = is_folder
                               ? is_within(place, path)
                               : kind != tree::Class::git_data && parent_path(place) == parent_path(path);
      if (rule.kind == kind && is_near) permissions.insert(lifts);
    }
  };
  add(classes->rules(), tree::Class::git_data, policy::Permission::git_write);
  add(classes->rules(), tree::Class::protected_file, policy::Permission::protected_path);
  add(classes->secret_rules(), tree::Class::secret, policy::Permission::secret_files);
  return permissions;
}

}  // namespace

commands::Bounds bounds_of(const Engines& engines) {
  const auto is_readable = [](const std::string& path) { return ::access(path.c_str(), R_OK) == 0; };
  const auto is_hidden = [is_readable, &confinement = engines.confinement](const std::string& path) {
    const std::string real = real_path(path).value_or("");
    const auto shows_it = [&](const std::string& top) { return is_within(real, top); };
    return is_readable(real) && std::ranges::none_of(confinement.visible_paths(), shows_it);
  };
  const auto path_to_ask_for = [&workspace = engines.workspace](const std::string& path) {
    // What is to be created needs its folder.
    std::string existing = path;
    while (existing.size() > 1 && !path_exists(existing)) existing = std::string(parent_path(existing));
    return permissions::resolve_grantable_path(workspace, existing).value_or("");
  };
  const Result<sandbox::Tier> tier = engines.confinement.tier();
  return {.confined = tier != sandbox::Tier::off,
          .own_network = tier == sandbox::Tier::full,
          .as_root = ::geteuid() == 0,
          .can_grant_git_write = engines.settings.git == settings::GitAccess::write,
          .hides_git = engines.settings.git == settings::GitAccess::hidden,
          .workspace = engines.workspace.path(),
          .is_hidden = is_hidden,
          .is_readable = is_readable,
          .is_writable = [](const std::string& path) { return ::access(path.c_str(), W_OK) == 0; },
          .is_secret =
              [&classes = engines.classes](const std::string& path) {
                const auto now = classes.for_reading();
                return now && std::ranges::any_of(now->secret_rules(), [&](const tree::Rule& rule) {
                         return rule.place.path == path;
                       });
              },
          .guards_near =
              [&classes = engines.classes](const std::string& path) { return guards_near(classes, path); },
          .path_to_ask_for = path_to_ask_for};
}

}  // namespace cordon::tools
