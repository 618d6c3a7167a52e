#include "commands/layers/guards/guard_plan.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"

namespace cordon::guards {
namespace {

using Planned = std::map<std::string, GuardPlan::Kind, std::less<>>;

constexpr size_t max_crowded_folders = 8;

// Each kind forbids what those before it do.
static_assert(GuardPlan::Kind::pinned < GuardPlan::Kind::read_only &&
              GuardPlan::Kind::read_only < GuardPlan::Kind::hidden);

void strengthen(Planned& planned, std::string_view path, GuardPlan::Kind kind) {
  GuardPlan::Kind& known = planned.emplace(path, kind).first->second;
  known = std::max(known, kind);
}

bool is_needless(const Planned& applied, std::string_view path, GuardPlan::Kind kind) {
  const GuardPlan::Kind from_above = std::max(kind, GuardPlan::Kind::read_only);
  for (std::string_view at = path; at != "/"; at = parent_path(at)) {
    const auto found = applied.find(at);
    if (found != applied.end() && found->second >= (at == path ? kind : from_above)) return true;
  }
  return false;
}

/// The folder to guard whole: the deepest that holds over half as many guards as the fullest folder does.
/// Empty where no folder has many.
std::string find_crowd(const Planned& planned, std::string_view top) {
  std::map<std::string_view, size_t> counts;
  size_t most = 0;
  for (const auto& [path, kind] : planned) {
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

void GuardPlan::add(Kind kind, const tree::Destination& place) {
  for (const std::string& step : place.way) add_with_parents(Kind::pinned, step);
  if (place.type) add_with_parents(kind, place.path);
}

void GuardPlan::add_with_parents(Kind kind, std::string_view path) {
  const auto top =
      std::ranges::find_if(tops_, [&](const std::string& each) { return is_within(path, each); });
  if (top == tops_.end()) return;
  for (; path != *top; path = parent_path(path))
    strengthen(planned_, path, std::exchange(kind, Kind::pinned));
}

Result<std::vector<std::string>> GuardPlan::thin_out() {
  std::vector<std::string> folders;
  while (planned_.size() > max_guards) {
    std::string crowd = find_crowd(planned_, tops_.front());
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
    Kind kind = Kind::read_only;
    for (auto each = first; each != last; ++each) kind = std::max(kind, each->second);
    planned_.erase(first, last);
    strengthen(planned_, crowd, kind);
    folders.push_back(std::move(crowd));
  }
  return folders;
}

void GuardPlan::append_to(std::vector<sandbox::Guard>& guards) const {
  Planned applied;
  for (const sandbox::Guard& guard : guards) strengthen(applied, guard.path, guard.kind);
  for (const auto& [path, kind] : planned_) {
    if (is_needless(applied, path, kind)) continue;
    strengthen(applied, path, kind);
    guards.push_back({kind, path});
  }
}

}  // namespace cordon::guards
