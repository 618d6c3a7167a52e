#include "workspace/tree/rebuildable.h"

#include <fcntl.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "base/io.h"
#include "base/path.h"
#include "workspace/tree/walk.h"

namespace cordon::tree {
namespace {

enum class Holds {
  dependencies,
  /// Nobody gives a folder of their own this name.
  output,
  /// People do, so a rule of Git's must ignore this very folder.
  output_if_ignored,
  /// The same, and people also keep their own clones in it.
  packages_if_ignored,
};

// clang-format off
constexpr auto rebuildable_names = std::to_array<std::pair<const char*, Holds>>({
  {"node_modules", Holds::dependencies}, {"bower_components", Holds::dependencies},
  {".pnpm-store", Holds::dependencies}, {"site-packages", Holds::dependencies},
  {"__pycache__", Holds::output}, {".pytest_cache", Holds::output}, {".mypy_cache", Holds::output},
  {".ruff_cache", Holds::output}, {".tox", Holds::output}, {".nox", Holds::output}, {".eggs", Holds::output},
  {"*.egg-info", Holds::output}, {".next", Holds::output}, {".nuxt", Holds::output}, {".svelte-kit", Holds::output},
  {".angular", Holds::output}, {".turbo", Holds::output}, {".parcel-cache", Holds::output},
  {".nyc_output", Holds::output}, {".gradle", Holds::output}, {".dart_tool", Holds::output},
  {".zig-cache", Holds::output}, {"zig-out", Holds::output}, {".stack-work", Holds::output},
  {"dist-newstyle", Holds::output}, {"elm-stuff", Holds::output}, {"CMakeFiles", Holds::output},
  {"autom4te.cache", Holds::output}, {"DerivedData", Holds::output},
  {"build", Holds::output_if_ignored}, {"build-*", Holds::output_if_ignored}, {"_build", Holds::output_if_ignored},
  {".build", Holds::output_if_ignored}, {"cmake-build-*", Holds::output_if_ignored},
  {"dist", Holds::output_if_ignored}, {"target", Holds::output_if_ignored}, {"obj", Holds::output_if_ignored},
  {"coverage", Holds::output_if_ignored}, {"htmlcov", Holds::output_if_ignored}, {".cache", Holds::output_if_ignored},
  {"vendor", Holds::packages_if_ignored}, {"deps", Holds::packages_if_ignored}, {"Pods", Holds::packages_if_ignored},
  {".venv", Holds::output_if_ignored}, {"venv", Holds::output_if_ignored},
});
// clang-format on

constexpr auto rebuildable_marks =
    std::to_array<std::string_view>({"CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "conda-meta"});
constexpr auto environment_names = std::to_array<std::string_view>(
    {"pyvenv.cfg", "CACHEDIR.TAG", "bin", "lib", "lib64", "include", "share", "etc", "man"});
/// From the Cache Directory Tagging Specification.
constexpr std::string_view cache_signature = "Signature: 8a477f597d28d172789f06886806bc55";

std::optional<Holds> holds_by_name(const std::string& name) {
  for (const auto& [pattern, holds] : rebuildable_names) {
    if (::fnmatch(pattern, name.c_str(), 0) == 0) return holds;
  }
  return std::nullopt;
}

}  // namespace

bool is_rebuildable_mark(std::string_view name) {
  return std::ranges::count(rebuildable_marks, name) > 0;
}

std::vector<std::string> Rebuildable::names_in(const std::string& folder) const {
  return list_names(sandbox::open_beneath(workspace_.root().fd(), folder, O_PATH | O_DIRECTORY).get())
      .value_or(std::vector<std::string>());
}

bool Rebuildable::holds_repository(const std::string& folder, int depth) const {
  return std::ranges::any_of(names_in(folder), [&](const std::string& name) {
    return name == ".git" || (depth > 0 && holds_repository(join_path(folder, name), depth - 1));
  });
}

bool Rebuildable::has_mark(const std::string& folder) const {
  const auto open = [&](std::string_view name, int flags) {
    return sandbox::open_beneath(workspace_.root().fd(), join_path(folder, name), flags);
  };
  std::string start(cache_signature.size(), '\0');
  if (::pread(open("CACHEDIR.TAG", O_RDONLY | O_NONBLOCK | O_NOCTTY).get(), start.data(), start.size(), 0) >
          0 &&
      start == cache_signature)
    return true;
  // An environment or a build that was made in the source folder leaves its mark there too.
  const auto is_environments = [](const std::string& name) {
    return name.starts_with('.') || std::ranges::count(environment_names, name) > 0;
  };
  return (open("pyvenv.cfg", O_PATH) && std::ranges::all_of(names_in(folder), is_environments)) ||
         open("conda-meta", O_PATH) || (open("CMakeCache.txt", O_PATH) && !open("CMakeLists.txt", O_PATH));
}

const files::IgnoreScope& Rebuildable::scope_of(const std::string& folder) {
  if (const auto known = scopes_.find(folder); known != scopes_.end()) return known->second;
  files::IgnoreScope scope = folder == "." ? files::IgnoreScope::of(workspace_, folder, unheard_)
                                           : scope_of(std::string(parent_path(folder))).enter(folder);
  for (std::string& path : scope.repository().rule_files()) {
    const Stamp stamp = Stamp::through_links(path);
    rule_files_.try_emplace(std::move(path),
                            is_in_current_tick(stamp, usual_tick) ? std::nullopt : std::optional(stamp));
  }
  return scopes_.emplace(folder, std::move(scope)).first->second;
}

bool Rebuildable::judge(const std::string& folder, bool may_have_mark) {
  std::optional<Holds> holds = holds_by_name(std::string(base_name(folder)));
  if (which_ == Which::all && may_have_mark && has_mark(folder)) holds = Holds::output;
  if (!holds || folder == "." || (which_ == Which::dependencies && holds != Holds::dependencies)) {
    verdicts_.erase(folder);
    return false;
  }
  const files::IgnoreScope& scope = scope_of(folder);
  bool verdict = !scope.may_track_something() && (which_ == Which::all || scope.is_ignored());
  if (holds >= Holds::output_if_ignored)
    verdict = verdict && scope.is_ignored() && !is_ignored(std::string(parent_path(folder)));
  if (holds == Holds::packages_if_ignored) verdict = verdict && !holds_repository(folder, 2);
  return verdicts_[folder] = verdict;
}

bool Rebuildable::was_rebuildable(const std::string& folder) const {
  const auto found = verdicts_.find(folder);
  return found != verdicts_.end() && found->second;
}

std::vector<std::string> Rebuildable::take_overturned() {
  const auto has_changed = [](const auto& file) { return file.second != Stamp::through_links(file.first); };
  if (!std::exchange(rules_changed_, false) && std::ranges::none_of(rule_files_, has_changed)) return {};
  rule_files_.clear();
  scopes_.clear();
  std::vector<std::string> overturned;
  for (const auto& [folder, verdict] : std::map(verdicts_)) {
    if (judge(folder) != verdict) overturned.push_back(folder);
  }
  end_round();
  return overturned;
}

bool is_within_rebuildable(const workspace::Workspace& workspace, std::string_view path) {
  if (workspace.is_git_data(path)) return false;
  Rebuildable rebuildable(workspace, Rebuildable::Which::all);
  for (; path != "."; path = parent_path(path)) {
    if (rebuildable.judge(std::string(path))) return true;
  }
  return false;
}

}  // namespace cordon::tree
