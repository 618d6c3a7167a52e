#include "git/filters.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/path.h"
#include "base/text.h"
#include "policy/path_classes.h"
#include "workspace/git_data/config.h"

namespace cordon::git {
namespace {

using Config = git_data::GitSettings;

constexpr size_t max_nested_repositories = 2000;

/// Nothing where it takes git to know the whole configuration: a file is unreadable, is a symlink, or has
/// includes.
std::optional<Config> read_plain_config(const git_data::GitLayout& layout) {
  Config config;
  for (const std::string& file : git_data::config_files(layout)) {
    const auto settings = git_data::read_config_file(file, git_data::Symlinks::refuse);
    if (!settings || std::ranges::any_of(*settings, git_data::is_include, &git_data::GitSetting::key))
      return std::nullopt;
    config.insert(config.end(), settings->begin(), settings->end());
  }
  return config;
}

Result<Config> ask_git_for_config(const Repository& repository) {
  const Output output = TRY(repository.run({.arguments = {"config", "--list", "--null"}}));
  Config config;
  for (const std::string_view entry : split(output.text, '\0')) {
    const size_t newline = entry.find('\n');
    if (newline == std::string_view::npos) continue;
    config.push_back({std::string(entry.substr(0, newline)), std::string(entry.substr(newline + 1))});
  }
  return config;
}

Result<Config> whole_config(const Repository& repository) {
  if (auto config = read_plain_config(repository.layout())) return std::move(*config);
  return ask_git_for_config(repository);
}

void add_filter_names(const Config& config, std::set<std::string>& names) {
  for (const git_data::GitSetting& setting : config) {
    const git_data::GitKey key = git_data::split_git_key(setting.key);
    if (key.section == "filter" && key.subsection) names.emplace(*key.subsection);
  }
}

/// Git starts another git in each submodule, whether or not `.gitmodules` lists it, so every repository in
/// the workspace counts. False if the filters of some could not be found out.
bool add_nested_filter_names(const Repository& repository, std::set<std::string>& names) {
  const workspace::Workspace& workspace = repository.workspace();
  const std::array allowed{workspace.path(), repository.layout().common_dir};
  size_t count = 0;
  for (const tree::Entry& entry : *repository.classes().snapshot().entries) {
    const std::string top = join_path(workspace.path(), parent_path(entry.path));
    if (!policy::is_dot_git(base_name(entry.path)) || top == repository.layout().top ||
        !is_within(top, repository.layout().top))
      continue;
    // One whose data lies elsewhere is out of the sandbox's view too.
    const auto layout = git_data::find_nested_layout(top, allowed).value_or(std::nullopt);
    if (!layout) continue;
    const auto config = whole_config(repository.nested(*layout));
    if (!config || ++count > max_nested_repositories) return false;
    add_filter_names(*config, names);
  }
  return true;
}

}  // namespace

Result<std::vector<std::string>> settings_without_filters(const Repository& repository) {
  std::set<std::string> names;
  add_filter_names(TRY(whole_config(repository)), names);
  // The sandbox's configuration makes the user's own filters fail, which would stop a read too.
  for (const git_data::ConditionalSettings& part : repository.workspace().global_git_config().parts)
    add_filter_names(part.settings, names);
  std::vector<std::string> settings;
  // With "dirty", git compares a submodule's commit and starts nothing inside it.
  if (!add_nested_filter_names(repository, names)) settings.emplace_back("diff.ignoreSubmodules=dirty");
  for (const std::string& name : names) {
    for (const std::string_view rest : {"clean=", "smudge=", "process=", "required=false"})
      settings.push_back(fmt::format("filter.{}.{}", name, rest));
  }
  // Without a filter, a file under Git LFS would differ from its pointer. The last setting wins.
  if (names.contains("lfs"))
    settings.insert(settings.end(), {"filter.lfs.process=cordon-lfs-filter", "filter.lfs.required=false"});
  return settings;
}

}  // namespace cordon::git
