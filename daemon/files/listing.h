#pragma once

#include <cstdint>
#include <limits>
#include <stop_token>
#include <string>

#include "files/entry.h"
#include "files/page.h"
#include "files/path_filter.h"
#include "workspace/workspace.h"

namespace cordon::files {

/// Ties are broken by path.
enum class Order { path, folders_first, newest_first };

struct ListRequest {
  workspace::Path path;
  size_t max_depth = std::numeric_limits<size_t>::max();
  /// Only what Git could track: regular files and symlinks.
  bool files_only = false;
  bool include_hidden = true;
  bool include_ignored = false;
  Globs globs;
  Order order = Order::path;
  PageRequest page;
};

struct ListItem {
  /// Its place in the order.
  std::string key;
  Entry entry;
  int64_t size = 0;
  int64_t modified = 0;
  std::string symlink_target;

  size_t bytes() const { return entry.key.size() + symlink_target.size(); }
};

/// One page of what lies below a folder.
Result<Page<ListItem>> list(const workspace::Workspace& workspace, const ListRequest& request,
                            const std::stop_token& cancelled);

}  // namespace cordon::files
