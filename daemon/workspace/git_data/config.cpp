#include "workspace/git_data/config.h"

#include <fnmatch.h>
#include <pwd.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <set>
#include <span>

#include "base/io.h"
#include "base/path.h"

namespace cordon::git_data {
namespace {

/// Git's own limit.
constexpr int max_include_depth = 10;
constexpr size_t max_config_files = 64;

std::optional<std::string> home_of(const std::string& user) {
  std::vector<char> buffer(16 * kib);
  passwd entry{};
  passwd* found = nullptr;
  if (::getpwnam_r(user.c_str(), &entry, buffer.data(), buffer.size(), &found) != 0 || found == nullptr)
    return std::nullopt;
  return found->pw_dir;
}

/// A relative include starts beside `file` as that is spelled, even if it is a symlink.
std::optional<std::string> included_file(std::string_view value, std::string_view file,
                                         const std::string& home) {
  const auto path = value.empty() ? std::nullopt : expand_path(value, home);
  if (!path) return std::nullopt;
  return path_from(parent_path(file), *path);
}

using Names = std::span<const std::string_view>;

/// Matches name by name, so "*" stays within one. "**" is any number of names, and at the end at least one.
bool names_match(Names pattern, Names path, int flags) {
  if (pattern.empty() || path.empty()) return pattern.empty() && path.empty();
  if (pattern.front() == "**") {
    return pattern.size() == 1 || names_match(pattern.subspan(1), path, flags) ||
           names_match(pattern, path.subspan(1), flags);
  }
  return ::fnmatch(std::string(pattern.front()).c_str(), std::string(path.front()).c_str(), flags) == 0 &&
         names_match(pattern.subspan(1), path.subspan(1), flags);
}

bool matches_by_names(std::string pattern, std::string_view text, int flags = 0) {
  if (pattern.ends_with('/')) pattern += "**";
  return names_match(path_components(pattern), path_components(text), flags);
}

/// Reads files in git's order, in which an included file takes the place of its include.
struct IncludingReader {
  const std::string& home;
  const std::optional<GitLayout>& git;
  GlobalConfig config;
  /// The file that set `core.excludesFile` last.
  std::string ignore_origin;

  bool has_remote(std::string_view pattern) const {
    return std::ranges::any_of(read_repository_config(*git, Symlinks::refuse).value_or(GitSettings()),
                               [&](const GitSetting& setting) {
                                 const GitKey key = split_git_key(setting.key);
                                 return key.section == "remote" && key.name == "url" &&
                                        matches_by_names(std::string(pattern), setting.value);
                               });
  }

  /// Follows git-config(1), "Conditional includes".
  bool is_active(std::string_view include, const std::string& file) const {
    const auto condition = split_git_key(include).subsection;
    if (!condition || !git) return !condition;
    constexpr std::string_view on_branch = "onbranch:";
    constexpr std::string_view with_remote = "hasconfig:remote.*.url:";
    if (condition->starts_with(with_remote)) return has_remote(condition->substr(with_remote.size()));
    if (condition->starts_with(on_branch)) {
      const auto branch = read_branch(git->git_dir).value_or(std::nullopt);
      return branch && matches_by_names(std::string(condition->substr(on_branch.size())), *branch);
    }
    const bool any_case = condition->starts_with("gitdir/i:");
    if (!any_case && !condition->starts_with("gitdir:")) return false;
    std::string pattern(condition->substr(condition->find(':') + 1));
    pattern = expand_path(pattern, home).value_or(pattern);
    if (pattern.starts_with("./")) pattern.replace(0, 1, parent_path(real_path(file).value_or(file)));
    if (!pattern.starts_with('/')) pattern = "**/" + pattern;
    return matches_by_names(pattern, git->git_dir, any_case ? FNM_CASEFOLD : 0);
  }

  void read(const std::string& file, int depth) {
    if (depth > max_include_depth || config.included.size() > max_config_files) return;
    add(read_config_file(file, Symlinks::follow).value_or(GitSettings()), file, depth);
  }

  void add_repository() {
    add(read_repository_config(*git, Symlinks::refuse).value_or(GitSettings()), config_files(*git).front(),
        0);
  }

  void add(GitSettings settings, const std::string& file, int depth) {
    for (GitSetting& setting : settings) {
      if (setting.key == "core.excludesfile") ignore_origin = file;
      if (!is_include(setting.key)) {
        config.settings.push_back(std::move(setting));
      } else if (const auto path = included_file(setting.value, file, home)) {
        const bool active = is_active(setting.key, file);
        (active ? config.included : config.conditional).push_back(*path);
        if (active) read(*path, depth + 1);
      }
    }
  }
};

/// Gathers ProgramPaths, each path once.
class ProgramPathList {
 public:
  explicit ProgramPathList(const std::string& home) : home_(home) {}

  ProgramPaths& paths() { return paths_; }

  void add_included(const std::string& file) {
    if (included_.insert(file).second) paths_.included.push_back(file);
  }

  void add_settings(const GitSettings& settings, std::string_view file) {
    for (const auto& [key, value] : settings) {
      if (key == "core.hookspath") {
        add_hooks(value);
        // Since Git 2.52 this marks a path that may be missing. Older versions take it for part of the name.
        constexpr std::string_view mark = ":(optional)";
        if (value.starts_with(mark)) add_hooks(std::string_view(value).substr(mark.size()));
      } else if (is_include(key)) {
        const auto path = included_file(value, file, home_);
        if (path) add_included(*path);
        if (!path) paths_.is_complete = false;
      }
    }
  }

