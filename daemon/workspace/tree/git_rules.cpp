#include "workspace/tree/git_rules.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/path.h"
#include "policy/path_classes.h"

namespace cordon::tree {
namespace {

using git_data::GitLayout;
using git_data::Symlinks;

constexpr int max_module_depth = 32;

/// From githooks(5), without those that only a server runs.
constexpr auto hook_names = std::to_array<std::string_view>(
    {"applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit",
     "prepare-commit-msg", "commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge",
     "pre-push", "reference-transaction", "pre-auto-gc", "post-rewrite", "sendemail-validate",
     "post-index-change"});

/// Nothing for a pointer that is missing, or that git could not read either.
std::optional<Destination> destination_of(const git_data::Lookup<std::string>& pointer) {
  if (!pointer || !*pointer) return std::nullopt;
  return follow(**pointer);
}

void add_nested(const std::string& dot_git, Type type, GitPlaces& found) {
  const std::string top(parent_path(dot_git));
  found.rules.push_back({Class::git_data, {dot_git, type}});
  // Any command can write a pointer, so one to an ordinary folder must not make that folder read-only.
  const auto add = [&](Destination place) {
    if (type_at(place.path + "/HEAD") && !is_within(top, place.path))
      found.rules.push_back({Class::git_data, std::move(place)});
  };
  std::optional<Destination> own = type == Type::symlink ? follow(dot_git) : Destination{dot_git, type};
  if (own->type == Type::file) {
    if (type == Type::symlink) found.rules.push_back({Class::git_data, *own});
    own = destination_of(git_data::read_git_pointer(top, Symlinks::follow));
  }
  if (!own || own->type != Type::folder) return;
  const auto common = destination_of(git_data::read_common_pointer(own->path, Symlinks::follow));
  found.repositories.push_back({top, own->path, common ? common->path : own->path});
  if (own->path != dot_git) add(*own);
  if (common) add(*common);
}

class ProgramFinder {
 public:
  explicit ProgramFinder(const workspace::Workspace& workspace) : workspace_(workspace) {}

  void add_repository(const GitLayout& git) {
    for (const std::string& file : git_data::config_files(git)) {
      if (type_at(file) == Type::symlink) add_file(file);
    }
    const git_data::ProgramPaths paths =
        git_data::find_program_paths(git, workspace_.global_git_config(), workspace_.user().home);
    for (const std::string& file : paths.included) add_file(file);
    for (const std::string& folder : paths.hooks) {
      if (!folder.empty()) add_hooks(git_data::path_from(git.top, folder));
    }
    const auto own = workspace_.git();
    const bool is_own = own && own->common_dir == git.common_dir;
    add_default_hooks(git.common_dir + "/hooks", is_own);
    add_modules(git.common_dir + "/modules", is_own, 0);
    if (git.git_dir != git.common_dir) add_modules(git.git_dir + "/modules", is_own, 0);
  }

  /// The user's own configuration may include a file that commands can reach, such as a team's settings.
  void add_global_includes() {
    const auto is_inside = [&](const std::string& path) { return is_within(path, workspace_.path()); };
    for (const std::string& file : workspace_.global_git_config().included) {
      const Destination place = follow(file);
      if (is_inside(place.path) || std::ranges::any_of(place.way, is_inside)) add_file(file);
    }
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

  /// The hooks folder of a nested repository gets no rule while it holds only samples, because a guard there
  /// would keep commands from deleting a scratch clone. The quarantine removes a hook that appears in it.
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

  const workspace::Workspace& workspace_;
  std::set<std::string> hook_folders_;
  std::vector<Rule> rules_;
};

}  // namespace

bool is_repository(const workspace::Workspace& workspace, const Entry& entry) {
  if (!policy::is_dot_git(base_name(entry.path))) return false;
  return entry.type != Type::folder || !base_name(parent_path(entry.path)).starts_with(".cordon-") ||
         type_at(join_path(workspace.path(), entry.path + "/HEAD")).has_value();
}

GitPlaces find_git_data(const workspace::Workspace& workspace, std::span<const Entry> entries) {
  GitPlaces found;
  for (const Entry& entry : entries) {
    if (entry.type != Type::sealed && is_repository(workspace, entry))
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
  finder.add_global_includes();
  return finder.take();
}

}  // namespace cordon::tree
