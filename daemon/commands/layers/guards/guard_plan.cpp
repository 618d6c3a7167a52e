#include "commands/layers/guards/guard_plan.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "policy/path_classes.h"
#include "workspace/tree/entry.h"

namespace cordon::guards {
namespace {

using Kind = GuardPlan::Kind;
using Planned = std::map<std::string, sandbox::Guard, std::less<>>;
using Applied = std::map<std::string, Kind, std::less<>>;

constexpr size_t max_crowded_folders = 8;

/// Each kind forbids what those with a lower number do.
int strength_of(Kind kind) {
  switch (kind) {
    case Kind::pinned:
    case Kind::copied:
      return 0;
    case Kind::read_only:
    case Kind::frozen:
      return 1;
    case Kind::replaced:
    case Kind::redirected:
      return 2;
    case Kind::hidden:
      break;
  }
  return 3;
}

bool is_needless(const Applied& applied, std::string_view path, Kind kind) {
  for (std::string_view at = path; at != "/"; at = parent_path(at)) {
    const auto found = applied.find(at);
    if (found == applied.end()) continue;
    if (found->second == Kind::copied) return kind != Kind::hidden;
    const int needed = std::max(strength_of(kind), at == path ? 0 : 1);
    if (strength_of(found->second) >= needed) return true;
    // A frozen folder above says nothing of a mount of its own.
    if (found->second == Kind::pinned) return false;
  }
  return false;
}

/// The folder to guard whole: the deepest that holds over half as many guards as the fullest folder does.
/// Empty where no folder has many.
std::string find_crowd(const Planned& planned, std::string_view top) {
  std::map<std::string_view, size_t> counts;
  size_t most = 0;
  for (const auto& [path, guard] : planned) {
    for (std::string_view at = parent_path(path); at != top && is_within(at, top); at = parent_path(at))
      most = std::max(most, ++counts[at]);
  }
  std::string_view crowd;
  for (const auto& [folder, count] : counts) {
    if (2 * count > most && folder.size() > crowd.size()) crowd = folder;
  }
  return std::string(most >= max_guards / 16 ? crowd : "");
}

}  // namespace

void GuardPlan::add(sandbox::Guard guard) {
  const auto [known, is_new] = planned_.try_emplace(guard.path, guard);
  if (!is_new && strength_of(guard.kind) > strength_of(known->second.kind)) known->second = std::move(guard);
}

Result<std::vector<std::string>> GuardPlan::thin_out() {
  std::vector<std::string> folders;
  while (planned_.size() > max_guards) {
    std::string crowd = find_crowd(planned_, workspace_);
    if (crowd.empty() || folders.size() == max_crowded_folders) {
      const std::string& example = std::next(planned_.begin(), std::ssize(planned_) / 2)->first;
      return fail(Code::sandbox_unavailable,
                  "The workspace has {} secret files, protected files and nested repositories to guard, such "
                  "as {}, and the limit is {}. Remove those that do not belong, from outside or with a "
                  "command that asks for their permission (secret_files, protected_path), or start Cordon "
                  "with --allow-secret.",
                  planned_.size(), excerpt(example), max_guards);
    }
    // "0" follows "/".
    const auto first = planned_.lower_bound(crowd + '/');
    const auto last = planned_.lower_bound(crowd + '0');
    const bool hides =
        std::any_of(first, last, [](const auto& each) { return strength_of(each.second.kind) > 1; });
    planned_.erase(first, last);
    add({hides ? Kind::hidden : Kind::read_only, crowd, tree::Stamp::at(crowd).inode});
    folders.push_back(std::move(crowd));
  }
  return folders;
}

void GuardPlan::append_to(std::vector<sandbox::Guard>& guards) const {
  Applied applied;
  for (const sandbox::Guard& guard : guards) applied[guard.path] = guard.kind;
  for (const auto& [path, guard] : planned_) {
    if (is_needless(applied, path, guard.kind)) continue;
    applied[path] = guard.kind;
    const size_t count = guards.size();
    for (const std::string_view name : policy::work_folders_in(path)) {
      const std::string work = join_path(path, name);
      if (guard.kind != Kind::read_only || tree::type_at(work) != tree::Type::folder) continue;
      guards.push_back({Kind::pinned, work});
      applied[work] = Kind::pinned;
    }
    if (guards.size() == count) {
      guards.push_back(guard);
    } else {
      guards.insert(guards.end(), {{Kind::pinned, path, guard.inode}, {Kind::frozen, path}});
    }
  }
}

}  // namespace cordon::guards
