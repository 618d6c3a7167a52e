#include "git/filters.h"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "base/path.h"
#include "base/text.h"
#include "workspace/git_data/git_config_text.h"

namespace cordon::git {
namespace {

using Config = std::vector<git_data::GitSetting>;

constexpr int max_submodule_depth = 4;
constexpr size_t max_submodules = 500;

/// Empty for a missing file, and nothing for one that cannot be read. Commands can write these files, so no
/// symlink is followed.
std::optional<Config> read_config_file(const std::string& path) {
  const Fd file = sandbox::open_without_symlinks(path, O_RDONLY | O_NONBLOCK);
  if (!file) return errno == ENOENT ? std::optional(Config()) : std::nullopt;
  const auto text = read_all(file.get(), mib);
  return text ? git_data::parse_git_config(*text) : std::nullopt;
}

/// Nothing where it takes git to know the whole configuration.
std::optional<Config> read_plain_config(const git_data::GitLayout& layout) {
  auto config = read_config_file(layout.common_dir + "/config");
  const auto own = read_config_file(layout.git_dir + "/config.worktree");
  if (!config || !own) return std::nullopt;
  config->insert(config->end(), own->begin(), own->end());
  const auto includes = [](const git_data::GitSetting& setting) {
    return setting.key.starts_with("include");
  };
  return std::ranges::any_of(*config, includes) ? std::nullopt : config;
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

struct FilterSurvey {
  std::set<std::string> filters;
  /// Submodules that git may look inside, unless the user said otherwise.
  std::set<std::string> known;
  std::set<std::string> unknown;
  size_t visited = 0;

  void add_repository(const std::string& top, const Config& config, int depth) {
    for (const git_data::GitSetting& setting : config) {
      const git_data::GitKey key = git_data::split_git_key(setting.key);
      if (key.section == "filter" && key.subsection) filters.emplace(*key.subsection);
    }
    const Config modules = read_config_file(top + "/.gitmodules").value_or(Config());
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
  FilterSurvey survey;
  survey.add_repository(repository.layout().top, *config, 0);

  // With "dirty", git compares a submodule's commit and starts nothing inside it. The last setting wins.
  std::vector<std::string> settings{"diff.ignoreSubmodules=dirty"};
  for (const std::string& key : survey.known) settings.push_back(key + "=none");
  for (const std::string& key : survey.unknown) settings.push_back(key + "=dirty");
  for (const std::string& name : survey.filters) {
    for (const std::string_view rest : {"clean=", "smudge=", "process=", "required=false"}) {
      settings.push_back(fmt::format("filter.{}.{}", name, rest));
    }
  }
  return settings;
}

}  // namespace cordon::git
