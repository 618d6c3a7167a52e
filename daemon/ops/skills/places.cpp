#include "ops/skills/places.h"

#include <fcntl.h>

#include <algorithm>

#include "base/io.h"
#include "base/path.h"
#include "ops/formats/yaml.h"
#include "settings/settings.h"
#include "workspace/root/host_path.h"

namespace cordon::skills {
namespace {

std::string agents_folder(const workspace::Workspace& workspace) {
  return workspace.user().home + "/.agents";
}

/// Follows an absolute path, but through no symlink that a command could have planted. What is spelled as
/// part of the workspace stays as it is, for the workspace's own rules.
Result<std::string> locate(const workspace::Workspace& workspace, const settings::Settings& settings,
                           const std::string& path) {
  if (std::string spelled = normalize_path(path); is_within(spelled, workspace.path())) return spelled;
  std::vector<std::string> writable{workspace.path(), workspace.cache_folder()};
  if (const auto git = workspace.git()) writable.push_back(git->common_dir);
  for (const std::string& allowed : settings.allow_write)
    writable.push_back(real_path(allowed).value_or(allowed));

  auto traced = workspace::trace_host_path(path, writable);
  if (traced) return std::move(traced->real);
  if (traced.error().code == Code::symlink_escape)
    return fail(Code::symlink_escape, "It passes through a symlink that commands can change.");
  if (traced.error().code == Code::not_found) return fail(Code::not_found, "It does not exist.");
  return fail(traced.error().code, "It cannot be reached.");
}

Result<std::string> locate_folder(const workspace::Workspace& workspace, const settings::Settings& settings,
                                  const std::string& path) {
  std::string place = TRY(locate(workspace, settings, path));
  if (is_within(workspace.user().home, place) ||
      !workspace::check_clear_of_own_folders(place, workspace.user()))
    return fail(Code::permission_denied,
                "It holds the home folder, or overlaps Cordon's own. Name a narrower one.");
  return place;
}

Result<Root> open_configured(const workspace::Workspace& workspace, const settings::Settings& settings,
                             const std::string& path, const std::string& label) {
  const std::string place = TRY(locate_folder(workspace, settings, path));
  if (!is_within(place, workspace.path())) return Root::outside(place, label);
  const workspace::Path inside = TRY(workspace.parse_path(relative_to(place, workspace.path())));
  return Root::in_workspace(workspace, inside);
}

}  // namespace

Roots open_skill_roots(const workspace::Workspace& workspace, const settings::Settings& settings) {
  Roots found;
  const auto add = [&](Result<Root> root, const std::string& label) {
    if (!root) {
      found.problems.push_back(
          {label, 0, std::string(describe(root.error().code).name), root.error().message});
    } else if (std::ranges::count(found.roots, root->host_path(), &Root::host_path) == 0) {
      found.roots.push_back(std::make_shared<const Root>(std::move(*root)));
    }
  };
  for (const ProjectFolder& folder : project_folders) {
    const std::string path(folder.path);
    auto root = Root::in_workspace(workspace, workspace.parse_path(path).value());
    // Some clients leave a plain file where their folder would be.
    if (root || (root.error().system_error != ENOENT && root.error().system_error != ENOTDIR))
      add(std::move(root), path);
  }
  for (size_t i = 0; i < settings.skill_roots.size(); ++i) {
    const std::string label = fmt::format("skill-root-{}", i + 1);
    add(open_configured(workspace, settings, settings.skill_roots[i], label), label);
  }
  return found;
}

Result<Root> open_agents_folder(const workspace::Workspace& workspace, const settings::Settings& settings) {
  return open_configured(workspace, settings, agents_folder(workspace), "~/.agents");
}

Result<std::string> read_registry_file(const workspace::Workspace& workspace,
                                       const settings::Settings& settings,
                                       const workspace::ReadCheck& read_check) {
  const std::string place = TRY(locate(workspace, settings, settings.detection_registry));
  if (is_within(place, workspace.path())) {
    const Root top = TRY(Root::in_workspace(workspace, workspace.parse_path(".").value()));
    const workspace::Opened file = TRY(top.open(std::string(relative_to(place, workspace.path()))));
    return top.read(file, formats::max_yaml_bytes, read_check);
  }
  auto bytes = read_file_at(AT_FDCWD, place, formats::max_yaml_bytes);
  if (bytes) return bytes;
  return fail(bytes.error().code, "It must be a readable file of at most {} MiB.",
              formats::max_yaml_bytes / mib);
}

std::vector<std::string> folders_outside(const workspace::Workspace& workspace,
                                         const settings::Settings& settings) {
  std::vector<std::string> named = settings.skill_roots;
  named.push_back(agents_folder(workspace));
  std::vector<std::string> folders;
  for (const std::string& path : named) {
    auto place = locate_folder(workspace, settings, path);
    if (place && !is_within(*place, workspace.path())) folders.push_back(std::move(*place));
  }
  return folders;
}

}  // namespace cordon::skills
