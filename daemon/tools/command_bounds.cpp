#include "tools/command_bounds.h"

#include <unistd.h>

#include <algorithm>

#include "base/io.h"
#include "base/path.h"
#include "config/settings.h"
#include "confinement/confinement.h"
#include "permissions/host_surroundings.h"

namespace cordon::tools {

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
    while (existing.size() > 1 && ::access(existing.c_str(), F_OK) != 0)
      existing = std::string(parent_path(existing));
    return permissions::resolve_grantable_path(workspace, existing).value_or("");
  };
  return {.confined = engines.settings.sandbox != config::SandboxChoice::off,
          .own_network = engines.settings.sandbox == config::SandboxChoice::full,
          .as_root = ::geteuid() == 0,
          .can_grant_git_write = engines.settings.git == config::GitAccess::write,
          .workspace = engines.workspace.path(),
          .is_hidden = is_hidden,
          .is_readable = is_readable,
          .path_to_ask_for = path_to_ask_for};
}

}  // namespace cordon::tools
