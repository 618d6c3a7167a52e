#include "git/filters.h"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "base/path.h"
#include "base/text.h"
#include "workspace/git_data/config.h"

namespace cordon::git {
namespace {

using Config = git_data::GitSettings;

constexpr int max_submodule_depth = 4;
constexpr size_t max_submodules = 500;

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

/// Collects the filters of a repository and of its submodules.
struct FilterSearch {
  std::set<std::string> filters;
  /// The `submodule.NAME.ignore` keys of submodules whose filters are known, and which set no such key.
  std::set<std::string> known;
  /// The keys of those whose filters could not be found out.
  std::set<std::string> unknown;
  size_t visited = 0;

  void add_repository(const std::string& top, const Config& config, int depth) {
    for (const git_data::GitSetting& setting : config) {
      const git_data::GitKey key = git_data::split_git_key(setting.key);
      if (key.section == "filter" && key.subsection) filters.emplace(*key.subsection);
    }
    const Config modules =
        git_data::read_config_file(top + "/.gitmodules", git_data::Symlinks::refuse).value_or(Config());
    for (const git_data::GitSetting& setting : modules) {
      const git_data::GitKey key = git_data::split_git_key(setting.key);
      if (key.section != "submodule" || !key.subsection || key.name != "path") continue;
      const std::string ignore = fmt::format("submodule.{}.ignore", *key.subsection);
      if (!add_submodule(top, normalize_path(join_path(top, setting.value)), depth + 1)) {
        unknown.insert(ignore);
      } else if (!find_setting(config, ignore) && !find_setting(modules, ignore)) {
        known.insert(ignore);
      }
    }
  }

  bool add_submodule(const std::string& parent, const std::string& top, int depth) {
    if (depth > max_submodule_depth || ++visited > max_submodules || !is_within(top, parent)) return false;
    if (!sandbox::open_without_symlinks(top + "/.git", O_PATH)) return false;
    const auto layout = git_data::find_git_layout(top, parent).value_or(std::nullopt);
    const auto config = layout ? read_plain_config(*layout) : std::nullopt;
    if (config) add_repository(top, *config, depth);
    return config.has_value();
  }
};

}  // namespace

Result<std::vector<std::string>> settings_without_filters(const Repository& repository) {
  auto config = read_plain_config(repository.layout());
  if (!config) config = TRY(ask_git_for_config(repository));
  FilterSearch search;
  search.add_repository(repository.layout().top, *config, 0);

  // With "dirty", git compares a submodule's commit and starts nothing inside it. The last setting wins.
  std::vector<std::string> settings{"diff.ignoreSubmodules=dirty"};
  for (const std::string& key : search.known) settings.push_back(key + "=none");
  for (const std::string& key : search.unknown) settings.push_back(key + "=dirty");
  for (const std::string& name : search.filters) {
    for (const std::string_view rest : {"clean=", "smudge=", "process=", "required=false"}) {
      settings.push_back(fmt::format("filter.{}.{}", name, rest));
    }
  }
  return settings;
}

}  // namespace cordon::git
