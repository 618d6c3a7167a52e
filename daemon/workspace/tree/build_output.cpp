#include "workspace/tree/build_output.h"

#include <map>

#include "base/path.h"
#include "policy/path_classes.h"
#include "workspace/tree/rebuildable.h"

namespace cordon::tree {
namespace {

bool is_nested_repository(const Entry& entry) {
  return entry.path.contains('/') && policy::is_dot_git(base_name(entry.path));
}

}  // namespace

void BuildOutput::read_ignore_rules(const std::vector<Entry>& entries) {
  ignored_repositories_.clear();
  rebuildable_.clear();
  Rebuildable rules(workspace_, Rebuildable::Which::all);
  std::set<std::string_view> judged;
  for (const Entry& entry : entries) {
    if (is_nested_repository(entry)) {
      const std::string top(parent_path(entry.path));
      bool is_ignored = rules.ignores_folder(top);
      for (std::string_view above = parent_path(top); above != "." && !is_ignored; above = parent_path(above))
        is_ignored = rules.ignores_folder(above);
      if (is_ignored) ignored_repositories_.insert(join_path(workspace_.path(), entry.path));
    }
    const std::string_view place = policy::protected_place(entry.path);
    for (std::string_view above = parent_path(place);
         !place.empty() && above != "." && judged.insert(above).second; above = parent_path(above)) {
      if (rules.judge(std::string(above))) rebuildable_.insert(join_path(workspace_.path(), above));
    }
  }
}

void BuildOutput::ease(const std::shared_ptr<const std::vector<Entry>>& entries, std::vector<Rule>& rules) {
  const std::scoped_lock lock(mutex_);
  if (entries_ != entries) read_ignore_rules(*entries);
  entries_ = entries;

  // The top of each nested work tree: whether it is build output, and whether it has its own `.git` folder.
  std::map<std::string, std::pair<bool, bool>, std::less<>> tops;
  for (const Entry& entry : *entries) {
    if (!is_nested_repository(entry)) continue;
    const std::string path = join_path(workspace_.path(), entry.path);
    tops[std::string(parent_path(path))] = {ignored_repositories_.contains(path) || provenance_.is_made(path),
                                            entry.type == Type::folder};
  }
  if (tops.empty() && rebuildable_.empty()) return;
  for (Rule& rule : rules) {
    const bool is_protected = rule.kind == Class::protected_file || rule.kind == Class::client_folder;
    bool is_innermost = true;
    for (std::string_view above = parent_path(rule.place.path);
         rule.kind != Class::sealed && above.size() > workspace_.path().size(); above = parent_path(above)) {
      if (is_protected && rebuildable_.contains(above)) {
        const std::string_view inside = relative_to(rule.place.path, above);
        const std::string_view place = policy::protected_place(inside);
        const bool is_at_top = rule.kind == Class::protected_file && !place.empty() && !place.contains('/');
        rule.guarding = std::min(rule.guarding, is_at_top ? Guarding::watched : Guarding::none);
      }
      const auto top = tops.find(above);
      if (top == tops.end() || !std::exchange(is_innermost, false)) continue;
      // People do open a linked worktree, and git removes it whatever is mounted there.
      const auto [is_output, has_folder] = top->second;
      if (is_output && (has_folder || !is_protected))
        rule.guarding = std::min(rule.guarding, Guarding::watched);
    }
  }
}

}  // namespace cordon::tree
