#include "workspace/tree/git_rules.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/path_classes.h"

namespace cordon::tree {
namespace {

using git_data::GitLayout;
using git_data::GitSetting;

/// Git's own limit.
constexpr int max_include_depth = 10;
constexpr size_t max_config_files = 64;
constexpr int max_module_depth = 32;

/// From githooks(5), without those that only a server runs.
constexpr auto hook_names = std::to_array<std::string_view>(
    {"applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit",
     "prepare-commit-msg", "commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge",
     "pre-push", "reference-transaction", "pre-auto-gc", "post-rewrite", "sendemail-validate",
     "post-index-change"});

std::string starting_from(std::string_view folder, std::string_view path) {
  return path.starts_with('/') ? std::string(path) : join_path(folder, path);
}

/// Where a one-line file points, after `prefix`.
std::optional<Destination> follow_pointer(const std::string& file, std::string_view prefix,
                                          std::string_view from) {
  const auto text = read_file_at(AT_FDCWD, file, 8 * kib);
  if (!text || !text->starts_with(prefix)) return std::nullopt;
  // Git reads it as a C string.
  return follow(starting_from(from, trim(text->c_str() + prefix.size())));
}

void add_nested(const std::string& dot_git, Type type, GitPlaces& found) {
  const std::string top(parent_path(dot_git));
  found.rules.push_back({Class::git_data, {dot_git, type}});
  // Any command can write a pointer, so one to an ordinary folder must not lock that folder away.
  const auto add = [&](Destination place) {
    if (type_at(place.path + "/HEAD") && !is_within(top, place.path))
      found.rules.push_back({Class::git_data, std::move(place)});
  };
  std::optional<Destination> own = type == Type::symlink ? follow(dot_git) : Destination{dot_git, type};
  if (own->type == Type::file) {
    if (type == Type::symlink) found.rules.push_back({Class::git_data, *own});
    own = follow_pointer(own->path, "gitdir:", top);
  }
  if (!own || own->type != Type::folder) return;
  const auto common = follow_pointer(own->path + "/commondir", "", own->path);
  found.repositories.push_back({top, own->path, common ? common->path : own->path});
  if (own->path != dot_git) add(*own);
  if (common) add(*common);
}

class ProgramFinder {
 public:
  explicit ProgramFinder(const workspace::Workspace& workspace) : workspace_(workspace) {}

  void add_repository(const GitLayout& git) {
    std::set<std::string> seen;
    add_settings(workspace_.global_git_config(), workspace_.user().home, git.top, 0, seen);
    add_config(git.common_dir + "/config", git.top, 0, seen);
    add_config(git.git_dir + "/config.worktree", git.top, 0, seen);
    const auto own = workspace_.git();
    const bool is_own = own && own->common_dir == git.common_dir;
    add_default_hooks(git.common_dir + "/hooks", is_own);
    add_modules(git.common_dir + "/modules", is_own, 0);
    if (git.git_dir != git.common_dir) add_modules(git.git_dir + "/modules", is_own, 0);
  }

  std::vector<Rule> take() { return std::move(rules_); }

 private:
  void add_file(const std::string& path) {
    Destination place = follow(path);
    if (place.type != Type::folder) rules_.push_back({Class::git_program, std::move(place)});
  }

  void add_hooks(const std::string& folder) {
    if (!hook_folders_.insert(folder).second) return;
    const Destination place = follow(folder);
    if (place.path == workspace_.path()) {
      for (const std::string_view name : hook_names) add_file(join_path(folder, name));
      return;
    }
    rules_.push_back({Class::git_program, place});
    for (const Entry& entry : entries_in(place.path)) {
      if (entry.type == Type::symlink) add_file(join_path(place.path, entry.path));
    }
  }

  /// A guard would keep every command from deleting a scratch clone. While a nested repository has no hook,
  /// it is left to the quarantine, as its configuration is.
  void add_default_hooks(const std::string& folder, bool is_own) {
    const auto is_sample = [](const Entry& entry) { return entry.path.ends_with(".sample"); };
    if (is_own || type_at(folder) != Type::folder || !std::ranges::all_of(entries_in(folder), is_sample))
      add_hooks(folder);
  }

  /// A submodule's name may have slashes, so its folder can lie at any depth.
  void add_modules(const std::string& folder, bool is_own, int depth) {
    if (depth > max_module_depth) return;
    for (const Entry& entry : entries_in(folder)) {
      if (entry.type != Type::folder) continue;
      const std::string path = join_path(folder, entry.path);
      const bool is_repository =
          type_at(path + "/HEAD") == Type::file || type_at(path + "/config") == Type::file;
      if (is_repository) add_default_hooks(path + "/hooks", is_own);
      add_modules(is_repository ? path + "/modules" : path, is_own, depth + 1);
    }
  }

  void add_config(const std::string& file, const std::string& top, int depth, std::set<std::string>& seen) {
    if (depth > max_include_depth || seen.size() >= max_config_files || !seen.insert(file).second) return;
    const auto text = read_file_at(AT_FDCWD, file, mib);
    if (!text) return;
    if (depth == 0 && type_at(file) == Type::symlink) add_file(file);
    if (const auto settings = git_data::parse_git_config(*text))
      add_settings(*settings, parent_path(file), top, depth, seen);
  }

  /// Every value counts, and every `includeIf`: a condition may come true, and a later value may go.
  void add_settings(const std::vector<GitSetting>& settings, std::string_view folder, const std::string& top,
                    int depth, std::set<std::string>& seen) {
    for (const auto& [key, value] : settings) {
      const bool includes =
          key == "include.path" || (key.starts_with("includeif.") && key.ends_with(".path"));
      if (value.empty() || (!includes && key != "core.hookspath")) continue;
      const std::string path = value.starts_with("~/") ? workspace_.user().home + value.substr(1)
                                                       : starting_from(includes ? folder : top, value);
      if (includes) {
        add_file(path);
        add_config(path, top, depth + 1, seen);
      } else {
        add_hooks(path);
      }
    }
  }

  const workspace::Workspace& workspace_;
  std::set<std::string> hook_folders_;
  std::vector<Rule> rules_;
};

}  // namespace

GitPlaces find_git_data(const workspace::Workspace& workspace, std::span<const Entry> entries) {
  GitPlaces found;
  for (const Entry& entry : entries) {
    if (entry.type != Type::sealed && policy::is_dot_git(base_name(entry.path)))
      add_nested(join_path(workspace.path(), entry.path), entry.type, found);
  }
  const auto own = workspace.git();
  if (!own) return found;
  found.rules.push_back({Class::git_data, {own->common_dir, Type::folder}});
  const auto is_own = [&](const GitLayout& git) {
    return git.git_dir == own->git_dir && git.common_dir == own->common_dir;
  };
  if (std::ranges::none_of(found.repositories, is_own)) found.repositories.push_back(*own);
  return found;
}

std::vector<Rule> find_git_programs(const workspace::Workspace& workspace,
                                    std::span<const GitLayout> repositories) {
  ProgramFinder finder(workspace);
  for (const GitLayout& git : repositories) finder.add_repository(git);
  return finder.take();
}

}  // namespace cordon::tree
