#include "history/store/entry.h"

#include <algorithm>
#include <array>

namespace cordon::history {

void Outline::add(const ChangedPath& changed) {
  if (std::ranges::count(first, changed.path, &ChangedPath::path) > 0) return;
  ++(changed.operation == Operation::add      ? added
     : changed.operation == Operation::remove ? deleted
                                              : modified);
  // Git's data changes in many files, and counts once only while it is listed.
  if (first.size() < most_listed || changed.path.ends_with(".git/")) first.push_back(changed);
}

void Outline::add(const Outline& later) {
  Outline listed;
  for (const ChangedPath& changed : later.first) {
    add(changed);
    listed.add(changed);
  }
  added += later.added - listed.added;
  modified += later.modified - listed.modified;
  deleted += later.deleted - listed.deleted;
  for (const std::string& path : later.not_kept) {
    if (not_kept.size() < most_listed && std::ranges::count(not_kept, path) == 0) not_kept.push_back(path);
  }
}

std::string outline_text(const Outline& outline) {
  constexpr size_t most_named = 10;
  std::vector<std::string> names;
  for (const ChangedPath& changed : outline.first) {
    if (names.size() < most_named)
      names.push_back(fmt::format("{} {}", operation_letter(changed.operation), excerpt(changed.path)));
  }
  return join(names, ", ") +
         (outline.count() > names.size() ? fmt::format(" and {} more", outline.count() - names.size()) : "");
}

std::string_view kind_name(Entry::Kind kind) {
  return std::to_array<std::string_view>({"patch", "command", "undo", "cleanup"})
      .at(static_cast<size_t>(kind));
}

}  // namespace cordon::history
