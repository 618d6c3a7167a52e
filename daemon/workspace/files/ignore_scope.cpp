#include "workspace/files/ignore_scope.h"

#include "base/path.h"

namespace cordon::files {

IgnoreScope::IgnoreScope(std::shared_ptr<const Repository> repository)
    : repository_(std::move(repository)), rules_(repository_->own_rules()) {}

IgnoreScope IgnoreScope::of_workspace(const workspace::Workspace& workspace, Notes& notes) {
  const auto layout = workspace.git();
  IgnoreScope scope(std::make_shared<Repository>(workspace, layout, notes));
  std::string folder = layout ? layout->top : workspace.path();
  for (const std::string_view name : path_components(relative_to(workspace.path(), folder))) {
    scope.read_ignore_file(folder, "");
    scope.descend(name);
    folder = join_path(folder, name);
  }
  // A workspace that the repository around it ignores as a whole is no part of that repository.
  if (scope.is_ignored()) scope = IgnoreScope(std::make_shared<Repository>(workspace, std::nullopt, notes));
  scope.read_ignore_file(folder, "");
  return scope;
}

IgnoreScope IgnoreScope::of(const workspace::Workspace& workspace, std::string_view folder, Notes& notes) {
  IgnoreScope scope = of_workspace(workspace, notes);
  std::string reached;
  for (const std::string_view name : path_components(folder)) {
    reached = join_path(reached, name);
    scope = scope.enter(reached);
  }
  return scope;
}

IgnoreScope IgnoreScope::enter(std::string_view folder, RuleSources sources) const {
  const workspace::Workspace& workspace = repository_->workspace();
  IgnoreScope inner = *this;
  inner.descend(base_name(folder));
  auto nested = sources.dot_git ? repository_->find_nested(folder) : std::nullopt;
  // Git treats a folder in which it tracks files as its own, whatever else is there.
  if (nested && !repository_->index().has_any_below(prefix_ + std::string(base_name(folder)))) {
    inner = IgnoreScope(std::make_shared<Repository>(workspace, std::move(nested), repository_->notes()));
  }
  if (sources.ignore_file)
    inner.read_ignore_file(join_path(workspace.path(), folder), std::string(folder) + '/');
  return inner;
}

void IgnoreScope::descend(std::string_view name) {
  prefix_ += name;
  excluded_ = excludes(prefix_, true);
  prefix_ += '/';
}

void IgnoreScope::read_ignore_file(const std::string& absolute_folder, std::string_view note_key) {
  if (excluded_) return;
  rules_ = repository_->add_rules(join_path(absolute_folder, ".gitignore"), prefix_.size(), rules_, note_key);
}

bool IgnoreScope::excludes(std::string_view path, bool is_folder) const {
  return excluded_ || (rules_ && repository_->excludes(*rules_, path, is_folder));
}

bool IgnoreScope::ignores(std::string_view name, bool is_folder) const {
  if (!rules_) return false;
  std::string path;
  path.reserve(prefix_.size() + name.size());
  path.append(prefix_).append(name);
  if (!excludes(path, is_folder)) return false;
  const git_data::GitIndex& index = repository_->index();
  return !index.has(path) && !(is_folder && index.has_any_below(path));
}

bool IgnoreScope::is_ignored() const {
  return excluded_ &&
         !repository_->index().has_any_below(std::string_view(prefix_).substr(0, prefix_.size() - 1));
}

}  // namespace cordon::files