  void add_file(const std::string& file) {
    const auto settings = read_config_file(file, Symlinks::follow);
    if (settings) add_settings(*settings, file);
    if (!settings) paths_.is_complete = false;
  }

 private:
  void add_hooks(std::string_view value) {
    const auto folder = expand_path(value, home_);
    if (!folder) paths_.is_complete = false;
    if (folder && hooks_.insert(*folder).second) paths_.hooks.push_back(*folder);
  }

  const std::string& home_;
  ProgramPaths paths_;
  std::set<std::string> included_;
  std::set<std::string> hooks_;
};

}  // namespace

Result<GitSettings> read_config_file(const std::string& path, Symlinks symlinks) {
  const auto text = TRY(read_file(path, symlinks));
  auto settings = text ? parse_git_config(*text) : GitSettings();
  if (!settings) return fail(Code::git_error, "{} is not a Git configuration", path);
  return std::move(*settings);
}

std::array<std::string, 2> config_files(const GitLayout& git) {
  return {git.common_dir + "/config", git.git_dir + "/config.worktree"};
}

Result<GitSettings> read_repository_config(const GitLayout& git, Symlinks symlinks) {
  const auto [shared_file, own_file] = config_files(git);
  GitSettings settings = TRY(read_config_file(shared_file, symlinks));
  if (!find_flag(settings, "extensions.worktreeconfig").value_or(false)) return settings;
  GitSettings own = TRY(read_config_file(own_file, symlinks));
  // Git takes the repository's format from the shared file alone.
  std::erase_if(own, [](const GitSetting& setting) { return setting.key.starts_with("extensions."); });
  std::ranges::move(own, std::back_inserter(settings));
  return settings;
}

size_t hash_size_of(const GitSettings& repository) {
  return find_setting(repository, "extensions.objectformat") == "sha256" ? 32 : 20;
}

bool is_include(std::string_view key) {
  return key == "include.path" ||
         (key.starts_with("includeif.") && key.ends_with(".path") && key != "includeif.path");
}

std::optional<std::string> expand_path(std::string_view value, const std::string& home) {
  // It stands for where git is installed. Distributions put it in /usr.
  constexpr std::string_view prefix = "%(prefix)/";
  if (value.starts_with(prefix)) return path_from("/usr", value.substr(prefix.size()));
  if (!value.starts_with('~')) return std::string(value);
  const size_t slash = std::min(value.find('/'), value.size());
  auto folder = slash == 1 ? home : home_of(std::string(value.substr(1, slash - 1)));
  if (folder) folder->append(value.substr(slash));
  return folder;
}

GlobalConfig read_global_config(const std::string& home, const std::string& config_home,
                                const std::optional<GitLayout>& git) {
  IncludingReader reader{home, git};
  const char* no_system = std::getenv("GIT_CONFIG_NOSYSTEM");
  if (no_system == nullptr || !find_flag({{"off", no_system}}, "off").value_or(false)) {
    const char* system = std::getenv("GIT_CONFIG_SYSTEM");
    reader.read(system != nullptr && *system == '/' ? system : "/etc/gitconfig", 0);
  }
  if (const char* only = std::getenv("GIT_CONFIG_GLOBAL")) {
    // Absolute, so that the files which it includes are too.
    reader.read(*only == '/' ? only : join_path(real_path(".").value_or("/"), only), 0);
  } else {
    reader.read(config_home + "/git/config", 0);
    reader.read(home + "/.gitconfig", 0);
  }
  if (!git) return std::move(reader.config);

  // A file of the user's that the repository includes is as much the user's word as these.
  IncludingReader repository{home, git};
  repository.add_repository();
  const std::string origin = real_path(repository.ignore_origin).value_or(git->top);
  if (!is_within(origin, git->top) && !is_within(origin, git->common_dir))
    reader.config.settings.push_back(
        {"core.excludesfile", *find_setting(repository.config.settings, "core.excludesfile")});
  return std::move(reader.config);
}

GitSettings read_included_config(const GitLayout& git, const std::string& home) {
  const std::optional<GitLayout> layout = git;
  IncludingReader reader{home, layout};
  reader.add_repository();
  return std::move(reader.config.settings);
}

ProgramPaths program_paths_in(const GitSettings& settings, std::string_view file, const std::string& home) {
  ProgramPathList list(home);
  list.add_settings(settings, file);
  return std::move(list.paths());
}

ProgramPaths find_program_paths(const GitLayout& git, const GlobalConfig& global, const std::string& home) {
  ProgramPathList list(home);
  list.add_settings(global.settings, "");
  for (const std::string& file : config_files(git)) list.add_file(file);
  for (const std::string& file : global.conditional) list.add_included(file);
  ProgramPaths& paths = list.paths();
  // Each file may add more to the list, which is why its name is copied.
  for (size_t next = 0; next < std::min(paths.included.size(), max_config_files); ++next)
    list.add_file(std::string(paths.included[next]));
  if (paths.included.size() > max_config_files) paths.is_complete = false;
  return std::move(paths);
}

}  // namespace cordon::git_data
