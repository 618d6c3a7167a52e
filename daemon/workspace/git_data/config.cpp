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
#include "base/text.h"
#include "policy/path_classes.h"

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

/// With `~` and `./` expanded in a `gitdir` pattern, so that it means the same in any other file.
std::string standalone_condition(std::string_view condition, const std::string& file,
                                 const std::string& home) {
  if (!condition.starts_with("gitdir:") && !condition.starts_with("gitdir/i:")) return std::string(condition);
  const size_t start = condition.find(':') + 1;
  std::string pattern(condition.substr(start));
  pattern = expand_path(pattern, home).value_or(pattern);
  if (pattern.starts_with("./")) pattern.replace(0, 1, parent_path(real_path(file).value_or(file)));
  return std::string(condition.substr(0, start)) + pattern;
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
    std::string pattern = standalone_condition(*condition, file, home).substr(condition->find(':') + 1);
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

/// Reads files in git's order too, but follows every include and notes its condition.
class PartReader {
 public:
  explicit PartReader(const std::string& home) : home_(home) {}

  std::vector<ConditionalSettings>& parts() { return parts_; }

  void read(const std::string& file, const std::vector<std::string>& conditions = {}, int depth = 0) {
    if (depth > max_include_depth || ++files_ > max_part_files) return;
    const bool is_kept = !is_skipped(file);
    for (GitSetting& setting : read_config_file(file, Symlinks::follow).value_or(GitSettings())) {
      if (!is_include(setting.key)) {
        if (!is_kept) continue;
        if (parts_.empty() || parts_.back().conditions != conditions) parts_.push_back({conditions, {}});
        parts_.back().settings.push_back(std::move(setting));
      } else if (const auto path = included_file(setting.value, file, home_)) {
        std::vector<std::string> inner = conditions;
        if (const auto condition = split_git_key(setting.key).subsection)
          inner.push_back(standalone_condition(*condition, file, home_));
        read(*path, inner, depth + 1);
      }
    }
  }

  /// Only the settings of files that lie outside the repository, for its main and its linked worktrees.
  void read_users_files_of(const GitLayout& git) {
    skipped_ = {git.top, git.common_dir};
    std::string condition = "gitdir:";
    for (const char c : git.common_dir) {
      if (std::string_view("*?[\\").contains(c)) condition += '\\';
      condition += c;
    }
    for (const char* rest : {"", "/worktrees/*"}) read(config_files(git).front(), {condition + rest});
  }

 private:
  static constexpr size_t max_part_files = 4 * max_config_files;

  bool is_skipped(const std::string& file) const {
    return std::ranges::any_of(skipped_, [&](const std::string& folder) {
      return is_within(normalize_path(file), folder) || is_within(real_path(file).value_or(file), folder);
    });
  }

  const std::string& home_;
  std::vector<std::string> skipped_;
  std::vector<ConditionalSettings> parts_;
  size_t files_ = 0;
};

/// The system's file and the user's, in the order in which git reads them.
std::vector<std::string> global_files(const std::string& home, const std::string& config_home) {
  std::vector<std::string> files;
  const char* no_system = std::getenv("GIT_CONFIG_NOSYSTEM");
  if (no_system == nullptr || !find_flag({{"off", no_system}}, "off").value_or(false)) {
    const char* system = std::getenv("GIT_CONFIG_SYSTEM");
    files.emplace_back(system != nullptr && *system == '/' ? system : "/etc/gitconfig");
  }
  if (const char* only = std::getenv("GIT_CONFIG_GLOBAL")) {
    // Absolute, so that the files which it includes are too.
    files.push_back(*only == '/' ? only : join_path(real_path(".").value_or("/"), only));
  } else {
    files.insert(files.end(), {config_home + "/git/config", home + "/.gitconfig"});
  }
  return files;
}

std::string without_url_credentials(std::string_view text) {
  std::string rest;
  size_t copied = 0;
  for (const std::string_view credential : policy::url_credentials(text)) {
    const auto start = static_cast<size_t>(credential.data() - text.data());
    rest += text.substr(copied, start - copied);
    copied = start + credential.size();
  }
  return rest.append(text.substr(copied));
}

GitSetting without_credentials(const GitSetting& setting) {
  const GitKey key = split_git_key(setting.key);
  std::string value = without_url_credentials(setting.value);
  if (key.section == "http" && key.name == "extraheader") value.clear();
  // A proxy's address needs no scheme.
  if (key.name == "proxy" && !value.contains("://")) value.erase(0, value.rfind('@') + 1);
  return {without_url_credentials(setting.key), std::move(value)};
}

/// Empties the value on each line that sets `extraHeader`, or did before it was commented out.
std::string without_extra_headers(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    const size_t equals = line.find('=');
    std::string_view name = trim(line.substr(0, equals));
    name = trim(name.substr(name.find_last_of("#;]") + 1));
    const bool has_header = equals != std::string_view::npos && equals_ignoring_case(name, "extraheader") &&
                            !trim(line.substr(equals + 1)).empty();
    lines.emplace_back(has_header ? line.substr(0, equals + 1) : line);
    if (has_header && line.ends_with('\r')) lines.back() += '\r';
  }
  return join(lines, "\n");
}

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

std::string without_url_passwords(std::string_view text) {
  std::string edited = without_extra_headers(without_url_credentials(text));
  auto settings = parse_git_config(text);
  if (!settings) return edited;
  // Quotes, escapes and continued lines can hide a credential from an edit of the text, but not from the
  // parser.
  std::ranges::transform(*settings, settings->begin(), without_credentials);
  return parse_git_config(edited) == settings ? edited : git_config_text(*settings);
}

GlobalConfig read_global_config(const std::string& home, const std::string& config_home,
                                const std::optional<GitLayout>& git) {
  IncludingReader reader{home, git};
  PartReader every(home);
  for (const std::string& file : global_files(home, config_home)) {
    reader.read(file, 0);
    every.read(file);
  }
  if (git) every.read_users_files_of(*git);
  reader.config.parts = std::move(every.parts());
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

std::vector<std::string> configured_hooks(const GitLayout& git, const GlobalConfig& global,
                                          const std::string& home) {
  PartReader reader(home);
  reader.parts() = global.parts;
  for (const std::string& file : config_files(git)) reader.read(file);
  std::set<std::string> names;
  for (const ConditionalSettings& part : reader.parts()) {
    for (const GitSetting& setting : part.settings) {
      const GitKey key = split_git_key(setting.key);
      if (key.section == "hook" && key.subsection && key.name == "event") names.emplace(*key.subsection);
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace cordon::git_data
