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
  /// People do, so Git must ignore it.
  output_if_ignored,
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
  {"vendor", Holds::output_if_ignored}, {"deps", Holds::output_if_ignored}, {"Pods", Holds::output_if_ignored},
  {".venv", Holds::output_if_ignored}, {"venv", Holds::output_if_ignored},
});
// clang-format on

constexpr auto rebuildable_marks =
    std::to_array<std::string_view>({"CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "conda-meta"});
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

bool Rebuildable::has_mark(const std::string& folder) const {
  const auto open = [&](std::string_view name, int flags) {
    return sandbox::open_beneath(workspace_.root().fd(), join_path(folder, name), flags);
  };
  std::string start(cache_signature.size(), '\0');
  if (::pread(open("CACHEDIR.TAG", O_RDONLY | O_NONBLOCK | O_NOCTTY).get(), start.data(), start.size(), 0) >
          0 &&
      start == cache_signature)
    return true;
  // A build in the source folder leaves its mark there too.
  return open("pyvenv.cfg", O_PATH) || open("conda-meta", O_PATH) ||
         (open("CMakeCache.txt", O_PATH) && !open("CMakeLists.txt", O_PATH));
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
  const bool must_be_ignored = holds == Holds::output_if_ignored || which_ == Which::dependencies;
  return verdicts_[folder] = !scope.may_track_something() && (!must_be_ignored || scope.is_ignored());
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
