#pragma once

#include "fixture.h"
#include "workspace/files/search.h"

namespace cordon::files {

inline SearchRequest request_for(const workspace::Workspace& workspace, Query query, size_t limit = 100'000) {
  return {.path = workspace.parse_path(".").value(), .query = std::move(query), .page = {.limit = limit}};
}

/// Every page, as "path:line:column".
inline Strings places_of(const Tree& tree, const Query& query, size_t limit = 100'000) {
  const auto workspace = tree.open();
  SearchRequest request = request_for(workspace, query, limit);
  Strings places;
  for (;;) {
    const auto page = search(workspace, request, {}).value();
    for (const SearchItem& item : page.items) {
      places.push_back(fmt::format("{}:{}:{}", item.path, item.match.line, item.match.column));
    }
    if (!page.next) return places;
    request.page.after = *page.next;
  }
}

}  // namespace cordon::files
