// Listing what lies below a folder, one page at a time.

#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "workspace/files/page.h"
#include "workspace/files/path_filter.h"
#include "workspace/files/walker.h"
#include "workspace/root/workspace.h"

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
  /// Fields that few items need. They are allocated separately, since small items make a listing faster.
  struct Rare {
    /// Its place in an order other than that of paths.
    std::string rank;
    std::string symlink_target;
  };

  Entry entry;
  int64_t size = 0;
  int64_t modified = 0;
  std::unique_ptr<Rare> rare;

  std::string_view key() const { return rare && !rare->rank.empty() ? rare->rank : entry.key; }
  std::string_view symlink_target() const { return rare ? rare->symlink_target : std::string_view(); }
  size_t bytes() const { return entry.key.size() + symlink_target().size(); }
};

/// One page of what lies below a folder.
Result<Page<ListItem>> list(const workspace::Workspace& workspace, const ListRequest& request,
                            const std::stop_token& cancelled);

}  // namespace cordon::files
